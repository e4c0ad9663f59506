"""The facts that the catalog keeps. Times are microseconds since 1970, UTC.

A row's `unknown` holds the fields that a newer release wrote and this one does not know. They are
written back with the row, so that its hash stays the same wherever it is copied.
"""

from __future__ import annotations

from typing import Any, NamedTuple

FINGERPRINT_BYTES = 8
# The length of each digest in a version's `touched`.
DIGEST_BYTES = 4


class Holding(NamedTuple):
    """The root blocks of what a version or a snapshot holds."""

    state: bytes
    originals: bytes | None = None
    extras: bytes | None = None


class SourceRow(NamedTuple):
    """Where a state came from, and how it was read.

    `kind` is "file", "files", "folder" or "database". The last is a live source, on a server or on
    disk. A location is a URL without its password, or a path with forward slashes: relative to
    the repository's project, or else absolute. `masking` records the rules that apply to what is
    read, and the fingerprint of their key.
    """

    kind: str
    locations: tuple[str, ...]
    format: str
    key: tuple[str, ...] = ()
    options: tuple[tuple[str, str], ...] = ()
    records_only: bool = False
    format_was_given: bool = False
    masking: str | None = None
    unknown: tuple[Any, ...] = ()

    @property
    def keeps_originals(self) -> bool:
        return not (self.records_only or self.masking)

    @property
    def capture_message(self) -> str:
        """The message of a capture that was given no description."""
        return f"Captured {', '.join(self.locations)}"

    def flattened(self) -> list[Any]:
        """Return the source as a version or a taking holds it."""
        return [*self[:-1], *self.unknown]

    def facts(self) -> list[Any]:
        """Return the source as an archive or a note holds it."""
        fields = self.flattened()
        kind, locations, format, key, options, *flags = (
            fields if self.masking or self.unknown else fields[:-1]
        )
        return [kind, list(locations), format, list(key), [list(it) for it in options], *flags]

    @classmethod
    def load(cls, facts: list[Any] | None) -> SourceRow | None:
        if facts is None:
            return None
        known = len(cls._fields) - 1
        kind, locations, format, key, options, *flags = facts[:known]
        pairs = tuple((name, value) for name, value in options)
        row = cls(kind, tuple(locations), format, tuple(key), pairs, *flags)
        return row._replace(unknown=tuple(facts[known:])) if facts[known:] else row


class VersionRow(NamedTuple):
    """A version without a timeline exists only to carry a snapshot (an upload, a safety copy).

    `changes` maps a collection to its added, removed and modified counts against the first parent.
    `touched` holds a digest of each changed key. Either is None where it is not known.

    `thread` and `node` say which conversation and which step of an agent wrote the version. `reads`
    holds the fingerprints of the atoms that the thread had read, less those recorded before.

    `rewritten` names the facts that erasures have changed, other than the parents.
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
    unknown: dict[str, Any] | None = None
    thread: str | None = None
    node: str | None = None
    reads: bytes | None = None
    rewritten: list[str] | None = None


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
    unknown: dict[str, Any] | None = None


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
    unknown: dict[str, Any] | None = None


def split_reads(reads: bytes | None) -> list[bytes]:
    """Return the fingerprints that are joined in `reads`."""
    reads = reads or b""
    return [reads[at : at + FINGERPRINT_BYTES] for at in range(0, len(reads), FINGERPRINT_BYTES)]


def facts_of(row: NamedTuple, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    """Return a row as a map of plain values. None is left out, so that fields can be added."""
    facts: dict[str, Any] = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in zip(row._fields, row, strict=True)
        if value is not None and name not in without
    }
    if source := getattr(row, "source", None):
        facts["source"] = source.flattened()
    unknown: dict[str, Any] | None = facts.pop("unknown", None)
    return unknown | facts if unknown else facts


def unknown_fields(facts: dict[str, Any], known: frozenset[str]) -> dict[str, Any] | None:
    if known.issuperset(facts):
        return None
    return {name: value for name, value in facts.items() if name not in known}
