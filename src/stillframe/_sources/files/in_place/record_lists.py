"""A file as lists of items, each of which reads as one record."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from stillframe._merge.groups import place_of
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import Record
from stillframe._sources.files.syntax.position_index import PositionIndex
from stillframe._sources.files.syntax.siblings import Siblings

# The ways in which a file may spell one id.
Spellings = Sequence[bytes]

# Reading every item costs about as much as this many searches.
MAX_SEARCHES = 600
_MIN_SEARCHED_BYTES = 64 * 1024
_SAMPLE_BYTES = 64 * 1024
_MAX_SHORT_BYTES = 4


class RecordList(ABC):
    """One list of items in a file. The same list has the same `name` in every version."""

    def __init__(self, name: Hashable) -> None:
        self.name = name

    @abstractmethod
    def __len__(self) -> int: ...

    def __bool__(self) -> bool:
        """A list with no items is still there, so it must not pass for None."""
        return True

    @abstractmethod
    def record(self, index: int) -> Record | None:
        """Read an item. Return None if it is damaged, or is not a record."""

    def may_hold(self, record: Record) -> bool:
        """Return whether records of this one's collection can be in this list."""
        return True

    def candidates(self, record: Record, *, may_search: bool) -> Sequence[int]:
        """Return, in order, the indexes of the items that may have the record's id or ends.

        With `may_search`, a list may search its text, and so miss an id with an unusual spelling.
        """
        return self._index.positions(lookup_key(record))

    @cached_property
    def _index(self) -> PositionIndex:
        records = ((index, self.record(index)) for index in range(len(self)))
        return PositionIndex((lookup_key(it), index) for index, it in records if it)


ListT = TypeVar("ListT", bound=RecordList)


class _HasRecord(Protocol):
    @property
    def record(self) -> Record | None: ...


_Entry = TypeVar("_Entry", bound=_HasRecord)


class ReadList(RecordList, Generic[_Entry]):
    """A list whose items have all been read already."""

    def __init__(self, name: Hashable) -> None:
        super().__init__(name)
        self.entries: list[_Entry] = []

    def __len__(self) -> int:
        return len(self.entries)

    def record(self, index: int) -> Record | None:
        return self.entries[index].record


class TextList(RecordList):
    """A list whose text is searched for ids, so that few of its items need to be parsed."""

    _searches = 0

    def __len__(self) -> int:
        return len(self.siblings)

    @cached_property
    def siblings(self) -> Siblings:
        return self.list_items()

    @abstractmethod
    def list_items(self) -> Siblings:
        """Find where the items are. This is not done for a list that no change concerns."""

    def spellings(self, id: Any) -> Spellings:
        """Return the likely texts of an id in an item, or none if they cannot be told."""
        return ()

    def candidates(self, record: Record, *, may_search: bool) -> Sequence[int]:
        if may_search and self._searches < MAX_SEARCHES and self._is_large:
            self._searches += 1
            if words := [found for id in ids_of(record) if (found := self.spellings(id))]:
                return self._items_with(words)

        # Once every item has been read, the index is quicker than a search.
        self._searches = MAX_SEARCHES
        return super().candidates(record, may_search=False)

    def mentioning(self, groups: Sequence[Sequence[Any]]) -> Sequence[int]:
        """Return the indexes of at least the items that hold all the ids of any one group."""
        if not groups:
            return ()
        if self._is_large and len(groups) <= MAX_SEARCHES:
            searches = [[self.spellings(id) for id in ids] for ids in groups]
            if all(map(all, searches)):
                return sorted({index for words in searches for index in self._items_with(words)})
        return range(len(self))

    @property
    def _is_large(self) -> bool:
        return self.siblings.end - self.siblings.start >= _MIN_SEARCHED_BYTES

    def _items_with(self, words: Sequence[Spellings]) -> list[int]:
        """Return the indexes of the items whose text holds each word, in any of its spellings."""
        siblings = self.siblings
        middle = (siblings.start + siblings.end) // 2
        sample = siblings.data[middle : middle + _SAMPLE_BYTES]
        rarest = min(words, key=lambda word: (sum(map(sample.count, word)), -len(word[0])))

        found = set()
        for spelling in rarest:
            find, position = self._finder(spelling), siblings.start
            while (hit := find(position)) >= 0:
                index = bisect_right(siblings.starts, hit) - 1
                position = max(hit + 1, siblings.ends[index] if index >= 0 else 0)
                text = siblings.text(index) if index >= 0 else b""
                if all(any(each in text for each in word) for word in words):
                    found.add(index)
        return sorted(found)

    def _finder(self, text: bytes) -> Callable[[int], int]:
        data, end = self.siblings.data, self.siblings.end
        if len(text) > _MAX_SHORT_BYTES or not text.isalnum():
            return lambda position: data.find(text, position, end)

        # A short id is a part of many longer ones. A pattern is slower, but passes over those.
        search = re.compile(rb"%b(?![0-9A-Za-z])(?<![0-9A-Za-z]%b)" % (text, text)).search
        return lambda position: found.start() if (found := search(data, position, end)) else -1


def lookup_key(record: Record) -> Hashable:
    """Return what a record is found by. For a relationship, that is its two ends in any order."""
    if record.collection != RELATIONSHIPS:
        return place_of(record)
    return frozenset((key_of(record.value["source"]), key_of(record.value["target"])))


def ids_of(record: Record) -> list[Any]:
    """Return the ids that the record's text must hold: its own, or those of its ends."""
    if record.collection == RELATIONSHIPS:
        return [record.value["source"], record.value["target"]]
    return [_id_or_key(record.key)]


def _id_or_key(key: str) -> Any:
    """Return a key's id, or the key if it has none, as it may in the user's own collection."""
    try:
        return id_of(key)
    except ValueError:
        return key
