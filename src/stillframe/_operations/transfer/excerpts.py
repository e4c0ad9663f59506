"""Reading just the rows of both catalogs that have changed since a sync point.

An excerpt is a `Catalog` with a side's changes, and the older rows that a plan needs beside them.
All that it leaves out is the same on both sides, so a plan made from two excerpts is the one that
the whole catalogs would give. The older rows come from the repository, for the remote's excerpt
too. Whenever that might be wrong, `NeedsWholeCatalog` is raised.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from stillframe._operations.transfer.agreed_marks import MarksNote
from stillframe._operations.transfer.recent_activity import Activity, activity_after
from stillframe._storage import ledger
from stillframe._storage.catalog import Catalog, NeedsWholeCatalog, read_catalog_from
from stillframe._storage.recent_rows import RecentRows
from stillframe._storage.rows import SnapshotRow, TakingRow
from stillframe._storage.snapshots import load_snapshot_body
from stillframe._storage.store import Store
from stillframe._storage.sync_points import SyncPoint

# An excerpt costs a few queries for each snapshot. Past both of these, whole tables are faster.
_MAX_SNAPSHOTS = 1000
_MAX_SHARE_OF_SNAPSHOTS = 0.2


class Excerpts(NamedTuple):
    """`rest` is the sync point, brought up to date about the rows that the excerpts leave out.

    `old_takings` has the hashes of the excerpts' takings that are from before it.
    """

    local: Catalog
    remote: Catalog
    rest: SyncPoint
    old_takings: Collection[bytes]


def read_excerpts(
    store: Store, point: SyncPoint, pushed: Catalog, marks: MarksNote, *, pulling: bool
) -> Excerpts:
    """Return both sides' excerpts. `pushed` is what the remote has gained since the sync point."""
    if pushed.deleted_heads or pushed.dropped or pushed.erasures:
        raise NeedsWholeCatalog

    activity = _activity(store, point, point.last_audit_line)
    recent = RecentRows(store, point.last_version, point.last_taking)
    new_takings = recent.new_takings()
    # The snapshots for which one side or the other has something to tell.
    named = {it.snapshot for it in (new_takings | pushed.takings).values()}
    named.update(pushed.snapshots, dict(point.differing))

    short_hashes = activity.snapshots.union(map(ledger.short, named))
    if len(short_hashes) > max(_MAX_SNAPSHOTS, point.snapshot_count * _MAX_SHARE_OF_SNAPSHOTS):
        raise NeedsWholeCatalog
    old_takings = recent.old_takings(short_hashes)
    takings = old_takings | new_takings
    taken = dict.fromkeys(it.snapshot for it in takings.values())
    rows = list(filter(None, map(store.snapshots.get, taken)))
    local = read_catalog_from(store, takings, rows, recent.new_versions)
    _require_all_found(activity, rows, local)
    # The point has only a part of the remote's row for these.
    if not local.snapshots.keys().isdisjoint(point.purged_here):
        raise NeedsWholeCatalog

    old = Catalog(takings=old_takings).takings_by_snapshot()
    remote = Catalog(
        heads=point.heads,
        takings=old_takings,
        snapshots=_remote_rows(old, local, named, point, activity, marks),
        deleted_heads={(name, head): time for name, head, time in point.deleted_heads},
        erasures=local.erasures,
    )
    # Checked after the marks were used, since a damaged note loses its seal when it is read.
    if marks.seal != point.marks_seal:
        raise NeedsWholeCatalog

    remote |= pushed
    _require_simple_timelines(point, local, remote)
    _require_no_namesakes(store, local, pushed)
    local, remote = _with_shared_versions(recent, point, local, remote)

    had_row = (it in local.snapshots or ledger.short(it) in activity.purged for it in old)
    rest = _rest(point, activity, old_snapshots=sum(had_row))
    # A row that went without an audit line is damage, which the whole catalog will show.
    if recent.count_snapshots() < rest.snapshot_count + len(local.snapshots):
        raise NeedsWholeCatalog
    # A pull may need an expired version back, and only the whole log says if the remote has it.
    has_expired = any(local.versions[hash].expired for hash in local.shared)
    if pulling and (has_expired or rest.expired_only_here is None):
        raise NeedsWholeCatalog
    # No lock is held, so the rows must be shown to have stayed fit while they were read.
    if _activity(store, point, activity.last_line).purged:
        raise NeedsWholeCatalog
    return Excerpts(local, remote, rest, old_takings.keys())


