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


def follow_record(
    context: Context, head: VersionRow, collection: str, key: str, seen_in: VersionRow | None = None
) -> Iterator[Sighting]:
    """Yield the changes of a record, newest first.

    The record is the one that has the key in the version `seen_in`, or else that had it last.
    If a diff listed a removed record under the key when it fell free, it is that record.
    """
    steps = steps_back(context, head, lambda version: changed_collection(version, collection))
    newer: list[HistoryStep] = []
    for step in steps:
        is_reached = seen_in is None or _is_at_or_before(context, step.later, seen_in)
        if is_reached and context.reader(step.later.holding).stored(collection, key):
            steps = chain([step], steps)
            break
        newer.append(step)

    if newer and seen_in is None:
        key = _key_before(context, newer[-1], collection, key)
    yield from reversed(list(_forwards(context, newer[::-1], collection, key)))
    yield from _backwards(context, steps, collection, key)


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
    return any(it.hash == version.hash for it in context.store.versions.ancestry(other))


def _forwards(
    context: Context, steps: list[HistoryStep], collection: str, first_key: str
) -> Iterator[Sighting]:
    key: str | None = first_key
    for step in steps:
        change = None
        if key is not None:
            old, new = step.states(context)
            old_key, key = key, follow(old, new, collection, key, merge_rules_of(old, new))
            change = _change(old, new, collection, old_key, key)
        if change or step.has_gap:
            yield step, change


def _backwards(
    context: Context, steps: Iterator[HistoryStep], collection: str, last_key: str
) -> Iterator[Sighting]:
    group = group_of(collection, last_key)
    key: str | None = last_key
    value_when_added = None
    for step in steps:
        old, new = step.states(context)
        if key is None:
            new_key, key = None, _removed_key(old, new, collection, group, value_when_added)
        else:
            new_key, key = key, follow(new, old, collection, key, merge_rules_of(old, new))

        change = _change(old, new, collection, key, new_key)
        if change and change.old is None:
            value_when_added = change.new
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
    before = None if old_key is None else old.stored(collection, old_key)
    after = None if new_key is None else new.stored(collection, new_key)
    if before == after:
        return None
    return AlignedChange(collection, new_key or old_key or "", before, after, old_key, new_key)
