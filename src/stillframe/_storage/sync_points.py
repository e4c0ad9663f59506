"""What a repository remembers of the last moment at which it had the same history as a remote.

A sync point is a hint. It is checked against both sides before each use, and losing it costs one
transfer that reads both catalogs whole.
"""

from typing import Any, NamedTuple

from stillframe._storage.store import Store

TOPIC = "sync points"
# Raised whenever the fields change their meaning, so that other releases ignore the note.
_LAYOUT = 2


class SyncPoint(NamedTuple):
    """Both sides had the same versions, takings, heads, deleted heads and erasures."""

    # Where the remote stood: its log's `Link`s and its `PackInventory`, as plain lists.
    chain: list[list[Any]]
    packs: list[Any]
    # Where the repository stood: the hashes of its newest rows, and how many snapshots it had.
    last_version: bytes | None
    last_taking: bytes | None
    last_audit_line: bytes | None
    snapshot_count: int
    # What both had, and the seal of the note that lists their pinned and deleted snapshots.
    heads: dict[str, bytes]
    deleted_heads: list[list[Any]]
    erasures: list[list[Any]]
    marks_seal: bytes | None
    # The hash and the remote's body of each snapshot in which the two differed. None is no row.
    differing: list[list[Any]]
    # Those of them that the repository had purged. Their bodies lack the description.
    purged_here: list[bytes]
    # Whether any version had expired at the remote, and how many only here, if that is known.
    has_expired_there: bool
    expired_only_here: int | None


def before_any_row(last_audit_line: bytes | None) -> SyncPoint:
    """Return the point at which both sides are empty, which whole catalogs start from."""
    return SyncPoint([], [], None, None, last_audit_line, 0, {}, [], [], None, [], [], False, 0)


def load(store: Store, remote: str) -> SyncPoint | None:
    """Raise `SnapshotCorrupted` if the note is damaged."""
    layout, *fields = store.notes.get(TOPIC, remote) or [None]
    return SyncPoint(*fields) if layout == _LAYOUT else None


def save(store: Store, remote: str, point: SyncPoint) -> None:
    """Call this inside a transaction."""
    store.notes.set(TOPIC, remote, [_LAYOUT, *point])


def clear(store: Store) -> None:
    """Remove every sync point, damaged or not. Call this inside a transaction."""
    store.database.execute("DELETE FROM notes WHERE topic = ?", (TOPIC,))
