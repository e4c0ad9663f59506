"""The counts of what a version changed, as a diff with its parent gives them.

A version stores counts that pair records by key, and they are part of its hash. Where repeated
records were renumbered, those are too high, so they are counted again when the version is read.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from stillframe._core.context import Context
from stillframe._core.results import Version, version_of
from stillframe._errors import SnapshotCorrupted
from stillframe._operations.explain.all_changes import all_changes
from stillframe._records.changes import MODIFIED
from stillframe._records.reader import StateReader
from stillframe._storage.rows import VersionRow

# A state that a restore wrote does not say whether it has repeats, so few changes are recounted.
_MAX_ALWAYS_RECOUNTED = 256


def counted_version(context: Context, row: VersionRow) -> Version:
    """Return a version with true counts, or with its stored ones if its content cannot be read."""
    counts = row.changes or {}
    if row.expired or not row.parents or not any(map(_could_be_renumbering, counts.values())):
        return version_of(row)

    with suppress(SnapshotCorrupted):
        parent = context.store.versions.require(row.parents[0])
        if not parent.expired:
            old, new = context.reader(parent.holding), context.reader(row.holding)
            doubtful = doubtful_collections(old, new, counts, is_captured=row.source is not None)
            counts = counts | {name: _count(old, new, name) for name in doubtful}
    return version_of(row._replace(changes={name: it for name, it in counts.items() if any(it)}))


def doubtful_collections(
    old: StateReader,
    new: StateReader,
    counts: Mapping[str, Sequence[int]],
    *,
    is_captured: bool = True,
) -> list[str]:
    """Return the collections whose counts by key may take a renumbering for changes."""
    return [
        name
        for name, counted in counts.items()
        if _could_be_renumbering(counted)
        and (
            (is_captured and sum(counted) <= _MAX_ALWAYS_RECOUNTED)
            or old.was_read_with_repeats(name)
            or new.was_read_with_repeats(name)
        )
    ]


def _could_be_renumbering(counts: Sequence[int]) -> bool:
    """A record that moves takes over another's key, so it changes that key and its own."""
    return counts[MODIFIED] > 0 and sum(counts) > 1


def _count(old: StateReader, new: StateReader, collection: str) -> list[int]:
    counts = [0, 0, 0]
    for change in all_changes(old, new, collection):
        counts[change.kind] += 1
    return counts
