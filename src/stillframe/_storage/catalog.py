"""A whole catalog, or the changes to one, in memory: the form in which history travels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from stillframe._storage.erasures import ErasureRow, add_erasures, read_erasures
from stillframe._storage.features import BRANCHED_TIMELINES
from stillframe._storage.rows import SnapshotRow, TakingRow, VersionRow
from stillframe._storage.store import Store
from stillframe._storage.version_graph import branched_timelines, stray_tips


class NeedsWholeCatalog(Exception):
    """An excerpt is not enough, or what it would rest on has changed. Nothing is wrong."""


@dataclass(frozen=True)
class Catalog:
    """Versions and takings are oldest first. A taking whose snapshot has no row was purged.

    `deleted_heads` says when a timeline was deleted, by its name and its head then. In changes,
    `dropped` names the timelines that lose their head. `erasures` has the time of each erasure that
    the history has been through, by its id.

    An excerpt of a catalog has `shared` versions. They come first, both sides of a transfer are
    known to have them, and their parents may be left out.
    """

    versions: dict[bytes, VersionRow] = field(default_factory=dict)
    heads: dict[str, bytes] = field(default_factory=dict)
    takings: dict[bytes, TakingRow] = field(default_factory=dict)
    snapshots: dict[bytes, SnapshotRow] = field(default_factory=dict)
    features: set[str] = field(default_factory=set)
    deleted_heads: dict[tuple[str, bytes], int] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set, compare=False)
    erasures: dict[bytes, int] = field(default_factory=dict)
    shared: frozenset[bytes] = frozenset()

    def __bool__(self) -> bool:
        rows = (self.versions, self.heads, self.takings, self.snapshots)
        return any((*rows, self.features, self.deleted_heads, self.dropped, self.erasures))

    def __or__(self, changes: Catalog) -> Catalog:
        kept = {name: head for name, head in self.heads.items() if name not in changes.dropped}
        return Catalog(
            self.versions | changes.versions,
            kept | changes.heads,
            self.takings | changes.takings,
            self.snapshots | changes.snapshots,
            self.features | changes.features,
            self.deleted_heads | changes.deleted_heads,
            self.dropped | changes.dropped,
            self.erasures | changes.erasures,
            self.shared,
        )

    def takings_by_snapshot(self) -> dict[bytes, list[TakingRow]]:
        grouped = defaultdict(list)
        for taking in self.takings.values():
            grouped[taking.snapshot].append(taking)
        return dict(grouped)


def read_catalog(store: Store) -> Catalog:
    """Read a consistent catalog without a lock, by reading rows before those they refer to."""
    takings = {taking.hash: taking for taking in store.snapshots.all_takings()}
    return read_catalog_from(
        store, takings, store.snapshots.all(), lambda: {it.hash: it for it in store.versions.all()}
    )


def read_catalog_from(
    store: Store,
    takings: dict[bytes, TakingRow],
    snapshots: Iterable[SnapshotRow],
    read_versions: Callable[[], dict[bytes, VersionRow]],
) -> Catalog:
    """Go on from takings that were just read. `snapshots` must be read as they are iterated."""
    snapshots = list(snapshots)
    heads = {name: store.versions.head(name) for name in store.versions.timelines()}
    deleted_heads = store.versions.deleted_heads()
    versions = read_versions()

    catalog = Catalog(versions, {name: head.hash for name, head in heads.items() if head}, takings)
    catalog.features.update(store.features.to_pass_on())
    catalog.deleted_heads.update(deleted_heads)
    catalog.erasures.update(read_erasures(store))
    # A timeline that grew meanwhile ends at its newest version.
    catalog.heads.update(stray_tips(versions, catalog.heads, deleted_heads))

    # What was taken or tagged after the takings were read is left for the next time.
    taken = catalog.takings_by_snapshot()
    for row in snapshots:
        if row.hash not in taken:
            store.snapshots.takings_of(row.hash)  # Raises if they are lost rather than new.
            continue
        tags = {tag for taking in taken[row.hash] for tag in taking.tags}
        catalog.snapshots[row.hash] = row._replace(tags=tuple(filter(tags.__contains__, row.tags)))
    return catalog


def write_changes(store: Store, before: Catalog, changes: Catalog) -> None:
    """Store changes to a catalog. Call inside the transaction in which `before` was read."""
    store.features.add(changes.features)
    if changes.erasures:
        add_erasures(store, map(ErasureRow._make, changes.erasures.items()))
    store.versions.add_many(
        it for it in changes.versions.values() if it.hash not in before.versions
    )
    for hash in changes.versions.keys() & before.versions.keys():
        store.versions.set_expired(hash, changes.versions[hash].expired)
    if changes.versions and BRANCHED_TIMELINES in before.features | changes.features:
        versions = before.versions | changes.versions
        store.versions.mark_branched(branched_timelines(versions, before.shared))

    for (name, head), time in changes.deleted_heads.items():
        store.versions.add_deleted_head(name, head, time)
    for name in changes.dropped:
        head = before.heads[name]
        store.versions.delete_timeline(name, head, changes.deleted_heads[name, head])
    for name, head in changes.heads.items():
        expected = None if name in changes.dropped else before.heads.get(name)
        store.versions.move_head_if(name, expected, head)

    # Deletions come first, since they may free a name.
    rows = sorted(changes.snapshots.values(), key=lambda row: row.deleted is None)
    store.snapshots.save_many(rows)

    # A purge drops tags from the index. When they return, their old takings must be indexed again.
    retagged = {
        hash
        for hash, row in changes.snapshots.items()
        if hash not in before.snapshots or row.tags != before.snapshots[hash].tags
    }
    takings = [it for it in before.takings.values() if it.snapshot in retagged]
    takings += changes.takings.values()
    store.snapshots.add_takings(takings, before.snapshots | changes.snapshots)
