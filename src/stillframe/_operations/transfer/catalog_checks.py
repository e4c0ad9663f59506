"""Checking a catalog that was made elsewhere. Its hashes prove only that it arrived as sent."""

from collections.abc import Iterator
from contextlib import contextmanager

import ormsgpack

from stillframe._core.name_rules import check_name, check_tags, check_text
from stillframe._core.results import snapshot_hash, snapshot_id, snapshot_of, version_of
from stillframe._core.snapshot_writes import Labels
from stillframe._errors import InvalidInput, SnapshotCorrupted, StillframeError
from stillframe._records.roots import State
from stillframe._storage.allowance import Overgrown
from stillframe._storage.blocks import HASH_BYTES
from stillframe._storage.catalog import Catalog
from stillframe._storage.features import BRANCHED_TIMELINES, DELETED_TIMELINES
from stillframe._storage.rows import Holding, SnapshotRow, SourceRow, TakingRow, VersionRow
from stillframe._storage.snapshots import taking_body
from stillframe._storage.version_graph import branched_timelines, stray_tips
from stillframe._storage.versions import version_body
from stillframe._values.times import from_micros

PAST_THE_LIMIT_HINT = "No history was copied. If you trust it, pull with `unlimited=True`."
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


class Unsound(Exception):
    """What the origin sent is malformed. The message says how."""


@contextmanager
def distrusting(origin: str) -> Iterator[None]:
    """Report whatever cannot be understood as damage of the origin."""
    try:
        yield
    except (Unsound, *MALFORMED) as error:
        is_ours = isinstance(error, StillframeError) and not isinstance(error, InvalidInput)
        if is_ours or isinstance(error, Overgrown):
            raise
        raise SnapshotCorrupted(
            f"What {origin} holds is damaged: {str(error).rstrip('.')}. No history was copied.",
            hint="A sound copy can mend it: `repo.push(heal=True)` from there,"
            " or `repo.pull(heal=True)` from here.",
        ) from error


def require_connected(catalog: Catalog) -> None:
    """Check that no version is missing, and that each timeline's versions lead to its head."""
    versions = catalog.versions
    seen = set(catalog.shared)
    new = {hash: it for hash, it in versions.items() if hash not in catalog.shared}
    for version in new.values():
        _require(seen.issuperset(version.parents), f"version {version.hash.hex()} has no parent")
        seen.add(version.hash)
        if version.timeline is not None:
            follows = all(versions[it].time <= version.time for it in version.parents)
            _require(follows, f"timeline {version.timeline} is out of order")

    for (name, hash), time in catalog.deleted_heads.items():
        check_name(name, "timeline's name")
        is_sound = hash in seen and type(time) is int and DELETED_TIMELINES in catalog.features
        _require(is_sound, f"the deleted timeline {name} has lost its head")

    if BRANCHED_TIMELINES not in catalog.features:
        branched = branched_timelines(versions, catalog.shared)
        for name in branched - {name for name, _ in catalog.deleted_heads}:
            raise Unsound(f"timeline {name} is out of order")

    strays = stray_tips(new, catalog.heads, catalog.deleted_heads)
    for name in {*catalog.heads, *strays}:
        head = versions.get(catalog.heads.get(check_name(name, "timeline's name"), b""))
        is_sound = head is not None and not head.expired and name not in strays
        _require(is_sound, f"timeline {name} has lost its head")

    for id, time in catalog.erasures.items():
        _require(isinstance(id, bytes) and type(time) is int, "an erasure is malformed")
        from_micros(time)

    for taking in catalog.takings.values():
        _require(taking.version in seen, f"{snapshot_id(taking.snapshot)} has lost a version")

    taken = catalog.takings_by_snapshot()
    for hash, row in catalog.snapshots.items():
        tags = {tag for taking in taken.get(hash, ()) for tag in taking.tags}
        is_sound = row.version in seen and hash in taken and tags.issuperset(row.tags)
        _require(is_sound, f"{snapshot_id(hash)} has lost its version or a taking")


def require_sound_rows(changes: Catalog) -> None:
    """Check that each row can be stored under its own hash, and shown."""
    for version in changes.versions.values():
        _require(version_body(version)[1] == version.hash, "a version is wrongly encoded")
        _check_holding(version.holding)
        _check_occasion(version)
        _require(check_text(version.message, "message") is not None, "a version has no message")
        _require(isinstance(version.touched, bytes | None), "a version's digest is malformed")
        _require(isinstance(version.reads, bytes | None), "a version's reads are malformed")
        check_text(version.thread, "thread")
        check_text(version.node, "node")
        version_of(version)

    for taking in changes.takings.values():
        _require(taking_body(taking)[1] == taking.hash, "a taking is wrongly encoded")
        _require(_is_hash(taking.snapshot), "a taking names no snapshot")
        _require(taking.previous is None or _is_hash(taking.previous), "a taking is malformed")
        _check_occasion(taking)
        check_tags(taking.tags)

    for row in changes.snapshots.values():
        _check_holding(row.holding)
        Labels(row.name, row.description, row.tags).checked()
        is_sound = snapshot_hash(row.holding, row.name) == row.hash and type(row.created) is int
        _require(is_sound, f"{snapshot_id(row.hash)} contradicts itself")
        check_text(row.author, "author")
        snapshot_of(row)


def require_sound_header(holding: Holding, source: SourceRow | None) -> None:
    """Check that the roots and the source in an archive's header are well formed."""
    _check_holding(holding)
    if source:
        _check_source(source)


def require_plain(value: object) -> None:
    """Check that a value from an archive's header is one that a catalog row can hold."""
    _require(ormsgpack.unpackb(ormsgpack.packb(value)) == value, "a field is malformed")


def require_true_totals(row: SnapshotRow, state: State) -> None:
    counts = {name: tree.records for name, tree in state.items()}
    size_bytes = sum(tree.size_bytes for tree in state.values())
    is_true = (row.counts, row.size_bytes) == (counts, size_bytes)
    _require(is_true, f"{snapshot_id(row.hash)} has wrong totals")


def _check_occasion(row: VersionRow | TakingRow) -> None:
    _require(type(row.time) is int, "a time is malformed")
    from_micros(row.time)
    check_text(row.author, "author")
    if row.timeline is not None:
        check_name(row.timeline, "timeline's name")
    if row.source:
        _check_source(row.source)


def _check_source(source: SourceRow) -> None:
    require_plain(list(source.unknown))
    options = (text for option in source.options for text in option)
    texts = (source.kind, source.format, *source.locations, *source.key, *options)
    is_sound = source.locations and all(isinstance(text, str) for text in texts)
    _require(bool(is_sound) and isinstance(source.masking, str | None), "a source is malformed")


def _check_holding(holding: Holding) -> None:
    is_sound = _is_hash(holding.state) and all(it is None or _is_hash(it) for it in holding)
    _require(is_sound, "a root is malformed")


def _is_hash(value: object) -> bool:
    return isinstance(value, bytes) and len(value) == HASH_BYTES


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise Unsound(problem)
