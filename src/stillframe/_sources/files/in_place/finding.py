"""Finding the items of a file that hold a record, while parsing as few others as possible."""

import re
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import Record, with_ends
from stillframe._sources.files.syntax.siblings import Siblings
from stillframe._values.encoding import encode

# The ways in which a file may spell one id.
Spellings = Sequence[bytes]

# Reading every item costs about as much as this many searches.
MAX_SEARCHES = 600
_MIN_SEARCHED_BYTES = 64 * 1024
_SAMPLE_BYTES = 64 * 1024
_MAX_SHORT_BYTES = 4
_INDEX_BITS = 32
_INDEX_MASK = (1 << _INDEX_BITS) - 1


class RecordList(ABC):
    """One list of items in a file. The same list has the same `name` in every version."""

    def __init__(self, name: Hashable) -> None:
        self.name = name
        self._searches = 0
        self._index: array[int] | None = None

    def __len__(self) -> int:
        return len(self.siblings)

    @cached_property
    def siblings(self) -> Siblings:
        return self.list_items()

    @abstractmethod
    def list_items(self) -> Siblings:
        """Find where the items are. This is not done for a list that no change concerns."""

    @abstractmethod
    def record(self, index: int) -> Record | None:
        """Read an item. Return None if it is damaged, or is not a record."""

    @abstractmethod
    def may_hold(self, record: Record) -> bool:
        """Return whether records of this one's collection can be in this list."""

    @abstractmethod
    def spellings(self, id: Any) -> Spellings:
        """Return the likely texts of an id in an item, or none if they cannot be told."""

    def candidates(self, record: Record) -> Iterator[int]:
        """Yield, in order, the indexes of the items that may have the record's id or ends."""
        if self._index is None:
            self._searches += 1
            words = [found for id in ids_of(record) if (found := self.spellings(id))]
            is_large = self.siblings.end - self.siblings.start >= _MIN_SEARCHED_BYTES
            if words and is_large and self._searches <= MAX_SEARCHES:
                yield from self.items_with(words)
                return

        index, wanted = self.build_index(), _short_hash(record)
        first = bisect_left(index, wanted << _INDEX_BITS)
        last = bisect_left(index, (wanted + 1) << _INDEX_BITS)
        yield from (entry & _INDEX_MASK for entry in index[first:last])

    def build_index(self) -> "array[int]":
        """Read every item, so that no search is needed any more. An item takes eight bytes."""
        if self._index is None:
            records = ((index, self.record(index)) for index in range(len(self)))
            entries = (_short_hash(it) << _INDEX_BITS | index for index, it in records if it)
            self._index = array("Q", sorted(entries))
        return self._index

    def mentioning(self, groups: Sequence[Sequence[Any]]) -> Sequence[int]:
        """Return the indexes of at least the items that hold all the ids of any one group."""
        searches = [[self.spellings(id) for id in ids] for ids in groups[: MAX_SEARCHES + 1]]
        is_large = self.siblings.end - self.siblings.start >= _MIN_SEARCHED_BYTES
        if searches and not (
            is_large and len(searches) <= MAX_SEARCHES and all(map(all, searches))
        ):
            return range(len(self))
        return sorted({index for words in searches for index in self.items_with(words)})

    def items_with(self, words: Sequence[Spellings]) -> list[int]:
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


ListT = TypeVar("ListT", bound=RecordList)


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
            key = neighbour and identity_of(neighbour)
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
        identity = _lookup_key(record)
        if identity not in self._found:
            items = []
            for home in self.lists:
                if home.may_hold(record):
                    if self._is_thorough:
                        home.build_index()
                    for index in home.candidates(record):
                        found = home.record(index)
                        if found and _lookup_key(found) == identity:
                            items.append(Item(home, index, found))
            self._found[identity] = Namesakes(items)
        return self._found[identity]

    def become_thorough(self) -> None:
        """Stop searching, since an id is spelled in a way that a search does not find."""
        if not self._is_thorough:
            self._is_thorough = True
            self._found.clear()


def identity_of(record: Record) -> tuple[str, str]:
    """Return a record's collection, and its key without the number of a repeat."""
    key, value = record.key, record.value
    if record.collection == RELATIONSHIPS:
        key = with_ends(value, value["source"], value["target"]).key if "[##" in key else key
    elif key.startswith("#"):
        key = key_of(_id_or_key(key))
    return record.collection, key


def ids_of(record: Record) -> list[Any]:
    """Return the ids that the record's text must hold: its own, or those of its ends."""
    if record.collection == RELATIONSHIPS:
        return [record.value["source"], record.value["target"]]
    return [_id_or_key(record.key)]


def _id_or_key(key: str) -> Any:
    """In a collection of the user's own, a key need not be the key of an id."""
    try:
        return id_of(key)
    except ValueError:
        return key


def _lookup_key(record: Record) -> Hashable:
    """A relationship is still found if its type or direction has changed."""
    if record.collection != RELATIONSHIPS:
        return identity_of(record)
    return frozenset((key_of(record.value["source"]), key_of(record.value["target"])))


def _short_hash(record: Record) -> int:
    return hash(_lookup_key(record)) & _INDEX_MASK


def _group_of(record: Record, value: bool, local_id: bool) -> Hashable:
    return encode(record.value) if value else None, encode(record.local_id) if local_id else None
