"""Reporting the catalog rows that the audit log mentions, but that are missing."""

from collections.abc import Iterator
from contextlib import suppress

from stillframe._core.results import short_version_id, snapshot_id
from stillframe._errors import SnapshotCorrupted
from stillframe._storage import ledger
from stillframe._storage.store import Store

REPAIR_HINT = (
    "`repo.verify()` names all that is hurt, and `repo.pull(heal=True)` mends it from a remote."
)


def describe_lost_rows(store: Store, lost: ledger.RowIds) -> Iterator[str]:
    versions = {}
    if lost.snapshots:
        with suppress(SnapshotCorrupted):
            takings = store.snapshots.all_takings()
            versions = {ledger.short(it.snapshot): it.version for it in takings}

    for hash in sorted(lost.snapshots):
        origin = f" of version {short_version_id(versions[hash])}" if hash in versions else ""
        yield f"Snapshot {snapshot_id(hash)}{origin} is gone from the catalog, and was not purged."
    if lost.takings:
        yield f"Takings of snapshots are gone from the catalog: {len(lost.takings):,}."
    for name in sorted(lost.timelines):
        yield f"Timeline {name} is gone from the catalog."


def require_no_lost_rows(store: Store, lost: ledger.RowIds) -> None:
    """Raise if a row was lost. Call this before acting on the absence of a row."""
    for problem in describe_lost_rows(store, lost):
        raise SnapshotCorrupted(f"{problem} Nothing was changed.", hint=REPAIR_HINT)
