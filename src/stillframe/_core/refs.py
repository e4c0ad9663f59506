"""Resolving a REF, such as `head~2`, a name or an id, to a version or a snapshot."""

import re
from itertools import islice
from typing import NamedTuple

from stillframe._core.context import Context
from stillframe._core.name_rules import is_plain
from stillframe._core.results import (
    SNAPSHOT_ID_PREFIX,
    Snapshot,
    Version,
    short_version_id,
    snapshot_id,
    snapshot_label,
)
from stillframe._errors import AmbiguousRef, InvalidInput, SnapshotNotFound, verbatim
from stillframe._records.roots import EMPTY
from stillframe._storage.rows import Holding, SnapshotRow, VersionRow
from stillframe._values import times

Ref = str | Snapshot | Version

HEAD = "head"
TIMELINE_PREFIX = "timeline:"

_STEPS_BACK = re.compile(r"(.+)~([0-9]{0,12})", re.DOTALL)
_ID_PREFIX = re.compile(rf"({SNAPSHOT_ID_PREFIX})?([0-9a-f]{{4,64}})")
_FULL_VERSION_ID = re.compile("[0-9a-f]{64}")
_MAX_CANDIDATES = 10
_MAX_SUGGESTED_FROM = 100
_MIN_LIKENESS_PERCENT = 80


class ResolvedRef(NamedTuple):
    """The version that a REF names, and its snapshot if it names one.

    `version` is None only for the head of an empty timeline.
    """

    version: VersionRow | None
    snapshot: SnapshotRow | None = None

    @property
    def holding(self) -> Holding:
        row = self.snapshot or self.version
        return row.holding if row else EMPTY

    @property
    def time(self) -> int | None:
        if self.snapshot:
            return self.snapshot.created
        return self.version.time if self.version else None

    @property
    def label(self) -> str:
        if self.snapshot:
            return snapshot_label(self.snapshot)
        return short_version_id(self.version.hash) if self.version else HEAD


def ref_text(ref: Ref) -> str:
    if isinstance(ref, Snapshot | Version):
        return ref.id
    if not isinstance(ref, str):
        raise InvalidInput(f"A REF is text, a Snapshot or a Version, not {ref!r}.")
    return ref


def head_of(context: Context) -> VersionRow | None:
    """Return the current timeline's head, or None if the timeline is new.

    If no timeline was chosen and `main` is missing among several others, this raises an error.
    """
    versions = context.store.versions
    head = versions.head(context.timeline)
    if head is None and not context.chosen_timeline and (names := versions.timelines()):
        raise InvalidInput(
            f"There are several timelines, and none is {context.timeline}: {', '.join(names)}.",
            hint="Choose one with `stillframe.open(timeline=...)`.",
        )
    return head


def resolve(context: Context, ref: Ref) -> ResolvedRef:
    """Return what a REF names. Raise `SnapshotNotFound` if its content has expired."""
    target = locate(context, ref)
    if target.version and target.version.expired and not target.snapshot:
        raise SnapshotNotFound(f"Version {target.label} has expired, and its content is gone.")
    return target


def locate(context: Context, ref: Ref) -> ResolvedRef:
    """Return what a REF names, even if that is an expired version."""
    text, steps = ref_text(ref), None
    while match := _STEPS_BACK.fullmatch(text):
        text, steps = match[1], (steps or 0) + int(match[2] or 1)

    target = _locate_plain(context, text)
    if steps is None:
        return target

    line = context.store.versions.ancestry(target.version) if target.version else iter(())
    version = next(islice(line, steps, None), None)
    if version is None:
        raise SnapshotNotFound(f"History does not reach back to {text}~{steps}.")
    return ResolvedRef(version)


def find_snapshot(context: Context, ref: Ref, *, deleted: bool = False) -> SnapshotRow | None:
    """Return the snapshot with this id, name or tag. `deleted` searches the deleted ones."""
    text = ref_text(ref)
    if not is_plain(text):
        return None

    catalog = context.store.snapshots
    found = catalog.deleted_named(text) if deleted else catalog.labelled(text)
    found = found or [it for it in _by_id(context, text) if (it.deleted is not None) == deleted]
    return _only(text, [ResolvedRef(None, it) for it in found]).snapshot if found else None


