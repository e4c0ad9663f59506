"""The changes that a selection chooses, with repeated records paired as the merge pairs them."""

from collections.abc import Iterable
from operator import attrgetter

from stillframe._merge.alignment import AlignedChange, changes_in_group
from stillframe._merge.groups import group_of, member_key
from stillframe._operations.explain.all_changes import all_changes, change_at, values_of
from stillframe._records.reader import StateReader
from stillframe._records.selection import BoundSelection


def chosen_changes(
    old: StateReader, new: StateReader, chosen: BoundSelection, collection: str, start: str = ""
) -> Iterable[AlignedChange]:
    """Return the chosen changes of a collection in key order, from the key `start` on."""
    if chosen.is_whole(collection):
        return all_changes(old, new, collection, start)

    def is_chosen(change: AlignedChange, key: str | None = None) -> bool:
        values = values_of(change, new)
        return chosen.chooses(collection, change.key if key is None else key, *values)

    keys = chosen.keys(collection)
    if keys is None:
        return filter(is_chosen, all_changes(old, new, collection, start))

    changed = (key for key in keys if old.stored(collection, key) != new.stored(collection, key))
    groups = {group_of(collection, key) for key in changed}
    groups.update(group for key in keys if (group := group_of(collection, key)) != key)
    changes = [it for group in groups for it in changes_under(old, new, collection, group)]

    # A key means the change that is listed under it, or else that of the record which had it.
    by_key = {it.old_key: it for it in changes} | {it.key: it for it in changes}
    found = {by_key[key] for key in keys if key in by_key and is_chosen(by_key[key], key)}
    return sorted((it for it in found if it.key >= start), key=attrgetter("key"))


def changes_under(
    old: StateReader, new: StateReader, collection: str, group: str
) -> list[AlignedChange]:
    """Return the changes to the records that a source gave under one key. Usually there is one."""
    if has_repeats(old, collection, group) or has_repeats(new, collection, group):
        return changes_in_group(old, new, collection, group)

    before, after = old.stored(collection, group), new.stored(collection, group)
    return [] if before == after else [change_at(collection, group, before, after)]


def has_repeats(state: StateReader, collection: str, group: str) -> bool:
    """Return whether a state has a second record that its source gave under a key."""
    return state.stored(collection, member_key(collection, group, 2)) is not None
