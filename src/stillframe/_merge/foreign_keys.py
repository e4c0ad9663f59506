"""Finding the rows of a database that refer to a given row by a foreign key."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from stillframe._records.record import Fields

_Item = TypeVar("_Item")
_Cells = tuple[str, ...]


class ForeignKeyIndex(Generic[_Item]):
    """Gives, for a row, the items that were added for the rows that refer to it.

    A foreign key is given as a table's record lists it under `foreign_keys`.
    """

    def __init__(self) -> None:
        # By the parent's table, then by some of its columns, and then by their cells.
        self._items: dict[str, dict[tuple[str, ...], dict[_Cells, list[_Item]]]]
        self._items = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))

    def add(self, row: Fields, foreign_keys: Iterable[Fields], item: _Item) -> None:
        for key in foreign_keys:
            if cells := _cells(row, key["columns"]):
                self._items[key["parent"]][tuple(key["parent_columns"])][cells].append(item)

    def referring_to(self, parent: Fields) -> Iterator[_Item]:
        """Yield an item as often as it was added with a key that leads to `parent`."""
        for columns, by_cells in self._items.get(parent.get("type", ""), {}).items():
            yield from by_cells.get(_cells(parent, columns), ())


def refers_to(row: Fields, foreign_keys: Iterable[Fields], parent: Fields) -> bool:
    """Return whether one of a row's foreign keys leads to `parent`."""
    index: ForeignKeyIndex[bool] = ForeignKeyIndex()
    index.add(row, foreign_keys, True)
    return any(index.referring_to(parent))


def _cells(row: Fields, columns: Sequence[str]) -> _Cells:
    """Return some cells as text, since SQLite lets '1' refer to 1. NULL refers to nothing."""
    cells = [row["properties"].get(name) for name in columns]
    return () if None in cells else tuple(map(str, cells))