def require_snapshot(context: Context, ref: Ref) -> SnapshotRow:
    snapshot = find_snapshot(context, ref)
    if snapshot is None:
        raise _not_found(context, ref_text(ref), "snapshot")
    return snapshot


def _locate_plain(context: Context, text: str) -> ResolvedRef:
    versions = context.store.versions
    if text.lower() == HEAD:
        return ResolvedRef(head_of(context))
    if text.startswith("@"):
        return ResolvedRef(_at_time(context, text[1:]))
    if _FULL_VERSION_ID.fullmatch(text) and (version := versions.get(bytes.fromhex(text))):
        return ResolvedRef(version)

    # A name or a tag wins over an id that merely starts with the same characters.
    snapshots = context.store.snapshots.labelled(text) if is_plain(text) else []
    found = []
    if not snapshots:
        if head := _timeline_head(context, text):
            return ResolvedRef(head)
        snapshots = [it for it in _by_id(context, text) if it.deleted is None]
        if (match := _ID_PREFIX.fullmatch(text)) and not match[1]:
            found = [ResolvedRef(it) for it in versions.with_prefix(text, _MAX_CANDIDATES)]
    found += [ResolvedRef(versions.require(it.version), it) for it in snapshots]

    if not found:
        raise _not_found(context, text, "snapshot or version")
    return _only(text, found)


def _timeline_head(context: Context, text: str) -> VersionRow | None:
    """Return the head of the timeline that a REF names. A deleted snapshot keeps its name."""
    if not is_plain(text) or context.store.snapshots.deleted_named(text):
        return None
    versions = context.store.versions
    name = text.removeprefix(TIMELINE_PREFIX)
    return versions.head(name) or (versions.head(text) if name != text else None)


def _at_time(context: Context, text: str) -> VersionRow:
    time = times.parse_time(text, context.clock())
    head = context.store.versions.head(context.timeline)
    version = context.store.versions.at_time(head, times.to_micros(time)) if head else None
    if version is None:
        raise SnapshotNotFound(
            f"Timeline {context.timeline} has no version at or before {times.format_time(time)}."
        )
    return version


def _by_id(context: Context, text: str) -> list[SnapshotRow]:
    match = _ID_PREFIX.fullmatch(text)
    return context.store.snapshots.with_prefix(match[2], _MAX_CANDIDATES) if match else []


def _only(text: str, found: list[ResolvedRef]) -> ResolvedRef:
    if len(found) == 1:
        return found[0]

    candidates = [snapshot_id(it.snapshot.hash) if it.snapshot else it.label for it in found]
    raise AmbiguousRef(f"{text!r} could mean: {', '.join(candidates)}.", candidates=candidates)


def _not_found(context: Context, text: str, what: str) -> SnapshotNotFound:
    is_deleted = is_plain(text) and (
        context.store.snapshots.deleted_named(text) or _by_id(context, text)
    )
    if is_deleted:
        return SnapshotNotFound(
            f"Snapshot {text} was deleted.", hint="`repo.snapshots.undelete()` brings it back."
        )

    name = text.removeprefix(TIMELINE_PREFIX)
    versions = context.store.versions
    if any(it == name for it, _ in versions.deleted_heads()) and not versions.head(name):
        return SnapshotNotFound(
            f"Timeline {name} was deleted.", hint="`repo.timelines.undelete()` brings it back."
        )

    hint = "`repo.snapshots.list()` and `repo.log()` show them."
    if close := _closest_label(context, text):
        hint = verbatim(f"Did you mean {close!r}?")
    return SnapshotNotFound(f"There is no {what} {text!r}.", hint=hint)


def _closest_label(context: Context, text: str) -> str | None:
    from rapidfuzz import fuzz, process

    if not context.policy.snapshots_enabled:
        return None
    newest, _ = context.store.snapshots.page(
        name_part=None,
        tag=None,
        version=None,
        deleted=False,
        sort="created",
        ascending=False,
        skip=0,
        take=_MAX_SUGGESTED_FROM,
    )
    labels = [it for row in newest for it in (row.name, *row.tags) if it]
    close = process.extractOne(
        text, labels, scorer=fuzz.ratio, processor=str.casefold, score_cutoff=_MIN_LIKENESS_PERCENT
    )
    return close[0] if close else None
