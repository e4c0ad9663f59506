"""Merging states that were captured with `key=`, in which an edit can change an entity's key.

That happens when a key field is edited, and when a second entity with the same values comes or
goes. Before the merge, the base and theirs are therefore given the keys that ours has. After it,
each changed entity gets the key that reading the file would give it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from stillframe._merge.groups import StoredRecord, group_of, members_of
from stillframe._merge.lineages import States
from stillframe._merge.matching import compared, match
from stillframe._merge.rewriting import Rewritten, rewrite
from stillframe._merge.tool_ids import ToolIds
from stillframe._records.changes import changes_in
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import CLAIMS, ENTITIES, Record, RecordChange
from stillframe._records.rekey import key_values, with_ids
from stillframe._storage.blocks import Blocks
from stillframe._tree import read


class CommonKeys(NamedTuple):
    """Three states under our keys. `aliases` has the keys that a record had before that.

    For the entities in `guessed`, it is not certain that the key stands for one true record.
    """

    states: States
    aliases: dict[tuple[str, str], set[str]]
    guessed: set[str]


def under_our_keys(blocks: Blocks, states: States) -> CommonKeys:
    base, ours, theirs = states
    guessed: set[str] = set()
    to_ours, to_theirs = (_followed(base, side, guessed) for side in (ours, theirs))
    # A key that their side gave to another entity cannot stand for this one too.
    to_ours = {
        old: new
        for old, new in to_ours.items()
        if to_theirs.get(old) == new or not theirs.stored(ENTITIES, new)
    }
    from_theirs = to_ours | {new: to_ours.get(old, old) for old, new in to_theirs.items()}

    aliases: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    new_base, new_theirs = _renamed(blocks, base, to_ours), _renamed(blocks, theirs, from_theirs)
    for old, new in chain(new_base.changes, new_theirs.changes):
        if old and new:
            aliases[new[:2]].add(old.key)
    guessed = {to_ours.get(key, key) for key in guessed}
    return CommonKeys(States(new_base.state, ours, new_theirs.state), aliases, guessed)


def under_canonical_keys(blocks: Blocks, merged: Rewritten) -> Rewritten:
    """Give the entities that a merge has touched, and their namesakes, their proper keys."""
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
            parts = [*values, record.local_id[0]] if None in values or len(found) > 1 else values
            proper[group_of(ENTITIES, record.key)] = key_of(parts[0] if len(parts) == 1 else parts)

    new_keys = {old: proper.get(new, new) for old, new in new_keys.items()} | proper
    return _renamed(blocks, state, new_keys)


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


def _renamed(blocks: Blocks, state: StateReader, new_keys: Mapping[str, str]) -> Rewritten:
    """Give entities other keys, in their relationships and claims too."""
    new_keys = {old: new for old, new in new_keys.items() if old != new}

    def new_id(id: Any) -> Any:
        return id_of(new_keys[key]) if (key := key_of(id)) in new_keys else id

    changes = []
    links: set[str] = set()
    for old, new in new_keys.items():
        for member in members_of(state, ENTITIES, old):
            changes.append(RecordChange(member.record, member.record._replace(key=new)))
        around = chain(state.outgoing(old), state.incoming(old))
        links.update(group_of(RELATIONSHIPS, key) for key, _ in around)

    for group in sorted(links):
        for member in members_of(state, RELATIONSHIPS, group):
            changes.append(RecordChange(member.record, with_ids(member.record, new_id)))
    for claim in state.records(CLAIMS) if new_keys else ():
        if (renamed := with_ids(claim, new_id)).value != claim.value:
            changes.append(RecordChange(claim, renamed._replace(key=group_of(CLAIMS, claim.key))))
    return rewrite(blocks, state, changes)
