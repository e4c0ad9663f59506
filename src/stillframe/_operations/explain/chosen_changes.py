"""The changes that a selection chooses, with repeated records paired as the merge pairs them."""

from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from operator import attrgetter

from stillframe._merge.alignment import AlignedChange, aligned_changes
from stillframe._merge.groups import group_of, member_key, repeats_prefix
from stillframe._operations.explain.all_changes import all_changes, change_at
from stillframe._records.reader import StateReader
from stillframe._records.selection import BoundSelection
from stillframe._records.stored import load_value


def chosen_changes(
    old: StateReader, new: StateReader, chosen: BoundSelection, collection: str, start: str = ""
) -> Iterable[AlignedChange]:
    """Return the chosen changes of a collection in key order, from the key `start` on."""
    if chosen.is_whole(collection):
        return all_changes(old, new, collection, start)

    def is_chosen(change: AlignedChange) -> bool:
        values = [load_value(new.blocks, it) if it else None for it in (change.old, change.new)]
        keys = {change.key, change.old_key or change.key}
        return any(chosen.chooses(collection, key, *values) for key in keys)

    keys = chosen.keys(collection)
    if keys is None:
        return filter(is_chosen, all_changes(old, new, collection, start))

    changed = (key for key in keys if old.stored(collection, key) != new.stored(collection, key))
    groups = {group_of(collection, key) for key in changed}
    groups.update(group for key in keys if (group := group_of(collection, key)) != key)
    changes = (it for group in groups for it in changes_in_group(old, new, collection, group))
    return sorted(
        (it for it in changes if it.key >= start and is_chosen(it)), key=attrgetter("key")
    )


def changes_in_group(
    old: StateReader, new: StateReader, collection: str, group: str
) -> Iterator[AlignedChange]:
    """Yield the changes to the records that a source gave under one key. Usually there is one."""
    if has_repeats(old, collection, group) or has_repeats(new, collection, group):
        first = islice(aligned_changes(old, new, collection, start=group), 1)
        yield from (change for change in first if change.key == group)

        prefix = repeats_prefix(collection, group)
        following = aligned_changes(old, new, collection, start=prefix)
        repeats = takewhile(lambda change: change.key.startswith(prefix), following)
        yield from (it for it in repeats if group_of(collection, it.key) == group != it.key)
        return

    before, after = old.stored(collection, group), new.stored(collection, group)
    if before != after:
        yield change_at(collection, group, before, after)


def has_repeats(state: StateReader, collection: str, group: str) -> bool:
    """Return whether a state has a second record that its source gave under a key."""
    return state.stored(collection, member_key(collection, group, 2)) is not None
