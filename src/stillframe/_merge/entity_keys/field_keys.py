"""Following the entities of states that were captured with `key=`.

An entity's key changes when a key field is edited, and when a second entity with the same values
comes or goes.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from stillframe._merge.entity_keys.common_keys import Followed
from stillframe._merge.groups import (
    StoredRecord,
    ends_of,
    group_of,
    members_of,
    relationship_keys_at,
)
from stillframe._merge.lineages import States
from stillframe._merge.matching import compared, match
from stillframe._merge.rewriting import Rewritten
from stillframe._merge.tool_ids import ToolIds
from stillframe._records.changes import changes_in
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record
from stillframe._records.rekey import key_from_values, key_values
from stillframe._tree import read


class FieldKeys:
    """The `EntityKeys` that are made from chosen fields."""

    def followed(self, states: States) -> Followed:
        guessed: set[str] = set()
        to_ours, to_theirs = (_followed(states.base, side, guessed) for side in states[1:])
        return Followed(to_ours, to_theirs, guessed)

    def proper_keys(self, merged: Rewritten, states: States) -> dict[str, str]:
        """Return the keys of the entities that a merge has touched, and of their namesakes."""
        state, fields = merged.state, merged.state.extras.key
        namesakes: defaultdict[str, set[str]] = defaultdict(set)
        for old, new in merged.changes:
            for record in filter(None, (old, new)):
                if record.collection == ENTITIES and record.local_id:
                    namesakes[key_of(_values_of(record, fields))].update([new.key] if new else [])

        proper: dict[str, str] = {}
        for values_key, keys in namesakes.items():
            values = id_of(values_key)
            groups = {group_of(ENTITIES, key) for key in (*keys, *_keys_made_from(state, values))}
            members = (it.record for group in groups for it in members_of(state, ENTITIES, group))
            found = [
                it for it in members if it.local_id and key_of(_values_of(it, fields)) == values_key
            ]
            for record in found:
                is_unclear = None in values or len(found) > 1
                parts = [*values, record.local_id[0]] if is_unclear else values
                proper[group_of(ENTITIES, record.key)] = key_from_values(parts)

        ends = _keys_of_ends(merged, states)
        return {old: proper.get(new, new) for old, new in ends.items()} | proper


def _keys_of_ends(merged: Rewritten, states: States) -> dict[str, str]:
    """Return the new keys of the ends that stop or start being entities.

    An end that is no entity has no value for any key field, and goes by the file's id.
    """
    state = merged.state

    def loose_key(file_id: Any) -> str:
        return key_of([*[None] * len(state.extras.key), file_id])

    keys: dict[str, str] = {}
    absent: dict[str, Any] = {}
    for old, new in merged.changes:
        if new and new.collection == RELATIONSHIPS:
            for end in ends_of(new.value):
                if not state.stored(ENTITIES, end) and (
                    id := states.theirs.local_id(ENTITIES, end)
                ):
                    absent.setdefault(end, id[0])
        elif new and not old and new.collection == ENTITIES and new.local_id:
            keys[loose_key(new.local_id[0])] = new.key
        elif old and not new and old.collection == ENTITIES and old.local_id:
            absent[old.key] = old.local_id[0]

    absent = {
        key: id
        for key, id in absent.items()
        if not state.stored(ENTITIES, key) and any(relationship_keys_at(state, key))
    }
    entities = state.records(ENTITIES) if absent else ()
    taken = {key_of(it.local_id[0]) for it in entities if it.local_id}
    return keys | {key: loose_key(key if key_of(id) in taken else id) for key, id in absent.items()}


def _followed(base: StateReader, side: StateReader, guessed: set[str]) -> dict[str, str]:
    """Return the side's key for each entity of the base that is there under another."""
    fields = base.extras.key
    gone: defaultdict[str, list[StoredRecord]] = defaultdict(list)
    come: defaultdict[str, list[StoredRecord]] = defaultdict(list)
    for _, key, was, is_now in changes_in(base, side, ENTITIES):
        if not (was and is_now) and group_of(ENTITIES, key) == key:
            member = StoredRecord(base if was else side, ENTITIES, key, was or is_now or b"")
            if member.local_id:
                (gone if was else come)[key_of(_values_of(member.record, fields))].append(member)

    ids = ToolIds(base, side, ENTITIES)
    followed: dict[str, str] = {}
    by_id = {it.tool_id: it for members in come.values() for it in members}
    for member in chain.from_iterable(gone.values()):
        other = by_id.pop(member.tool_id, None)
        if other and ids.are_lasting and _is_renamed(member, other, len(fields)):
            followed[member.key] = other.key

    taken = set(followed.values())
    for values_key in gone.keys() & come.keys():
        before = [it for it in gone[values_key] if it.key not in followed]
        after = [it for it in come[values_key] if it.key not in taken]
        matching = match(before, after, ids)
        for index, partner in matching.partners.items():
            old, new = before[index], after[partner]
            followed[old.key] = new.key
            is_other = old.tool_id != new.tool_id and old.content != new.content
            if index in matching.unclear_old or (is_other and ids.are_lasting):
                guessed.add(old.key)
    return followed


def _is_renamed(old: StoredRecord, new: StoredRecord, key_fields: int) -> bool:
    """Return whether two entities are too much alike for their id to have been reused."""
    shared, differing = compared(old, new)
    return shared >= max(1, differing - key_fields)


def _values_of(entity: Record, fields: list[str]) -> list[Any]:
    return key_values(key_of(entity.local_id[0]), entity.value, fields)


def _keys_made_from(state: StateReader, values: list[Any]) -> Iterator[str]:
    """Yield the keys under which the entities with some values may be."""
    if None not in values:
        yield key_from_values(values)
        prefix = key_of([*values, 0]).removesuffix("0)")
        yield from (
            key for key, _ in read.entries(state.blocks, state.root(ENTITIES), prefix=prefix)
        )
