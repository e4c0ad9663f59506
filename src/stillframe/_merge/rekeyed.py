"""Following the entities of states that were captured with `key=`.

An entity's key changes when a key field is edited, and when a second entity with the same values
comes or goes.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from stillframe._merge.groups import StoredRecord, group_of, members_of
from stillframe._merge.lineages import States
from stillframe._merge.matching import compared, match
from stillframe._merge.renaming import Followed
from stillframe._merge.rewriting import Rewritten
from stillframe._merge.tool_ids import ToolIds
from stillframe._records.changes import changes_in
from stillframe._records.keys import id_of, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record
from stillframe._records.rekey import key_values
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
        new_keys: dict[str, str] = {}
        namesakes: defaultdict[str, set[str]] = defaultdict(set)
        for old, new in merged.changes:
            for record in filter(None, (old, new)):
                if record.collection == ENTITIES and record.local_id:
                    namesakes[key_of(_values_of(record, fields))].update([new.key] if new else [])

            # An end that is no entity goes by the file's id.
            lone = None if old and new else old or new
            if lone and lone.collection == ENTITIES and lone.local_id:
                loose = key_of([*[None] * len(fields), lone.local_id[0]])
                if new or not state.stored(ENTITIES, lone.key):
                    new_keys.update({loose: lone.key} if new else {lone.key: loose})

        proper: dict[str, str] = {}
        for values_key, keys in namesakes.items():
            values = id_of(values_key)
            groups = {group_of(ENTITIES, key) for key in (*keys, *_keys_made_from(state, values))}
            members = (it.record for group in groups for it in members_of(state, ENTITIES, group))
            found = [
                it for it in members if it.local_id and key_of(_values_of(it, fields)) == values_key
            ]
            for record in found:
                parts = (
                    [*values, record.local_id[0]] if None in values or len(found) > 1 else values
                )
                proper[group_of(ENTITIES, record.key)] = key_of(
                    parts[0] if len(parts) == 1 else parts
                )

        return {old: proper.get(new, new) for old, new in new_keys.items()} | proper


def _followed(base: StateReader, side: StateReader, guessed: set[str]) -> dict[str, str]:
    """Return the side's key for each entity of the base that is there under another."""
    fields = base.extras.key
    gone: defaultdict[str, list[StoredRecord]] = defaultdict(list)
    come: defaultdict[str, list[StoredRecord]] = defaultdict(list)
    for _, key, old, new in changes_in(base, side, ENTITIES):
        if not (old and new) and group_of(ENTITIES, key) == key:
            member = StoredRecord(base if old else side, ENTITIES, key, old or new or b"")
            if member.local_id:
                (gone if old else come)[key_of(_values_of(member.record, fields))].append(member)

    ids = ToolIds(base, side, ENTITIES)
    followed: dict[str, str] = {}
    for values_key in gone.keys() & come.keys():
        before, after = gone[values_key], come[values_key]
        matching = match(before, after, ids)
        followed |= {before[old].key: after[new].key for old, new in matching.partners.items()}
        guessed.update(before[index].key for index in matching.unclear_old)

    taken = set(followed.values())
    by_id = {it.tool_id: it for members in come.values() for it in members if it.key not in taken}
    for member in chain.from_iterable(gone.values()):
        other = None if member.key in followed else by_id.pop(member.tool_id, None)
        if other and ids.are_lasting and _is_renamed(member, other, len(fields)):
            followed[member.key] = other.key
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
        yield key_of(values[0] if len(values) == 1 else values)
        prefix = key_of([*values, 0]).removesuffix("0)")
        yield from (
            key for key, _ in read.entries(state.blocks, state.root(ENTITIES), prefix=prefix)
        )
