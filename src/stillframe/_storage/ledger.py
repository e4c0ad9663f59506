"""Noticing catalog rows that are gone without a trace in the catalog itself.

An audit line lists the rows that its transaction added. Takings are never removed, and a snapshot
or a timeline only with a line of its own, so the log says which rows there must be.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.store import Store

_SHORT_HASH_BYTES = 8


class RowIds(NamedTuple):
    """Snapshots and takings by their short hashes, and timelines by name."""

    snapshots: set[bytes]
    takings: set[bytes]
    timelines: set[str]


def short(hash: bytes) -> bytes:
    return hash[:_SHORT_HASH_BYTES]


def entry(
    *,
    snapshots: Iterable[bytes] = (),
    takings: Iterable[bytes] = (),
    timelines: Iterable[str] = (),
    purged: Iterable[bytes] = (),
    deleted_timelines: Iterable[str] = (),
) -> dict[str, list[Any]]:
    """Return an audit line's list of added and purged rows, given their hashes or names."""
    lists: dict[str, list[Any]] = {
        "snapshots": list(map(short, snapshots)),
        "takings": list(map(short, takings)),
        "timelines": list(timelines),
        "purged": list(map(short, purged)),
        "deleted_timelines": list(deleted_timelines),
    }
    return {name: rows for name, rows in lists.items() if rows}


def lost_rows(store: Store) -> RowIds:
    """Return the logged rows that are gone. Hold the write lock, or a purge may look lost."""
    rows = _expected(store)

    def present(sql: str) -> Iterable[bytes]:
        return (short(it) for (it,) in store.database.query(sql) if isinstance(it, bytes))

    rows.snapshots.difference_update(present("SELECT hash FROM snapshots"))
    rows.takings.difference_update(present("SELECT seal FROM takings"))
    rows.timelines.difference_update(store.versions.timelines())
    return rows


def _expected(store: Store) -> RowIds:
    rows = RowIds(set(), set(), set())
    for line in store.audit.checked():
        if isinstance(line, SnapshotCorrupted):
            # The damage is reported. What it hides may have been the purge of any snapshot so far.
            rows.snapshots.clear()
            rows.timelines.difference_update(name for name, _ in store.versions.deleted_heads())
        elif line.rows:
            rows.snapshots.update(line.rows.get("snapshots", ()))
            rows.snapshots.difference_update(line.rows.get("purged", ()))
            rows.takings.update(line.rows.get("takings", ()))
            rows.timelines.difference_update(line.rows.get("deleted_timelines", ()))
            rows.timelines.update(line.rows.get("timelines", ()))
    return rows
