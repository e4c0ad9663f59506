"""The earlier versions of a document, and what they say about the change that is being undone."""

from collections.abc import Callable
from typing import Generic, TypeVar

_Document = TypeVar("_Document")


class EarlierDocuments(Generic[_Document]):
    """Opens each version when it is first asked for. A version may lack the file.

    The first is taken to be from before the change. If there are several, the last is taken to be
    from before any later change.
    """

    def __init__(self, count: int, open_version: Callable[[int], _Document | None]) -> None:
        self._count = count
        self._open_version = open_version
        self.opened: dict[int, _Document | None] = {}

    def get(self, rank: int) -> _Document | None:
        if rank not in self.opened and 0 <= rank < self._count:
            self.opened[rank] = self._open_version(rank)
        return self.opened.get(rank)

    @property
    def likeliest(self) -> _Document | None:
        return self.get(0)

    @property
    def has_several(self) -> bool:
        return self._count > 1

    def came_with_change(self, count_in: Callable[[_Document], int], present: _Document) -> bool:
        """Return whether the change added some text, given how often a version has that text."""
        before = self.likeliest
        if before is None or count_in(present) <= count_in(before):
            return False
        after = self.get(self._count - 1) if self.has_several else None
        return after is None or count_in(after) > count_in(before)

    def went_with_change(
        self, count_in: Callable[[_Document], int], present: _Document, source: _Document
    ) -> bool:
        """Return whether the change removed some text that `source` has."""
        if count_in(present) >= count_in(source):
            return False
        after = self.get(self._count - 1)
        return after is None or after is source or count_in(after) < count_in(source)
