"""Finding the items that hold a record, among the lists of one version of a source."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Generic

from stillframe._merge.groups import place_of
from stillframe._records.record import Record
from stillframe._sources.files.in_place.record_lists import ListT, lookup_key
from stillframe._values.encoding import encode


class Item(Generic[ListT]):
    """An item of a list, with its record."""

    def __init__(self, home: ListT, index: int, record: Record) -> None:
        self.home = home
        self.index = index
        self.record = record

    @property
    def place(self) -> tuple[ListT, int]:
        return self.home, self.index

    @cached_property
    def surroundings(self) -> set[Hashable]:
        """What tells this item from others with the same value: its id and its neighbours."""
        facts: set[Hashable] = {encode(self.record.local_id)}
        for side in (-1, 1):
            index = self.index + side
            neighbour = self.home.record(index) if 0 <= index < len(self.home) else None
            key = neighbour and place_of(neighbour)
            facts |= {(side, key), (side, key, neighbour and encode(neighbour.value))}
        return facts


class Namesakes(Generic[ListT]):
    """The items of one version that have the same id or, for relationships, the same two ends."""

    def __init__(self, items: list[Item[ListT]]) -> None:
        self.items = items
        self._groups: dict[Hashable, list[Item[ListT]]] = defaultdict(list)
        for item in items if len(items) > 1 else ():
            value, local_id = encode(item.record.value), encode(item.record.local_id)
            for group in ((value, local_id), (value, None), (None, local_id)):
                self._groups[group].append(item)

    def like(self, record: Record, *, value: bool, local_id: bool) -> list[Item[ListT]]:
        """Return the items that have the record's value, its local id, or both."""
        wanted = _group_of(record, value, local_id)
        if len(self.items) > 1:
            return self._groups.get(wanted, [])
        return [it for it in self.items if _group_of(it.record, value, local_id) == wanted]


class ItemFinder(Generic[ListT]):
    """The lists of one version of a source. With `is_thorough`, it reads instead of searching."""

    def __init__(self, lists: Sequence[ListT], *, is_thorough: bool = False) -> None:
        self.lists = lists
        self._is_thorough = is_thorough
        self._found: dict[Hashable, Namesakes[ListT]] = {}

    def namesakes(self, record: Record) -> Namesakes[ListT]:
        identity = lookup_key(record)
        if identity not in self._found:
            items = []
            for home in self.lists:
                if home.may_hold(record):
                    for index in home.candidates(record, may_search=not self._is_thorough):
                        found = home.record(index)
                        if found and lookup_key(found) == identity:
                            items.append(Item(home, index, found))
            self._found[identity] = Namesakes(items)
        return self._found[identity]

    def become_thorough(self) -> None:
        """Read every item from now on. This finds an id that is spelled in an unusual way."""
        if not self._is_thorough:
            self._is_thorough = True
            self._found.clear()


def _group_of(record: Record, value: bool, local_id: bool) -> Hashable:
    return encode(record.value) if value else None, encode(record.local_id) if local_id else None
