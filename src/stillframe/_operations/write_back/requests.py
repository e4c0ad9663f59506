"""`restore`, `revert` and `export`: deciding what is wanted, and where it goes."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from stillframe._core import recorded_locations, refs
from stillframe._core.context import Context, own_source
from stillframe._core.refs import Ref, ResolvedRef
from stillframe._errors import InvalidInput, SnapshotNotFound
from stillframe._operations.write_back.head_target import move_head
from stillframe._operations.write_back.intent import Destination, Intent, Restore, timeline_flag
from stillframe._operations.write_back.merging import restore_part, revert_changes
from stillframe._operations.write_back.targets import named_target
from stillframe._records.roots import EMPTY
from stillframe._storage.rows import SourceRow

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

_NAME_THE_TARGET = "Name the target with `to=...`."


class Manner(NamedTuple):
    message: str | None = None
    dry_run: bool = False
    lossy: bool = False
    head_only: bool = False
    confirm: Callable[[Restore], bool] | None = None
    allow_masked: bool = False
    safety_file: str | os.PathLike[str] | None = None
    if_head: str | None = None


def restore(
    context: Context,
    ref: Ref,
    to: str | os.PathLike[str] | None,
    only: tuple[str, ...],
    manner: Manner,
) -> Restore:
    origin = _existing(context, ref)
    what = "snapshot" if origin.snapshot else "version"
    message = f"Restored {', '.join(only)} from" if only else "Restored from"
    command = ("restore", origin.label, *(it for scope in only for it in ("--only", scope)))
    intent = _intent("restore", origin, f"{message} {what}: {origin.label}", command, manner)
    if only:
        _require_records(context, origin)
        intent = replace(intent, merge=partial(restore_part, old=origin.holding, only=only))

    if to is not None:
        if manner.head_only:
            raise InvalidInput("A restore cannot both go to a target and move only head.")
        return _write_to(context, intent, named_target(context, origin, to, None, None), "--to")

    timeline, sources = _provenance(context, origin)
    if _is_detached_safety(origin) and not only and not manner.head_only:
        recorded_locations.require_named(context, sources[0], _NAME_THE_TARGET)
        return _write(context, intent, Destination(sources[0]))

    _require_records(context, origin)
    source = own_source(timeline, context.store.versions.head(timeline))
    if source and sources and not only and not manner.head_only:
        if len({it.locations for it in sources}) > 1:
            listing = "; ".join(sorted({", ".join(it.locations) for it in sources}))
            raise InvalidInput(
                f"{origin.label} was taken from several places: {listing}.", hint=_NAME_THE_TARGET
            )
        source = sources[0]
    return _on_timeline(context, intent, timeline, None if manner.head_only else source)


def revert(context: Context, ref: Ref, manner: Manner) -> Restore:
    """Undo one version, or with `A..B` those after A up to B."""
    first, is_range, last = refs.ref_text(ref).partition("..")
    origin = _existing(context, (last or refs.HEAD) if is_range else first)
    version = origin.version
    if version is None or version.timeline is None:
        raise InvalidInput(f"{origin.label} is on no timeline, so it is no change to revert.")

    before, label = EMPTY, origin.label
    if is_range:
        start = _existing(context, first)
        if not start.version or start.version not in context.store.versions.ancestry(version):
            raise InvalidInput(f"{start.label} does not come before {origin.label}.")
        before, label = start.holding, f"{start.label}..{origin.label}"
    elif version.parents:
        parent = context.store.versions.require(version.parents[0])
        if parent.expired:
            raise SnapshotNotFound(
                f"There is a gap in history: the version before {origin.label} has expired,"
                " so its change is not known.",
                hint="Revert a range, A..B, from a version that is still kept.",
            )
        before = parent.holding

    detail = "" if is_range or not version.message else f": {version.message}"
    intent = _intent("revert", origin, f"Reverted {label}{detail}", ("revert", label), manner)
    intent = replace(intent, merge=partial(revert_changes, before=before, after=origin.holding))

    timeline, _ = _provenance(context, origin)
    source = own_source(timeline, context.store.versions.head(timeline))
    return _on_timeline(context, intent, timeline, None if manner.head_only else source)


def export(
    context: Context,
    ref: Ref,
    to: str | os.PathLike[str],
    format: str | None,
    options: Mapping[str, str] | None,
    mask: "Masking | None",
    manner: Manner,
) -> Restore:
    origin = refs.resolve(context, ref)
    source = named_target(context, origin, to, format, options, converts=True)
    command = ("export", origin.label, "--format", source.format)
    intent = _intent("export", origin, f"Exported {origin.label}", command, manner)
    if source.kind == "database":
        context.require("restore")
    if mask is None and not context.is_masked:
        return _write_to(context, intent, source)

    from stillframe._operations.write_back.masked_export import MaskedContent

    content = MaskedContent(context, origin, mask)
    done = _write_to(context, replace(intent, masked=content), source)
    return replace(done, warnings=(*done.warnings, *content.warnings))


def _existing(context: Context, ref: Ref) -> ResolvedRef:
    target = refs.resolve(context, ref)
    if target.version is None:
        raise SnapshotNotFound(f"Timeline {context.timeline} has no version yet.")
    return target


def _intent(
    action: str, origin: ResolvedRef, message: str, command: tuple[str, ...], manner: Manner
) -> Intent:
    return Intent(
        action=action,
        origin=origin,
        message=manner.message or message,
        command=(*command, "--lossy") if manner.lossy else command,
        dry_run=manner.dry_run,
        lossy=manner.lossy,
        confirm=manner.confirm,
        allow_masked=manner.allow_masked,
        safety_file=manner.safety_file,
        if_head=manner.if_head,
    )


def _provenance(context: Context, origin: ResolvedRef) -> tuple[str, list[SourceRow]]:
    """The timeline to restore on, and the places where the origin was taken, newest first."""
    takings = []
    if origin.snapshot:
        rows = context.store.snapshots.takings_of(origin.snapshot.hash)
        takings = [(row.timeline, row.source) for row in rows]
    if origin.version and not any(timeline for timeline, _ in takings):
        takings.append((origin.version.timeline, origin.version.source))

    timeline = context.timeline
    others = sorted({name for name, _ in takings if name})
    if not context.chosen_timeline and others and timeline not in others:
        if len(others) > 1:
            raise InvalidInput(
                f"{origin.label} was taken on the timelines {', '.join(others)}.",
                hint="Choose one with `stillframe.open(timeline=...)`.",
            )
        head = context.store.versions.head(timeline)
        if head is None or head.hash != (origin.version and origin.version.hash):
            timeline = others[0]

    if context.chosen_timeline in others:
        takings = [taking for taking in takings if taking[0] == timeline]
    return timeline, [source for _, source in takings if source]


def _is_detached_safety(origin: ResolvedRef) -> bool:
    """A copy of something that no timeline follows goes back where it was, and moves no head."""
    snapshot, version = origin.snapshot, origin.version
    return bool(snapshot and snapshot.is_safety and version and version.timeline is None)


def _require_records(context: Context, origin: ResolvedRef) -> None:
    originals = context.reader(origin.holding).originals
    if originals and originals.format is None:
        raise InvalidInput(f"{origin.label} is kept as bytes alone.", hint=_NAME_THE_TARGET)


def _on_timeline(
    context: Context, intent: Intent, timeline: str, source: SourceRow | None
) -> Restore:
    if source is None:
        return move_head(context, intent, timeline)

    recorded_locations.require_named(context, source, _NAME_THE_TARGET)
    intent = replace(intent, command=(*intent.command, *timeline_flag(timeline)))
    return _write(context, intent, Destination(source, timeline))


def _write_to(context: Context, intent: Intent, source: SourceRow, *flag: str) -> Restore:
    command = (*intent.command, *flag, *recorded_locations.shown(context, source))
    return _write(context, replace(intent, command=command), Destination(source))


def _write(context: Context, intent: Intent, destination: Destination) -> Restore:
    from stillframe._operations.write_back.masked_target import guarded

    destination = guarded(context, intent, destination)
    if destination.source.kind == "database":
        from stillframe._operations.write_back.live_target import write_database

        return write_database(context, intent, destination)

    from stillframe._operations.write_back.file_target import write_files

    return write_files(context, intent, destination)
