"""The two catalogs as one attempt at a transfer reads them, and what it notes for the next one."""

from contextlib import suppress

from stillframe._core.context import Context
from stillframe._core.transaction import transaction
from stillframe._errors import Conflict, SnapshotCorrupted, StillframeError, StorageError
from stillframe._operations.transfer.agreed_marks import MarksNote, is_live
from stillframe._operations.transfer.catalog_checks import distrusting
from stillframe._operations.transfer.excerpts import Excerpts, read_excerpts
from stillframe._operations.transfer.pack_side import PackSide
from stillframe._operations.transfer.plan import TransferPlan
from stillframe._operations.transfer.repository_side import RepositorySide
from stillframe._operations.transfer.rules import TransferRules
from stillframe._operations.transfer.sides import Side
from stillframe._storage import sync_points
from stillframe._storage.catalog import Catalog, NeedsWholeCatalog
from stillframe._storage.erasures import read_erasures
from stillframe._storage.file_names import stored_name
from stillframe._storage.rows import SnapshotRow, TakingRow
from stillframe._storage.snapshots import snapshot_body
from stillframe._storage.sync_points import SyncPoint

# Every transfer reads these rows again, so a sync point is of little use with more of them.
_MAX_DIFFERING = 1000


def load_sync_point(context: Context, remote: str) -> SyncPoint | None:
    """Return the sync point for a remote. A damaged one is dropped, and stops no backup."""
    try:
        return sync_points.load(context.store, stored_name(remote))
    except SnapshotCorrupted:
        with suppress(StillframeError), transaction(context):
            sync_points.clear(context.store)
        return None