def _activity(store: Store, point: SyncPoint, after: bytes | None) -> Activity:
    activity = activity_after(store, after)
    # Healing reorders rows, and a version that is back here may be one that the remote lacks.
    if activity.has_healed or (activity.may_have_revived and point.has_expired_there):
        raise NeedsWholeCatalog
    return activity


def _require_all_found(activity: Activity, rows: list[SnapshotRow], local: Catalog) -> None:
    """Snapshots are found through their takings, so damage to those could hide one, or its tags."""
    awaited = activity.snapshots - activity.purged
    has_all_tags = all(row == local.snapshots[row.hash] for row in rows)
    if not has_all_tags or awaited.difference(ledger.short(row.hash) for row in rows):
        raise NeedsWholeCatalog


def _remote_rows(
    old: dict[bytes, list[TakingRow]],
    local: Catalog,
    named: set[bytes],
    point: SyncPoint,
    activity: Activity,
    marks: MarksNote,
) -> dict[bytes, SnapshotRow]:
    """Return the rows that the remote had at the sync point, for snapshots with `old` takings.

    Unless the point lists a row as differing, it was the same as the repository's, and had the tags
    of its takings. Only tags and marks ever change, so today's row can be turned back into it.
    """
    differing, rows = dict(point.differing), {}
    for hash, takings in old.items():
        row = local.snapshots.get(hash)
        if hash in differing:
            if body := differing[hash]:
                rows[hash] = load_snapshot_body(body)
        elif hash in marks.agreed.deleted:
            # Its purge changes nothing at the remote, so no row is needed for that.
            if row or hash in named:
                raise NeedsWholeCatalog
        elif row is None or row.unknown or ledger.short(hash) in activity.purged:
            raise NeedsWholeCatalog
        else:
            old_tags = {tag for taking in takings for tag in taking.tags}
            tags = tuple(tag for tag in row.tags if tag in old_tags)
            rows[hash] = row._replace(tags=tags, pinned=hash in marks.agreed.pinned, deleted=None)
    return rows


def _require_simple_timelines(point: SyncPoint, local: Catalog, remote: Catalog) -> None:
    """Deciding about a timeline that was ever deleted takes all of its history."""
    is_simple = (
        local.erasures.keys() == dict(point.erasures).keys()
        and local.deleted_heads.keys() == remote.deleted_heads.keys()
        and local.heads.keys() >= point.heads.keys()
        and all(local.heads.get(it) == remote.heads.get(it) for it, _ in local.deleted_heads)
    )
    if not is_simple:
        raise NeedsWholeCatalog


def _require_no_namesakes(store: Store, local: Catalog, pushed: Catalog) -> None:
    """A plan looks for clashes of names, so it must see every holder of a name that is offered."""
    for row in pushed.snapshots.values():
        holder = store.snapshots.live_named(row.name) if isinstance(row.name, str) else None
        if holder and holder.hash not in local.snapshots and row.deleted is None:
            raise NeedsWholeCatalog


def _with_shared_versions(
    recent: RecentRows, point: SyncPoint, local: Catalog, remote: Catalog
) -> tuple[Catalog, Catalog]:
    """Add to both excerpts the older versions that either of them refers to."""
    old_heads = set(point.heads.values())
    wanted = old_heads.union(remote.versions)
    for side in (local, remote):
        wanted.update(side.heads.values(), (head for _, head in side.deleted_heads))
        wanted.update(parent for it in side.versions.values() for parent in it.parents)
        wanted.update(it.version for it in side.takings.values())
        wanted.update(it.version for it in side.snapshots.values())

    here = recent.old_versions(wanted - local.versions.keys())
    if not here.keys().isdisjoint(remote.versions):
        raise NeedsWholeCatalog

    # The remote has what is kept here, and what was a head. It is not counted on for more.
    there = here | {it: here[it]._replace(expired=False) for it in old_heads & here.keys()}
    shared = frozenset(here)
    return (
        replace(local, versions=here | local.versions, shared=shared),
        replace(remote, versions=there | remote.versions, shared=shared),
    )


def _rest(point: SyncPoint, activity: Activity, *, old_snapshots: int) -> SyncPoint:
    is_count_stale = activity.may_have_expired or (
        activity.may_have_revived and point.expired_only_here != 0
    )
    return point._replace(
        last_audit_line=activity.last_line,
        snapshot_count=point.snapshot_count - old_snapshots,
        expired_only_here=None if is_count_stale else point.expired_only_here,
    )
