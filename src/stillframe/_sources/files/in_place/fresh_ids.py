"""Making up ids for new items, in the style of those that a file has."""

import re
from collections.abc import Callable, Collection
from itertools import count
from typing import Any, TypeVar

from stillframe._sources.files.syntax.source_text import Buffer

_MAX_COUNTED_DIGITS = 18
_Id = TypeVar("_Id")


class FreshIds:
    """Makes ids that a text does not have. `pattern` finds ids, with `%b` for the id itself."""

    def __init__(self, data: Buffer, pattern: bytes) -> None:
        self._data = data
        self._pattern = pattern
        self._highest: dict[str, int] = {}
        self._reserved: list[str] = []

    def reserve(self, id: object) -> None:
        """Note an id that is about to be written. Call this before the first `like`."""
        self._reserved.append(str(id))

    def like(self, model: str) -> str:
        """Return an unused id that differs from `model` only in its last digits."""
        prefix = model.rstrip("0123456789")
        if prefix not in self._highest:
            id = rb"%b(\d{1,%d})" % (re.escape(prefix.encode()), _MAX_COUNTED_DIGITS)
            numbers = [
                int(it[1]) for each in self._reserved if (it := re.fullmatch(id, each.encode()))
            ]
            in_text = (int(it[1]) for it in re.finditer(self._pattern % id, self._data))
            self._highest[prefix] = max([*numbers, max(in_text, default=0)])

        self._highest[prefix] += 1
        return f"{prefix}{self._highest[prefix]}"


def free_number(used: Collection[Any], spell: Callable[[int], _Id]) -> _Id:
    """Return an unused id. As in networkx, counting starts at the number of those in use."""
    return next(it for it in map(spell, count(len(used))) if it not in used)