class Comparison:
    """Gives excerpts of the catalogs if there is a sync point, and otherwise the whole ones."""

    def __init__(
        self, here: RepositorySide, there: Side, point: SyncPoint | None, *, pulling: bool
    ) -> None:
        self.marks = MarksNote(here.context, there.name)
        self._here, self._there = here, there
        self._store = here.context.store
        self._point = point
        self._pulling = pulling
        # Read before any row, so that whatever changes a row afterwards has a later line.
        self._rest = sync_points.before_any_row(self._store.audit.newest())
        self._excerpts = self._read_excerpts(point) if point else None

    @property
    def is_whole(self) -> bool:
        return self._excerpts is None

    @property
    def expired_left_out(self) -> int:
        """How many more versions have expired at the receiver alone than the excerpts show."""
        return (self._rest.expired_only_here or 0) if self._pulling else 0

    def catalog(self, side: Side) -> Catalog:
        if self._excerpts is None:
            return side.catalog()
        return self._excerpts.local if side is self._here else self._excerpts.remote

    def current_catalog(self, side: Side) -> Catalog:
        """Read a side's catalog again. Excerpts must be as they were, since they fit each other."""
        if self._point is None:
            return side.catalog()
        excerpts = self._read_excerpts(self._point)
        if excerpts.local != self.catalog(side):
            raise NeedsWholeCatalog
        return excerpts.local

    def require_enough_for(self, plan: TransferPlan, rules: TransferRules) -> None:
        """Raise `NeedsWholeCatalog` if a plan from excerpts may not be the whole truth."""
        # Heads may be related through versions that are left out, and those have no known timeline.
        is_in_doubt = plan.diverged or (rules.timeline is not None and self.expired_left_out)
        if self._point and (is_in_doubt or plan.changes.snapshots.keys() & self._point.purged_here):
            raise NeedsWholeCatalog

    def note_own_commit(self) -> None:
        """Call this last in the receiver's transaction, so that its audit lines are not read."""
        self._rest = self._rest._replace(last_audit_line=self._store.audit.newest())

    def remember(self, origin: Catalog, destination: Catalog) -> None:
        """Note what the two sides agree on now, unless this repository cannot be written."""
        local, remote = (destination, origin) if self._pulling else (origin, destination)
        is_new = self._excerpts is not None and not self._excerpts.old_takings
        marks = self.marks.after(local, remote, is_new=is_new)
        point = self._new_point(local, remote)
        if marks is None and point in (None, self._point):
            return

        with suppress(StorageError, Conflict), transaction(self._here.context):
            # Hashes from before an erasure must not be stored again.
            if dict(read_erasures(self._store)).keys() != local.erasures.keys():
                return
            # Nor may the rows that a gc has purged, since a forget may have followed it.
            if self.marks.was_changed_meanwhile() or self._here.has_had_gc():
                point = None
            if marks is not None:
                self.marks.save(marks)
            if point:
                point = point._replace(marks_seal=self.marks.seal)
                sync_points.save(self._store, stored_name(self._there.name), point)

    def _read_excerpts(self, point: SyncPoint) -> Excerpts:
        if not isinstance(self._there, PackSide):
            raise NeedsWholeCatalog
        pushed = self._there.catalog()
        with distrusting(self._there.name):
            excerpts = read_excerpts(self._store, point, pushed, self.marks, pulling=self._pulling)
        self._rest = excerpts.rest
        return excerpts

    def _new_point(self, local: Catalog, remote: Catalog) -> SyncPoint | None:
        """Return None unless the two have the same history now. An older point then stays."""
        there, rest = self._there, self._rest
        if not isinstance(there, PackSide) or not _have_same_history(local, remote):
            return None

        differing = {
            hash: remote.snapshots.get(hash)
            for hash, takings in local.takings_by_snapshot().items()
            if not _agree(local.snapshots.get(hash), remote.snapshots.get(hash), takings)
        }
        # What was purged must not come back into the repository by way of this note.
        purged_here = {
            hash: row._replace(description=None)
            for hash, row in differing.items()
            if row and hash not in local.snapshots
        }
        differing |= purged_here

        position = None
        # The transfer is made by now, so a remote that cannot be reached only costs the hint.
        with suppress(StorageError, OSError):
            position = there.position() if len(differing) <= _MAX_DIFFERING else None
        if position is None:
            return None

        versions = [hash for hash in local.versions if hash not in local.shared]
        expired_here = sum(local.versions[hash].expired for hash in versions)
        expired_there = sum(remote.versions[hash].expired for hash in versions)
        expired_only_here = rest.expired_only_here
        if expired_only_here is not None:
            expired_only_here += expired_here - expired_there

        old_takings = self._excerpts.old_takings if self._excerpts else ()
        takings = [hash for hash in local.takings if hash not in old_takings]
        return SyncPoint(
            *position,
            last_version=versions[-1] if versions else rest.last_version,
            last_taking=takings[-1] if takings else rest.last_taking,
            last_audit_line=rest.last_audit_line,
            snapshot_count=rest.snapshot_count + len(local.snapshots),
            heads=local.heads,
            deleted_heads=[[*end, time] for end, time in remote.deleted_heads.items()],
            erasures=[list(it) for it in local.erasures.items()],
            marks_seal=self.marks.seal,
            differing=[[hash, row and snapshot_body(row)[0]] for hash, row in differing.items()],
            purged_here=list(purged_here),
            has_expired_there=rest.has_expired_there or expired_there > 0,
            expired_only_here=expired_only_here,
        )


def _have_same_history(local: Catalog, remote: Catalog) -> bool:
    return (
        local.heads == remote.heads
        and local.versions.keys() == remote.versions.keys()
        and local.takings.keys() == remote.takings.keys()
        and local.deleted_heads.keys() == remote.deleted_heads.keys()
        and local.erasures.keys() == remote.erasures.keys()
        and all(local.versions[hash].expired for hash, it in remote.versions.items() if it.expired)
    )


def _agree(here: SnapshotRow | None, there: SnapshotRow | None, takings: list[TakingRow]) -> bool:
    """Return whether a transfer can leave out a snapshot for as long as neither side changes it."""
    if here and is_live(here):
        return here == there and all(tag in here.tags for it in takings for tag in it.tags)
    if is_live(there) or any(row and row.pinned for row in (here, there)):
        return False
    return not (here and there) or (set(here.tags), here.unknown) == (
        set(there.tags),
        there.unknown,
    )
