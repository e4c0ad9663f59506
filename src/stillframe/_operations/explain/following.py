"""Following a record whose key changes, such as a parallel edge or a blank node, through history.

Such a record's number or label changes when it or a neighbour is edited, so each step is aligned.
"""

from collections.abc import Iterator
from itertools import chain

from stillframe._core.context import Context
from stillframe._merge.alignment import AlignedChange, changes_in_group, follow
from stillframe._merge.groups import group_of
from stillframe._operations.explain.chosen_changes import has_repeats
from stillframe._operations.explain.steps import HistoryStep, changed_collection, steps_back
from stillframe._records.reader import StateReader
from stillframe._sources.merge_rules import merge_rules_of
from stillframe._storage.rows import VersionRow

_BLANK_PREFIX = "_:"

# A step, and what it did to the record. None stands for a gap in which nothing is to be seen.
Sighting = tuple[HistoryStep, AlignedChange | None]
# A record's keys before and after a step. None says that it was not there.
_Keys = tuple[str | None, str | None]


def follow_record(
    context: Context,
    head: VersionRow,
    collection: str,
    key: str,
    seen_in: VersionRow | None = None,
    *,
    first_parents: bool = False,
) -> Iterator[Sighting]:
    """Yield the changes of a record, newest first.

    The record is the one that has the key in the version `seen_in`, or else that had it last.
    If a diff listed a removed record under the key when it fell free, it is that record.
    """
    steps = steps_back(
        context,
        head,
        lambda version: changed_collection(version, collection),
        first_parents=first_parents,
    )
    newer: list[HistoryStep] = []
    for step in steps:
        is_reached = not step.line and (
            seen_in is None or _is_at_or_before(context, step.later, seen_in)
        )
        if is_reached and context.reader(step.later.holding).stored(collection, key):
            steps = chain([step], steps)
            break
        newer.append(step)

    own = [step for step in reversed(newer) if not step.line]
    if own and seen_in is None:
        key = _key_before(context, own[0], collection, key)
    known = dict(_forwards(context, own, collection, key))
    yield from _backwards(context, chain(newer, steps), collection, key, known)


def is_blank_entity(state: StateReader, key: str) -> bool:
    """Return whether a key is that of an RDF blank node, or of a relationship at one."""
    return _BLANK_PREFIX in key and merge_rules_of(state).statements is not None


def _key_before(context: Context, step: HistoryStep, collection: str, key: str) -> str:
    """Return the old key of the record that the diff of a step lists under a key."""
    changes = changes_in_group(*step.states(context), collection, group_of(collection, key))
    return next((it.old_key for it in changes if it.key == key and it.old_key), key)


def _is_at_or_before(context: Context, version: VersionRow, other: VersionRow) -> bool:
    if version.time != other.time:
        return version.time < other.time
    return context.store.versions.descends_from(other, version)


def _forwards(
    context: Context, steps: list[HistoryStep], collection: str, first_key: str
) -> Iterator[tuple[bytes, _Keys]]:
    """Yield the record's keys at each step, by the hash of the step's later version."""
    key: str | None = first_key
    for step in steps:
        old_key = key
        if key is not None:
            old, new = step.states(context)
            key = follow(old, new, collection, key, merge_rules_of(old, new))
        yield step.later.hash, (old_key, key)


def _backwards(
    context: Context,
    steps: Iterator[HistoryStep],
    collection: str,
    last_key: str,
    known: dict[bytes, _Keys],
) -> Iterator[Sighting]:
    """Follow the record down each line. `known` has its keys at the newest steps of line 0."""
    group = group_of(collection, last_key)
    keys: dict[int, str | None] = {0: last_key}
    values_when_added: dict[int, bytes | None] = {}
    for step in steps:
        line = step.line
        if known.get(step.later.hash) == (None, None) and not (step.joined or step.has_gap):
            continue

        old, new = step.states(context)
        if step.later.hash in known:
            old_key, new_key = known[step.later.hash]
        else:
            if (new_key := keys[line]) is None:
                old_key = _removed_key(old, new, collection, group, values_when_added.get(line))
            else:
                old_key = follow(new, old, collection, new_key, merge_rules_of(old, new))
            keys[line] = old_key

        change = _change(old, new, collection, old_key, new_key)
        if change and change.old is None:
            values_when_added[line] = change.new

        for number, version in step.joined:
            side = context.reader(version.holding)
            state, key = (old, old_key) if new_key is None else (new, new_key)
            keys[number] = key and follow(state, side, collection, key, merge_rules_of(state, side))
            values_when_added[number] = state.stored(collection, key) if key else None
            if not _change(side, new, collection, keys[number], new_key):
                change = None
        if change or step.has_gap:
            yield step, change


def _removed_key(
    old: StateReader, new: StateReader, collection: str, group: str, value: bytes | None
) -> str | None:
    """Return the old key of a record that a step removed, if it came back later as `value`."""
    is_alone = not has_repeats(old, collection, group)
    for change in changes_in_group(old, new, collection, group):
        if change.new is None and (is_alone or change.old == value):
            return change.old_key
    return None


def _change(
    old: StateReader, new: StateReader, collection: str, old_key: str | None, new_key: str | None
) -> AlignedChange | None:
    """Return the change between a record's two keys, or None if its value is the same."""
    before = None if old_key is None else old.stored(collection, old_key)
    after = None if new_key is None else new.stored(collection, new_key)
    if before == after:
        return None
    return AlignedChange(collection, new_key or old_key or "", before, after, old_key, new_key)
