"""`capture`: reading a source, and committing it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from stillframe._core import recorded_locations, refs, restore_journal, stale_sources
from stillframe._core.check_results import Check
from stillframe._core.context import Context
from stillframe._core.failed_checks import last_good
from stillframe._core.results import Snapshot, Version, short_version_id
from stillframe._core.snapshot_writes import Labels
from stillframe._core.staged_work import Staged
from stillframe._core.transaction import Overtaken, require_kind
from stillframe._errors import with_hint
from stillframe._masking import incoming
from stillframe._operations.capture import live_sources, members, parallel, permissions
from stillframe._operations.capture.head_commit import TimelinePosition, commit_reading, is_head
from stillframe._operations.capture.source_choice import (
    Location,
    ReadOptions,
    choose_source,
)
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._operations.explain.version_counts import counted_version
from stillframe._records.file_records import FILES
from stillframe._sources import registry
from stillframe._sources.stored_hints import as_shown
from stillframe._storage.rows import Holding, SourceRow

_ATTEMPTS = 5


@dataclass(frozen=True, slots=True)
class Capture:
    """The result of a capture.

    `version` is None if nothing had changed. `keyed_by` says what identifies the entities.
    `check` is None unless rules were given.
    """

    snapshot: Snapshot
    version: Version | None
    keyed_by: str
    warnings: tuple[str, ...]
    check: Check | None = None


class Unchanged(Exception):
    """Raised with `only_if_changed` when the source matches head. Nothing was stored."""


def capture_source(
    context: Context, locations: Sequence[Location], how: ReadOptions, labels: Labels
) -> Capture:
    """Read a source and make it head. Start again if it changes, or another commit comes first."""
    if how.mask and how.mask.key:
        context = replace(context, mask_key=how.mask.key)
    for _ in range(_ATTEMPTS - 1):
        with suppress(Overtaken):
            return _capture(context, locations, how, labels)
    return _capture(context, locations, how, labels)


def unread_warnings(context: Context) -> tuple[str, ...]:
    """Return warnings for a snapshot of head, where the user may expect a source to be read."""
    head = refs.head_of(context)
    if head is None:
        return ("No source was named and the timeline is new, so the snapshot is empty.",)
    if head.source:
        return (
            f"Timeline {context.timeline} is a fork with no source of its own, so"
            f" {', '.join(head.source.locations)} was not read. Name it to capture it.",
        )
    return ()


def file_name(source: SourceRow | None) -> str:
    """Return the name of a single-file source, whose original is stored without a name."""
    return PurePosixPath(source.locations[0]).name if source else ""


def _capture(
    context: Context, locations: Sequence[Location], how: ReadOptions, labels: Labels
) -> Capture:
    timeline = context.timeline_for_new_content if locations else context.timeline
    start = TimelinePosition.of(context, timeline)
    head = start.head
    require_kind(timeline, head, captured=True)
    last = head.source if head else None
    is_first_plain_read = not (head or how.key or how.mask or how.salvage or how.records_only)

    staged = Staged(context)
    with (
        parallel.early_workers(locations if is_first_plain_read else ()) as workers,
        staged.minding_gc(),
    ):
        source = choose_source(context, locations, how, last)
        labels = labels.masked(context, source)
        reader = SourceReader(context, staged, source, head, workers=workers)
        holding, modes = read_source(reader, salvage=how.salvage)
        extras = staged.reader(holding).extras
        is_unchanged = how.only_if_changed and is_head(head, timeline, holding, source)
        # A watch checks the state that it starts from, even if that is head.
        if is_unchanged and not how.gate.is_strict:
            raise Unchanged
        check = how.gate.check(context, timeline, head, holding, staged.reader)
    if is_unchanged and (check is None or (check.ok and not last_good(context, timeline))):
        raise Unchanged

    context.progress("Storing", 0, None)
    staged.warnings += permissions.protect(context, source, modes)
    with staged.committing(holding) as work:
        message = labels.description or source.capture_message
        version, is_new = commit_reading(
            work, start, holding, source, message, changes_masking=how.mask is not None
        )
        if was_stale := stale_sources.is_stale(context, timeline):
            stale_sources.clear(context, timeline)
        snapshot = how.gate.take_snapshot(work, version, labels, timeline, check)
        recorded_locations.mark_named(context, source.locations)
        recorded_locations.remember_masking(context, source)
        permissions.remember_modes(context, source, modes)

    warnings = [*staged.warnings, *extras.warnings, *incoming.change_warnings(source, last)]
    is_as_last = last is not None and (last.locations, last.format) == source[1:3]
    if source.format == FILES and not (source.format_was_given or is_as_last):
        warnings.insert(
            0, f"{', '.join(source.locations)}: in no known format, so taken as plain files."
        )
    warnings += _place_warnings(context, timeline, locations, source, last)
    if was_stale and head and head.holding.state != holding.state:
        warnings.append(
            "A pull or a merge had moved head without writing the source. This capture records"
            " those of its changes that the source lacks as undone."
            f" The version before it is {short_version_id(head.hash)}."
        )
    if restore_journal.is_interrupted(context, source):
        warnings.append("A restore of this source was interrupted, so it may be partly restored.")

    warnings += check.warnings if check is not None else ()
    new_version = counted_version(context, version) if is_new else None
    return Capture(
        snapshot, new_version, extras.keyed_by or "id", tuple(map(as_shown, warnings)), check
    )


def _place_warnings(
    context: Context,
    timeline: str,
    locations: Sequence[Location],
    source: SourceRow,
    last: SourceRow | None,
) -> Iterator[str]:
    if last and not recorded_locations.is_same_place(context, last, source):
        yield with_hint(
            f"Timeline {timeline} last captured {', '.join(last.locations)}.",
            "If this source is unrelated, give it its own timeline"
            " with `stillframe.open(timeline=...)`.",
        )
    if source.kind == "files" and source.format != FILES and any(map(os.path.isdir, locations)):
        yield (
            "A folder among several sources stands for the files that it holds now."
            " To take in a new file, name the sources again."
        )


def read_source(
    reader: SourceReader, *, salvage: bool, like: SourceRow | None = None
) -> tuple[Holding, dict[str, int]]:
    """Return what the source holds, and the modes of its files.

    A single plain file goes by the name of the one that it is `like`, so that the two compare.
    """
    context, source = reader.context, reader.source
    if source.format == FILES:
        from stillframe._operations.capture.plain_files import read_plain_files

        return read_plain_files(reader, file_name(like) if like and like.kind == "file" else None)
    if source.kind == "database":
        modes = permissions.modes_of(live_sources.existing_paths(context, source))
        with closing(live_sources.connect(context, source)) as database:
            return reader.database(database), modes

    former = reader.former_members()
    unrecognised = members.unrecognised_files(context, source)
    if unrecognised and not former and not members.member_files(context, source):
        # The user must have meant these, so let the reader explain what is wrong with them.
        files = unrecognised
    else:
        files = former | members.existing_members(context, source)

    if left_out := ", ".join(name for name in unrecognised if name not in files):
        reader.staged.warnings.append(
            with_hint(
                f"Left out, as no header there names an id, or a source and a target: {left_out}.",
                "To read such a table, name its columns with `options=...`.",
            )
        )
    reader.staged.warnings += members.left_out_warnings(context, source, [*files, *unrecognised])
    if not source.format_was_given and (
        better := registry.better_format(registry.format_named(source.format), files.values())
    ):
        reader.staged.warnings.append(
            with_hint(
                f"This source is read as {source.format}, as before, so that its versions compare.",
                f"`format={better.name!r}` reads more of it as nodes and edges.",
            )
        )
    reader.staged.warnings += members.later_format_warnings(context, source)
    modes = permissions.modes_of(files)
    return reader.files(files, salvage=salvage), modes
