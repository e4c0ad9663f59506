"""How far the ids that a tool gives its records can be trusted to say which record is which."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from stillframe._merge.groups import group_of, members_of
from stillframe._merge.local_ids import tool_id_of
from stillframe._merge.matching import are_alike
from stillframe._records.reader import StateReader
from stillframe._records.stored import load_value
from stillframe._tree import read
from stillframe._tree.compare import compare

# A tool that renumbers, or that counts from zero for each pair of nodes, shows it within these.
_MAX_EXAMINED_CHANGES = 20_000
_MAX_SAMPLED_IDS = 200


class IdChange(NamedTuple):
    key: str
    old: Hashable | None
    new: Hashable | None


class ToolIds:
    """Compares the tool's ids of one collection in two states. It reads only what changed."""

    def __init__(self, old: StateReader, new: StateReader, collection: str) -> None:
        self._old, self._new = old, new
        self._collection = collection
        self._roots = [it.extras.local_ids.get(collection) for it in (old, new)]

    def __bool__(self) -> bool:
        """Return whether both states have ids, and of the same tool."""
        format = self._old.extras.format
        return all(self._roots) and format is not None and format == self._new.extras.format

    def changes(self) -> Iterator[IdChange]:
        """Yield the keys that have another id in the new state, or have one on only one side."""
        old_root, new_root = self._roots
        for key, old, new in compare(self._new.blocks, old_root, new_root):
            change = IdChange(key, self._id_in(self._old, old), self._id_in(self._new, new))
            if change.old != change.new:
                yield change

    @cached_property
    def are_unique(self) -> bool:
        """Whether an id names one record of the collection, and not one of a pair's edges."""
        for state, root in zip((self._old, self._new), self._roots, strict=True):
            sample = islice(read.entries(state.blocks, root), _MAX_SAMPLED_IDS)
            ids = [id for _, stored in sample if (id := self._id_in(state, stored)) is not None]
            if len(set(ids)) < len(ids):
                return False
        return True

    @cached_property
    def are_renumbered(self) -> bool:
        """Whether an id has passed from one record to another."""
        if not self.are_unique:
            return False
        freed, given = ({it[side] for it in self._changes} for side in (1, 2))
        return any(it.new in freed or it.old in given for it in self._replaced)

    @cached_property
    def may_last(self) -> bool:
        """Whether nothing shows that a record has been given another id."""
        old, new, collection = self._old, self._new, self._collection
        return not self.are_renumbered and not any(
            old.stored(collection, key) == new.stored(collection, key)
            for key, _, _ in self._replaced
        )

    @cached_property
    def are_lasting(self) -> bool:
        """Whether the ids may last, and at least one has."""
        if not self.may_last:
            return False
        kept = {it.new for it in self._changes}
        lost = sum(it.old not in kept for it in self._changes if it.old)
        return lost < self._old.counts[self._collection]

    def has_changed_group(self, id: Hashable) -> bool:
        return self.are_unique and id in self.across_groups

    @cached_property
    def across_groups(self) -> dict[Hashable, tuple[str, str]]:
        """The old and the new key of each id that is in one group before and in another after."""
        freed: dict[Hashable, str] = {}
        given: dict[Hashable, str] = {}
        for key, old, new in self.changes():
            freed[old], given[new] = key, key

        keys = {id: (key, given[id]) for id, key in freed.items() if id is not None and id in given}
        return {
            id: (old, new)
            for id, (old, new) in keys.items()
            if group_of(self._collection, old) != group_of(self._collection, new)
        }

    @cached_property
    def _changes(self) -> list[IdChange]:
        return list(islice(self.changes(), _MAX_EXAMINED_CHANGES))

    @cached_property
    def _replaced(self) -> list[IdChange]:
        """The records that are alone under their key, much as they were, and have another id."""

        def is_same_record(key: str) -> bool:
            old, new = (members_of(it, self._collection, key) for it in (self._old, self._new))
            return len(old) == len(new) == 1 and are_alike(old[0], new[0])

        firsts = (it for it in self._changes if group_of(self._collection, it.key) == it.key)
        replaced = (it for it in firsts if it.old and it.new and is_same_record(it.key))
        return list(islice(replaced, _MAX_SAMPLED_IDS))

    def _id_in(self, state: StateReader, stored: bytes | None) -> Hashable | None:
        local_id = load_value(state.blocks, stored)[0] if stored else None
        return tool_id_of(state, self._collection, local_id)
