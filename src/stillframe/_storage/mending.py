"""Replacing damaged catalog rows with sound copies from elsewhere."""

import heapq
from contextlib import suppress
from graphlib import TopologicalSorter
from hashlib import sha256
from typing import Any

from stillframe._errors import SnapshotCorrupted
from stillframe._storage import ledger
from stillframe._storage.catalog import Catalog
from stillframe._storage.features import BRANCHED_TIMELINES, DELETED_TIMELINES
from stillframe._storage.rows import SnapshotRow, TakingRow, VersionRow
from stillframe._storage.sealing import all_rows
from stillframe._storage.snapshots import load_snapshot, taking_body
from stillframe._storage.store import Store
from stillframe._storage.version_graph import ancestors, branched_timelines
from stillframe._storage.versions import load_version


def mend_catalog(store: Store, sound: Catalog) -> int:
    """Return how many rows were mended. What `sound` lacks stays. Call inside a transaction."""
    store.features.add(sound.features)
    mended = _mend_takings(store, sound) + _mend_snapshots(store, sound)
    mended += _drop_misnamed_heads(store, sound)

    lost = ledger.lost_rows(store)
    mended += _return_takings(store, sound, lost) + _return_snapshots(store, sound, lost)
    mended += _mend_versions(store, sound) + _mend_deleted_heads(store, sound)
    return mended + _mend_heads(store, sound) + _mend_tags(store)


def _mend_deleted_heads(store: Store, sound: Catalog) -> int:
    """Put back what says that a timeline was deleted, or that it has several lines."""
    mended = 0
    for (name, head), time in sound.deleted_heads.items():
        try:
            ends = store.notes.get(DELETED_TIMELINES, name) or ()
        except SnapshotCorrupted:
            store.notes.remove(DELETED_TIMELINES, name)
            ends = ()
        if all(it[0] != head for it in ends) and store.versions.get(head):
            store.versions.add_deleted_head(name, head, time)
            mended += 1

    if BRANCHED_TIMELINES in sound.features:
        store.versions.mark_branched(branched_timelines(sound.versions))
    return mended


def _mend_tags(store: Store) -> int:
    """Rebuild the index of tags from the takings and the snapshots, if it is wrong."""
    catalog = store.snapshots
    with suppress(SnapshotCorrupted):
        snapshots = {it.hash: it for it in catalog.all()}
        wanted = {(tag, hash) for hash, row in snapshots.items() for tag in row.tags}
        indexed = store.database.query("SELECT tag, snapshot FROM tags")
        wrong = {tag for tag, _ in wanted.difference(indexed)}.union(catalog.misplaced_tags())
        if wrong:
            takings = list(catalog.all_takings())
            store.database.execute("DELETE FROM tags")
            catalog.add_takings(takings, snapshots)
        return len(wrong)
    return 0


def _mend_takings(store: Store, sound: Catalog) -> int:
    mended = 0
    columns = "snapshot, version, timeline, body, seal"
    for seq, *row in all_rows(store.database, "takings", columns):
        taking: TakingRow | None = _either(sound.takings, row[-1], row[-2])
        if taking is None:
            continue

        right = [taking.snapshot, taking.version, taking.timeline, *taking_body(taking)]
        if row != right:
            sql = f"UPDATE takings SET ({columns}) = (?, ?, ?, ?, ?) WHERE seq = ?"
            mended += store.database.execute(sql, (*right, seq))
    return mended


def _return_takings(store: Store, sound: Catalog, lost: ledger.RowIds) -> int:
    sql = "SELECT hash FROM snapshots EXCEPT SELECT snapshot FROM takings"
    untaken = {hash for (hash,) in store.database.query(sql)}
    takings = returning = [
        it
        for it in sound.takings.values()
        if it.snapshot in untaken or ledger.short(it.hash) in lost.takings
    ]
    if not returning:
        return 0

    # Lineage goes by the order of the rows, so all are stored again if all can be read.
    with suppress(SnapshotCorrupted):
        present = list(store.snapshots.all_takings())
        takings = list(heapq.merge(present, returning, key=lambda taking: taking.time))
        store.database.execute("DELETE FROM takings")
    store.snapshots.add_takings(takings, {})
    return len(returning)


def _return_snapshots(store: Store, sound: Catalog, lost: ledger.RowIds) -> int:
    """Put back lost snapshots, except any whose name another live snapshot now has."""
    returned = 0
    for hash, row in sound.snapshots.items():
        if ledger.short(hash) not in lost.snapshots:
            continue
        if not (row.name and row.deleted is None and store.snapshots.live_named(row.name)):
            tags = dict.fromkeys((*row.tags, *sorted(_indexed_tags(store, hash))))
            store.snapshots.save(row._replace(tags=tuple(tags)))
            returned += 1
    return returned


def _indexed_tags(store: Store, snapshot: bytes) -> set[str]:
    rows = store.database.query("SELECT tag FROM tags WHERE snapshot = ?", (snapshot,))
    return {tag for (tag,) in rows}


