"""The changes of one record over time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from stillframe._records.changes import StoredChange, collections_of, key_digest
from stillframe._repository.diffs import Change, load_change
from stillframe._repository.handle import Handle, holding_of
from stillframe._repository.results import Version, version_of
from stillframe._storage.rows import VersionRow

_MAX_BATCH_STEPS = 64


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """A version that changed a record.

    After a `gap`, versions before this one have expired: the change happened in one of them or
    in this one, and others may have come and gone. If none is to be seen, `change` is None.
    """

    version: Version
    change: Change | None
    gap: bool = False


class _Step(NamedTuple):
    earlier: VersionRow | None
    later: VersionRow
    has_gap: bool


def history(
    handle: Handle, head: VersionRow, key: str, collection: str | None
) -> Iterator[HistoryEntry]:
    """Newest first. Only versions that may have touched the key are opened."""
    steps = _suspect_steps(handle, head, key)
    batch_steps = 1
    while batch := list(islice(steps, batch_steps)):
        # A block is a patch on an older one, so reading oldest first finds each base in the cache.
        found = [_entries(handle, step, key, collection) for step in reversed(batch)]
        yield from chain.from_iterable(reversed(found))
        batch_steps = min(2 * batch_steps, _MAX_BATCH_STEPS)


def _suspect_steps(handle: Handle, head: VersionRow, key: str) -> Iterator[_Step]:
    digest = key_digest(key)
    later: VersionRow | None = None
    is_suspect = has_gap = False

    for version in handle.store.versions.ancestry(head):
        may_touch = version.touched is None or digest in version.touched
        if version.expired and later:
            has_gap = has_gap or may_touch
            continue

        if later and (is_suspect or has_gap):
            yield _Step(version, later, has_gap)
        later, is_suspect, has_gap = version, may_touch, False

    if later and (is_suspect or has_gap):
        yield _Step(None, later, has_gap)


def _entries(handle: Handle, step: _Step, key: str, collection: str | None) -> list[HistoryEntry]:
    earlier, later, has_gap = step
    old = handle.reader(holding_of(earlier))
    new = handle.reader(later.holding)
    names = [collection] if collection else collections_of(old, new)

    pairs = (StoredChange(it, key, old.stored(it, key), new.stored(it, key)) for it in names)
    changes = [load_change(new, pair) for pair in pairs if pair.old != pair.new]
    if has_gap and not changes:
        return [HistoryEntry(version_of(later), None, True)]
    return [HistoryEntry(version_of(later), change, has_gap) for change in changes]
