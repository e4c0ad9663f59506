"""The facts that the catalog keeps. Times are microseconds since 1970, UTC."""

from __future__ import annotations

from typing import Any, NamedTuple


class Holding(NamedTuple):
    """The root blocks of what a version or a snapshot holds."""

    state: bytes
    originals: bytes | None = None
    extras: bytes | None = None


class SourceRow(NamedTuple):
    """Where a state came from, and how it was read.

    `kind` is "file", "files", "folder" or "database". A location is a URL without its password,
    or a path with forward slashes: relative to the repository's project, or else absolute.
    `masking` records the rules that apply to what is read, and the fingerprint of their key.
    """

    kind: str
    locations: tuple[str, ...]
    format: str
    key: tuple[str, ...] = ()
    options: tuple[tuple[str, str], ...] = ()
    records_only: bool = False
    format_was_given: bool = False
    masking: str | None = None

    @property
    def keeps_originals(self) -> bool:
        return not (self.records_only or self.masking)

    def facts(self) -> list[Any]:
        kind, locations, format, key, options, *flags = self if self.masking else self[:-1]
        return [kind, list(locations), format, list(key), [list(it) for it in options], *flags]

    @classmethod
    def load(cls, facts: list[Any] | None) -> SourceRow | None:
        if facts is None:
            return None
        kind, locations, format, key, options, *flags = facts
        pairs = tuple((name, value) for name, value in options)
        return cls(kind, tuple(locations), format, tuple(key), pairs, *flags)


class VersionRow(NamedTuple):
    """A version without a timeline exists only to carry a snapshot (an upload, a safety copy).

    `changes` maps a collection to its added, removed and modified counts against the first parent.
    `touched` holds a digest of each changed key. Either is None where it is not known.
    """

    holding: Holding
    parents: tuple[bytes, ...]
    timeline: str | None
    time: int
    author: str | None
    message: str
    source: SourceRow | None = None
    changes: dict[str, list[int]] | None = None
    touched: bytes | None = None
    hash: bytes = b""
    expired: bool = False


class SnapshotRow(NamedTuple):
    """Only `tags`, `pinned` and `deleted` ever change."""

    hash: bytes
    holding: Holding
    name: str | None
    description: str | None
    tags: tuple[str, ...]
    version: bytes
    parent: bytes | None
    created: int
    author: str | None
    counts: dict[str, int]
    size_bytes: int
    is_safety: bool = False
    pinned: bool = False
    deleted: int | None = None


class TakingRow(NamedTuple):
    """One occasion on which a snapshot was taken. `previous` is the hash of the taking before."""

    snapshot: bytes
    version: bytes
    timeline: str | None
    source: SourceRow | None
    tags: tuple[str, ...]
    time: int
    author: str | None
    previous: bytes | None
    hash: bytes = b""


def facts_of(row: NamedTuple, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """A row as a map of plain values. None is left out, so later formats can add fields."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in zip(row._fields, row, strict=True)
        if value is not None and name not in without
    }