def _mend_snapshots(store: Store, sound: Catalog) -> int:
    database = store.database
    intact = {row.hash for row in store.snapshots.checked() if isinstance(row, SnapshotRow)}
    mended = 0
    for seq, hash, body, seal in list(all_rows(database, "snapshots", "hash, body, seal")):
        if hash in intact:
            continue
        try:
            row: SnapshotRow | None = load_snapshot(body, seal)
        except SnapshotCorrupted:
            row = sound.snapshots.get(hash)

        if row:
            tags = _indexed_tags(store, row.hash)
            ordered = [tag for tag in row.tags if tag in tags] + sorted(tags.difference(row.tags))
            mended += database.execute("DELETE FROM snapshots WHERE seq = ?", (seq,))
            store.snapshots.save(row._replace(tags=tuple(ordered)))
    return mended


def _mend_versions(store: Store, sound: Catalog) -> int:
    database = store.database
    present: dict[bytes, VersionRow] = {}
    damaged: list[bytes] = []
    rows = all_rows(database, "versions", "timeline, time, hash, body, expired")
    for seq, timeline, time, hash, body, expired in list(rows):
        try:
            version: VersionRow | None = load_version(hash, body, expired)
        except SnapshotCorrupted:
            version = None
        if version and (timeline, time) == (version.timeline, version.time):
            present[hash] = version
            continue

        if version is None and (copy := _either(sound.versions, hash, body)):
            version = copy._replace(expired=copy.expired and expired is not None)
        if version:
            database.execute("DELETE FROM versions WHERE seq = ?", (seq,))
            present[version.hash] = version
            damaged.append(version.hash)

    places = {hash: place for place, hash in enumerate(present)}
    damaged += {
        parent
        for hash, row in present.items()
        for parent in row.parents
        if places.get(parent, -1) > places[hash] and parent not in damaged
    }

    named = database.query("SELECT head FROM timelines UNION SELECT version FROM takings")
    wanted = [hash for (hash,) in named] + [it for row in present.values() for it in row.parents]
    while wanted:
        hash = wanted.pop()
        if hash not in present and hash in sound.versions:
            present[hash] = sound.versions[hash]
            damaged.append(hash)
            wanted += present[hash].parents

    # Rows are kept parents first, so all that follow a returning version are stored again.
    again: dict[bytes, VersionRow] = {}
    returning = set(damaged)
    for version in _parents_first(present):
        if version.hash in returning or any(parent in again for parent in version.parents):
            again[version.hash] = version
    database.execute_many("DELETE FROM versions WHERE hash = ?", [(hash,) for hash in again])
    store.versions.add_many(again.values())
    return len(damaged)


def _known_heads(store: Store, sound: Catalog) -> dict[str, bytes]:
    sql = "SELECT timeline, hash FROM versions WHERE timeline IS NOT NULL ORDER BY seq"
    rows = store.database.query(sql)
    with suppress(SnapshotCorrupted):
        if deleted := store.versions.deleted_heads():
            versions = {it.hash: it for it in store.versions.all()}
            ended = {(name, it) for name, head in deleted for it in ancestors(versions, [head])}
            rows = [row for row in rows if tuple(row) not in ended]
    return sound.heads | dict(rows)


def _drop_misnamed_heads(store: Store, sound: Catalog) -> int:
    """Remove a timeline's row whose name is damaged, if its head is known by the right name."""
    known, dropped = _known_heads(store, sound), 0
    for name, head, seal in store.database.query("SELECT name, head, seal FROM timelines"):
        with suppress(SnapshotCorrupted):
            if name in known or (isinstance(name, str) and store.versions.head(name)):
                continue
        if head in known.values():
            dropped += store.database.execute("DELETE FROM timelines WHERE seal = ?", (seal,))
    return dropped


def _mend_heads(store: Store, sound: Catalog) -> int:
    mended = 0
    # Only the audit log can tell a lost head from a deleted one, if the name was used again.
    lost = ledger.lost_rows(store).timelines & {name for name, _ in sound.deleted_heads}
    for name, head in _known_heads(store, sound).items():
        try:
            is_sound = bool(store.versions.head(name)) or name not in lost
        except SnapshotCorrupted:
            is_sound = False
        if not is_sound and store.versions.get(head):
            store.database.execute("DELETE FROM timelines WHERE name = ?", (name,))
            store.versions.move_head_if(name, None, head)
            mended += 1
    return mended


def _either(rows: dict[bytes, Any], hash: Any, body: Any) -> Any:
    """Find the sound copy of a damaged row, by whichever of its hash and body is intact."""
    return rows.get(hash) or (rows.get(sha256(body).digest()) if isinstance(body, bytes) else None)


def _parents_first(versions: dict[bytes, VersionRow]) -> list[VersionRow]:
    order = TopologicalSorter({hash: row.parents for hash, row in versions.items()}).static_order()
    return [versions[hash] for hash in order if hash in versions]
