"""Merging versions of a file whose program numbers the nodes afresh each time that it writes.

By id, a change would then reach another node. So that is refused, until the source is captured with
a key. The versions from before that are given the same key for the merge.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from stillframe._errors import Conflict
from stillframe._records.bulk import build_state
from stillframe._records.changes import changes_in
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record, RecordChange
from stillframe._records.rekey import rekeyed
from stillframe._sources.merge_rules import merge_rules_of
from stillframe._sources.rereading import with_trees
from stillframe._storage.blocks import Blocks


def keyed_like(blocks: Blocks, present: StateReader, state: StateReader) -> StateReader:
    """Return an earlier state with the present one's key, if it has none and its ids may move."""
    key = present.extras.key
    if not key or state.extras.key or not merge_rules_of(present, state).renumbers_ids:
        return state

    records = chain.from_iterable(map(state.records, state.counts))
    built = build_state(blocks, rekeyed(records, key, lambda warning: None), None)
    extras = replace(state.extras, key=key, incoming=built.incoming, local_ids=built.local_ids)
    return with_trees(blocks, state, built.state, extras)


def require_steady_ids(
    ours: StateReader,
    steps: Sequence[tuple[StateReader, StateReader]],
    chosen: Sequence[RecordChange] = (),
) -> None:
    for base, theirs in steps:
        if name := mistaken_node(base, ours, theirs, chosen):
            raise Conflict(
                f"The nodes have been renumbered, so a change to {name!r:.80} would reach another."
                " Nothing was changed.",
                hint="Capture the source with `key='name'`, and then do this again.",
            )


def mistaken_node(
    base: StateReader, ours: StateReader, theirs: StateReader, chosen: Sequence[RecordChange] = ()
) -> str | None:
    """Return the name of a node whose id one side changes, and the other has given to another.

    `chosen` has the changes that a selection left, which may be only a part of a renumbering.
    """
    if ours.state == theirs.state:
        return None
    sides = (
        (_moved(base, ours), _changed(base, theirs)),
        (_moved(base, theirs), chain(_changed(base, ours), filter(None, chain(*chosen)))),
    )
    names = (moved.get(key) for moved, records in sides if moved for key in _keys(records))
    return next(filter(None, names), None)


def _moved(old: StateReader, new: StateReader) -> dict[str, str]:
    """Return the names that are under another id now, by both of their keys."""
    are_edges_same = old.root(RELATIONSHIPS) == new.root(RELATIONSHIPS)
    if are_edges_same and old.counts.get(ENTITIES) == new.counts.get(ENTITIES):
        return {}  # Names that are swapped or shifted over the same edges have only been edited.

    keys = [it.key for it in changes_in(old, new, ENTITIES)]
    before, after = (
        {key: (state.get(ENTITIES, key) or {}).get("name") for key in keys} for state in (old, new)
    )
    left, came = (
        {name: key for key, name in side.items() if name and name != other[key]}
        for side, other in ((before, after), (after, before))
    )
    return {side[name]: name for name in sorted(left.keys() & came.keys()) for side in (left, came)}


def _changed(old: StateReader, new: StateReader) -> Iterator[Record]:
    for collection in (ENTITIES, RELATIONSHIPS):
        for key in (it.key for it in changes_in(old, new, collection)):
            yield Record(
                collection, key, new.get(collection, key) or old.get(collection, key) or {}
            )


def _keys(records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        if record.collection == ENTITIES:
            yield record.key
        elif record.collection == RELATIONSHIPS:
            yield from (key_of(record.value[end]) for end in ("source", "target"))
