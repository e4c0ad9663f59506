"""The earlier versions of the files that are being spliced."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Generic, TypeVar

from stillframe._errors import StillframeError
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest

_Opened = TypeVar("_Opened")


class EarlierVersions(Generic[_Opened]):
    """The earlier versions that can be read, each opened when it is first needed."""

    def __init__(
        self, request: SpliceRequest, open_version: Callable[[Sequence[InputFile]], _Opened]
    ) -> None:
        self._waiting = iter(request.earlier)
        self._open = open_version
        self._opened: list[_Opened] = []

    def __iter__(self) -> Iterator[_Opened]:
        for position in count():
            if position == len(self._opened) and not self._open_next():
                return
            yield self._opened[position]

    def first(self) -> _Opened | None:
        return next(iter(self), None)

    def _open_next(self) -> bool:
        for files in self._waiting:
            with suppress(CannotSplice, StillframeError):
                self._opened.append(self._open(files))
                return True
        return False
