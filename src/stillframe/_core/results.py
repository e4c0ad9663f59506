"""The public `Version` and `Snapshot` types, and how they are made from stored rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from types import MappingProxyType

from stillframe._records.record import STANDARD_COLLECTIONS
from stillframe._storage import rows
from stillframe._storage.sealing import seal
from stillframe._values.times import from_micros

SNAPSHOT_ID_PREFIX = "snap_"
_SHORT_HASH_BYTES = 8


@dataclass(frozen=True, slots=True)
class Source:
    """Where a version was captured from, and how it was read."""

    locations: tuple[str, ...]
    format: str
    key: tuple[str, ...]
    options: Mapping[str, str] = field(hash=False)
    records_only: bool


@dataclass(frozen=True, slots=True)
class ChangeCounts:
    """The numbers of changed records. In a `Version`, `unchanged` is None."""

    added: int = 0
    removed: int = 0
    modified: int = 0
    unchanged: int | None = None

    def __str__(self) -> str:
        changes = f"+{self.added} -{self.removed} ~{self.modified}"
        return changes if self.unchanged is None else f"{changes} ={self.unchanged}"


@dataclass(frozen=True, slots=True)
class Version:
    """One entry of history. `changes` is None where there were too many to count at the time.

    `thread` and `node` say which conversation and which step of an agent wrote it, if one did.
    """

    id: str
    state: str
    parents: tuple[str, ...]
    timeline: str | None
    time: datetime
    author: str | None
    message: str
    source: Source | None
    changes: Mapping[str, ChangeCounts] | None = field(hash=False)
    expired: bool
    thread: str | None = None
    node: str | None = None


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A bookmark on a version. `existed` is true if creating it found that it was there already."""

    id: str
    name: str | None
    description: str | None
    tags: tuple[str, ...]
    version: str
    state: str
    parent: str | None
    created_at: datetime
    created_by: str | None
    counts: Mapping[str, int] = field(hash=False)
    size_bytes: int
    checksum: str
    pinned: bool
    deleted_at: datetime | None
    existed: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class SnapshotPage:
    snapshots: tuple[Snapshot, ...]
    total: int
    has_more: bool


def snapshot_hash(holding: rows.Holding, name: str | None) -> bytes:
    return seal("I", [holding.state, holding.originals, name])[1]


def checksum(holding: rows.Holding) -> str:
    return sha256(holding.state + (holding.originals or b"")).hexdigest()


def snapshot_id(hash: bytes) -> str:
    return SNAPSHOT_ID_PREFIX + hash[:_SHORT_HASH_BYTES].hex()


def short_version_id(hash: bytes) -> str:
    return hash[:_SHORT_HASH_BYTES].hex()


def snapshot_label(row: rows.SnapshotRow) -> str:
    return row.name or snapshot_id(row.hash)


def snapshot_of(row: rows.SnapshotRow, *, existed: bool = False) -> Snapshot:
    return Snapshot(
        id=snapshot_id(row.hash),
        name=row.name,
        description=row.description,
        tags=row.tags,
        version=row.version.hex(),
        state=row.holding.state.hex(),
        parent=snapshot_id(row.parent) if row.parent else None,
        created_at=from_micros(row.created),
        created_by=row.author,
        counts=MappingProxyType(dict.fromkeys(STANDARD_COLLECTIONS, 0) | row.counts),
        size_bytes=row.size_bytes,
        checksum=checksum(row.holding),
        pinned=row.pinned,
        deleted_at=None if row.deleted is None else from_micros(row.deleted),
        existed=existed,
    )


def version_of(row: rows.VersionRow) -> Version:
    changes = None
    if row.changes is not None:
        changes = {name: ChangeCounts(*counts) for name, counts in row.changes.items()}

    return Version(
        id=row.hash.hex(),
        state=row.holding.state.hex(),
        parents=tuple(map(bytes.hex, row.parents)),
        timeline=row.timeline,
        time=from_micros(row.time),
        author=row.author,
        message=row.message,
        source=source_of(row.source) if row.source else None,
        changes=None if changes is None else MappingProxyType(changes),
        expired=row.expired,
        thread=row.thread,
        node=row.node,
    )


def source_of(row: rows.SourceRow) -> Source:
    options = MappingProxyType(dict(row.options))
    return Source(row.locations, row.format, row.key, options, row.records_only)
