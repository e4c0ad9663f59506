"""Groups: the records that a source gave under one key, such as parallel edges.

A group's members are numbered in the order of their content, so an edit renumbers its neighbours.
That number is part of a storage key, and never an identity. Most groups have one member.
"""

import re
from collections.abc import Hashable, Iterator, Mapping
from itertools import chain
from typing import Any

from stillframe._errors import StillframeError
from stillframe._merge.local_ids import tool_id_of
from stillframe._records.file_records import FILES
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, repeat_key
from stillframe._records.reader import StateReader
from stillframe._records.record import Fields, Record
from stillframe._records.stored import load_value
from stillframe._tree import read
from stillframe._values.encoding import encode

# A collection, and the key of a record there or of the first of its repeats.
Place = tuple[str, str]
# The other keys that each record has had, where a merge follows renames.
Aliases = Mapping[Place, set[str]]

# The fields that a relationship's key is made of.
RELATIONSHIP_KEY_FIELDS = ("source", "target", "type", "directed", "discriminator")

_UNKNOWN = object()
_split_relationship = re.compile(r"(.*) \[##([1-9][0-9]{0,17})\]", re.DOTALL).fullmatch
_split_other = re.compile(r"(#.*)#([1-9][0-9]{0,17})", re.DOTALL).fullmatch


class StoredRecord:
    """A record of a state. Its value and local id are read when they are first asked for.

    There is one of these for each member of each changed group, so it is kept small and quick.
    """

    __slots__ = (
        "_features",
        "_tool_id",
        "_value",
        "collection",
        "content",
        "key",
        "local_data",
        "state",
    )

    def __init__(self, state: StateReader, collection: str, key: str, stored: bytes) -> None:
        self.state = state
        self.collection = collection
        self.key = key
        self.content = stored
        # The local id as it is stored, which is empty if there is none. None is not yet known.
        self.local_data: bytes | None = None
        self._value: Fields | None = None
        self._tool_id: Hashable | None = _UNKNOWN
        self._features: dict[Hashable, Hashable] | None = None

    @property
    def value(self) -> Fields:
        if self._value is None:
            self._value = load_value(self.state.blocks, self.content)
        return self._value

    @property
    def local_id(self) -> Any:
        stored = self.stored_local_id()
        return load_value(self.state.blocks, stored)[0] if stored else None

    def stored_local_id(self) -> bytes:
        if self.local_data is None:
            self.local_data = self.state.stored_local_id(self.collection, self.key) or b""
        return self.local_data

    @property
    def tool_id(self) -> Hashable | None:
        if self._tool_id is _UNKNOWN:
            self._tool_id = tool_id_of(self.state, self.collection, self.local_id)
        return self._tool_id

    @property
    def features(self) -> Mapping[Hashable, Hashable]:
        if self._features is None:
            features = self._features = {}
            for name, value in self.value.items():
                if self.collection == RELATIONSHIPS and name in RELATIONSHIP_KEY_FIELDS:
                    continue
                if type(value) is dict:
                    features.update({(name, inner): encode(it) for inner, it in value.items()})
                else:
                    features[name] = encode(value)
        return self._features

    @property
    def group(self) -> str:
        return group_of(self.collection, self.key)

    @property
    def record(self) -> Record:
        return Record(self.collection, self.key, self.value, self.local_id)


def place_in_group(collection: str, key: str) -> tuple[str, int]:
    """Return the key of a record's group, which is its first member's, and its number in it."""
    if collection == RELATIONSHIPS:
        parts = _split_relationship(key) if key.endswith("]") else None
        return (parts[1], int(parts[2])) if parts else (key, 1)

    # A file's key is its path, whatever that looks like.
    if key.startswith("#") and collection != FILES and (parts := _split_other(key)):
        try:
            group = key_of(id_of(parts[1]))
        except (ValueError, RecursionError, StillframeError):
            return key, 1
        if repeat_key(collection, group, int(parts[2])) == key:
            return group, int(parts[2])
    return key, 1


def place_of(record: Record) -> Place:
    """Return the collection and the key of a record's group."""
    return record.collection, group_of(record.collection, record.key)


def group_of(collection: str, key: str) -> str:
    """Return the key of a record's group."""
    return place_in_group(collection, key)[0]


def member_key(collection: str, group: str, ordinal: int) -> str:
    """Return the key of a group's member. They count from 1."""
    return group if ordinal == 1 else repeat_key(collection, group, ordinal)


def repeats_prefix(collection: str, group: str) -> str:
    """Return what the keys of a group's second and later members start with."""
    return repeat_key(collection, group, 0).rpartition("0")[0]


def members_of(state: StateReader, collection: str, group: str) -> list[StoredRecord]:
    """Return a group's members, in the order of their numbers."""
    blocks, root = state.blocks, state.root(collection)
    keys, values = read.entries_from(blocks, root, group)
    has_first = keys[:1] == [group]
    members = [StoredRecord(state, collection, group, values[0])] if has_first else []

    # The key that follows often shows that there is no repeat, without a second search.
    prefix = repeats_prefix(collection, group)
    following = keys[has_first] if len(keys) > has_first else ""
    if not group < prefix <= following:
        following = next(iter(read.entries_from(blocks, root, prefix)[0]), "")
    if not following.startswith(prefix):
        return members

    repeats = [
        StoredRecord(state, collection, key, stored)
        for key, stored in read.entries(blocks, root, prefix=prefix)
        if key != group and group_of(collection, key) == group
    ]
    local_ids = dict(read.entries(blocks, state.extras.local_ids.get(collection), prefix=prefix))
    for repeat in repeats:
        repeat.local_data = local_ids.get(repeat.key, b"")
    return members + sorted(repeats, key=lambda it: (len(it.key), it.key))


def ends_of(relationship: Fields) -> tuple[str, str]:
    """Return the keys of a relationship's source and target."""
    return key_of(relationship["source"]), key_of(relationship["target"])


def relationship_keys_at(state: StateReader, entity: str) -> Iterator[str]:
    """Yield the keys of the relationships from and to an entity. A loop comes twice."""
    return (key for key, _ in chain(state.outgoing(entity), state.incoming(entity)))


def relationship_groups_at(state: StateReader, entity: str) -> list[str]:
    """Return the groups of the relationships from and to an entity, each once."""
    keys = relationship_keys_at(state, entity)
    return list(dict.fromkeys(group_of(RELATIONSHIPS, key) for key in keys))
