"""Telling a block that gc removed during a read from a block that is really lost."""

from contextlib import suppress

from stillframe._errors import SnapshotCorrupted, SnapshotNotFound
from stillframe._records.walk import require_intact, roots_of, walk
from stillframe._storage.blocks import MissingBlock
from stillframe._storage.store import Store

_ATTEMPTS = 8


def raise_if_collected(store: Store, error: SnapshotCorrupted) -> None:
    """Raise `SnapshotNotFound` if a block is missing only because gc has removed it."""
    with suppress(SnapshotCorrupted):
        if isinstance(error, MissingBlock) and store.gc_count() and _is_whole(store):
            raise SnapshotNotFound(
                "What was being read has been pruned or deleted, and a gc has just removed it.",
                hint="Nothing that is kept is hurt. A pinned snapshot stays while it is read.",
            ) from None


def _is_whole(store: Store) -> bool:
    """Return whether all kept versions and snapshots are intact. Retry if a gc interferes."""
    for _ in range(_ATTEMPTS):
        gc_count = store.gc_count()
        holdings = [it.holding for it in store.versions.all() if not it.expired]
        holdings += (it.holding for it in store.snapshots.all())
        try:
            require_intact(walk(store.blocks.fresh(), roots_of(holdings), set()))
            return True
        except SnapshotCorrupted:
            if store.gc_count() == gc_count:
                break
    return False
