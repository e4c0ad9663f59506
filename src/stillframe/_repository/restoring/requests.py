"""`restore`, `revert` and `export`: deciding what is wanted, and where it goes."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from stillframe._errors import InvalidInput, SnapshotNotFound
from stillframe._records.roots import EMPTY
from stillframe._repository import refs
from stillframe._repository.capturing import places
from stillframe._repository.handle import Handle, own_source
from stillframe._repository.refs import Ref, Target
from stillframe._repository.restoring.heads import move_head
from stillframe._repository.restoring.intent import Destination, Intent, Restore, timeline_flag
from stillframe._repository.restoring.merging import restore_part, revert_changes
from stillframe._repository.restoring.targets import named_target
from stillframe._storage.rows import Source

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

_NAME_THE_TARGET = "Name the target with --to."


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
    handle: Handle,
    ref: Ref,
    to: str | os.PathLike[str] | None,
    only: tuple[str, ...],
    manner: Manner,
) -> Restore:
    origin = _existing(handle, ref)
    what = "snapshot" if origin.snapshot else "version"
    message = f"Restored {', '.join(only)} from" if only else "Restored from"
    command = ("restore", origin.label, *(it for scope in only for it in ("--only", scope)))
    intent = _intent("restore", origin, f"{message} {what}: {origin.label}", command, manner)
    if only:
        _require_records(handle, origin)
        intent = replace(intent, merge=partial(restore_part, old=origin.holding, only=only))

    if to is not None:
        if manner.head_only:
            raise InvalidInput("A restore cannot both go to a target and move only head.")
        return _write_to(handle, intent, named_target(handle, origin, to, None, None), "--to")

    timeline, sources = _provenance(handle, origin)
    if _is_detached_safety(origin) and not only and not manner.head_only:
        places.require_named(handle, sources[0], _NAME_THE_TARGET)
        return _write(handle, intent, Destination(sources[0]))

    _require_records(handle, origin)
    source = own_source(timeline, handle.store.versions.head(timeline))
    if source and sources and not only and not manner.head_only:
        if len({it.locations for it in sources}) > 1:
            listing = "; ".join(sorted({", ".join(it.locations) for it in sources}))
            raise InvalidInput(
                f"{origin.label} was taken from several places: {listing}.", hint=_NAME_THE_TARGET
            )
        source = sources[0]
    return _on_timeline(handle, intent, timeline, None if manner.head_only else source)


def revert(handle: Handle, ref: Ref, manner: Manner) -> Restore:
    """Undo one version, or with `A..B` those after A up to B."""
    first, is_range, last = refs.ref_text(ref).partition("..")
    origin = _existing(handle, (last or refs.HEAD) if is_range else first)
    version = origin.version
    if version is None or version.timeline is None:
        raise InvalidInput(f"{origin.label} is on no timeline, so it is no change to revert.")

    before, label = EMPTY, origin.label
    if is_range:
        start = _existing(handle, first)
        if not start.version or start.version not in handle.store.versions.ancestry(version):
            raise InvalidInput(f"{start.label} does not come before {origin.label}.")
        before, label = start.holding, f"{start.label}..{origin.label}"
    elif version.parents:
        parent = handle.store.versions.require(version.parents[0])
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

    timeline, _ = _provenance(handle, origin)
    source = own_source(timeline, handle.store.versions.head(timeline))
    return _on_timeline(handle, intent, timeline, None if manner.head_only else source)


def export(
    handle: Handle,
    ref: Ref,
    to: str | os.PathLike[str],
    format: str | None,
    options: Mapping[str, str] | None,
    mask: "Masking | None",
    manner: Manner,
) -> Restore:
    origin = refs.resolve(handle, ref)
    source = named_target(handle, origin, to, format, options, converts=True)
    command = ("export", origin.label, "--format", source.format)
    intent = _intent("export", origin, f"Exported {origin.label}", command, manner)
    if source.kind == "database":
        handle.require("restore")
    if mask is None and not handle.is_masked:
        return _write_to(handle, intent, source)

    from stillframe._repository.masking.exporting import MaskedContent

    content = MaskedContent(handle, origin, mask)
    done = _write_to(handle, replace(intent, masked=content), source)
    return replace(done, warnings=(*done.warnings, *content.warnings))


def _existing(handle: Handle, ref: Ref) -> Target:
    target = refs.resolve(handle, ref)
    if target.version is None:
        raise SnapshotNotFound(f"Timeline {handle.timeline} has no version yet.")
    return target


def _intent(
    action: str, origin: Target, message: str, command: tuple[str, ...], manner: Manner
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


def _provenance(handle: Handle, origin: Target) -> tuple[str, list[Source]]:
    """The timeline to restore on, and the places where the origin was taken, newest first."""
    takings = []
    if origin.snapshot:
        rows = handle.store.snapshots.takings_of(origin.snapshot.hash)
        takings = [(row.timeline, row.source) for row in rows]
    if origin.version and not any(timeline for timeline, _ in takings):
        takings.append((origin.version.timeline, origin.version.source))

    timeline = handle.timeline
    others = sorted({name for name, _ in takings if name})
    if not handle.chosen_timeline and others and timeline not in others:
        if len(others) > 1:
            raise InvalidInput(
                f"{origin.label} was taken on the timelines {', '.join(others)}.",
                hint="Choose one with --timeline.",
            )
        head = handle.store.versions.head(timeline)
        if head is None or head.hash != (origin.version and origin.version.hash):
            timeline = others[0]

    if handle.chosen_timeline in others:
        takings = [taking for taking in takings if taking[0] == timeline]
    return timeline, [source for _, source in takings if source]


def _is_detached_safety(origin: Target) -> bool:
    """A copy of something that no timeline follows goes back where it was, and moves no head."""
    snapshot, version = origin.snapshot, origin.version
    return bool(snapshot and snapshot.is_safety and version and version.timeline is None)


def _require_records(handle: Handle, origin: Target) -> None:
    originals = handle.reader(origin.holding).originals
    if originals and originals.format is None:
        raise InvalidInput(f"{origin.label} is kept as bytes alone.", hint=_NAME_THE_TARGET)


def _on_timeline(handle: Handle, intent: Intent, timeline: str, source: Source | None) -> Restore:
    if source is None:
        return move_head(handle, intent, timeline)

    places.require_named(handle, source, _NAME_THE_TARGET)
    intent = replace(intent, command=(*intent.command, *timeline_flag(timeline)))
    return _write(handle, intent, Destination(source, timeline))


def _write_to(handle: Handle, intent: Intent, source: Source, *flag: str) -> Restore:
    command = (*intent.command, *flag, *places.shown(handle, source))
    return _write(handle, replace(intent, command=command), Destination(source))


def _write(handle: Handle, intent: Intent, destination: Destination) -> Restore:
    from stillframe._repository.masking.overwriting import guarded

    destination = guarded(handle, intent, destination)
    if destination.source.kind == "database":
        from stillframe._repository.restoring.databases import write_database

        return write_database(handle, intent, destination)

    from stillframe._repository.restoring.files import write_files

    return write_files(handle, intent, destination)
