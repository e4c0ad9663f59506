"""`snap` and `status`: reading a source, and making it head or comparing it with head."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Literal

from stillframe._errors import InvalidInput, SnapshotCorrupted, SourceError
from stillframe._records.changes import Tally, tally_between
from stillframe._repository import journal, refs
from stillframe._repository.capturing import members, places
from stillframe._repository.capturing.reading import SourceReader
from stillframe._repository.diffs import Diff
from stillframe._repository.handle import Handle, holding_of, own_source, require_kind
from stillframe._repository.masking import capturing as masking
from stillframe._repository.results import Snapshot, Version, version_of
from stillframe._repository.staged import Overtaken, Staged
from stillframe._repository.taking import Labels, take
from stillframe._sources import registry
from stillframe._sources.database import is_database, open_database, open_recorded
from stillframe._storage.rows import Holding, Source, VersionRow

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

Location = str | os.PathLike[str]

_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Capture:
    """`version` is None if nothing had changed. `keyed_by` says what identifies the entities."""

    snapshot: Snapshot
    version: Version | None
    keyed_by: str
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What is None stays as it was the last time that the timeline read the same place."""

    format: str | None = None
    key: Sequence[str] | None = None
    options: Mapping[str, str] | None = None
    records_only: bool | None = None
    mask: "Masking | Literal[False] | None" = None
    salvage: bool = False
    only_if_changed: bool = False


class Unchanged(Exception):
    """Under `only_if_changed`, the source is as head has it. Nothing was stored."""


def capture(
    handle: Handle, locations: Sequence[Location], how: ReadOptions, labels: Labels
) -> Capture:
    handle = masking.with_key_of(handle, how.mask)
    for _ in range(_ATTEMPTS - 1):
        with suppress(Overtaken):
            return _capture(handle, locations, how, labels)
    return _capture(handle, locations, how, labels)


def status(
    handle: Handle, locations: Sequence[Location], ignore: Sequence[str], only: Sequence[str]
) -> Diff:
    head = handle.store.versions.head(handle.timeline) if locations else refs.head_of(handle)
    last = head.source if head else None
    source = choose_source(handle, locations, ReadOptions(), last)
    if last and locations:
        source = source._replace(key=last.key)

    staged = Staged(handle)
    holding = _read(SourceReader(handle, staged, source, head), salvage=False)
    return Diff(
        staged.reader(holding_of(head)),
        staged.reader(holding),
        ignore=ignore,
        only=only,
        file_name=file_name(source),
    )


def unread_warnings(handle: Handle) -> tuple[str, ...]:
    """For a `snap` that bookmarks head, where the user may expect a source to be read."""
    head = refs.head_of(handle)
    if head is None:
        return ("No source was named and the timeline is new, so the snapshot is empty.",)
    if head.source:
        return (
            f"Timeline {handle.timeline} is a fork with no source of its own, so"
            f" {', '.join(head.source.locations)} was not read. Name it to capture it.",
        )
    return ()


def choose_source(
    handle: Handle, locations: Sequence[Location], how: ReadOptions, last: Source | None
) -> Source:
    """The named source, or else the timeline's last one."""
    if locations:
        source = _named_source(handle, locations, how.format, last)
    elif last:
        places.require_named(handle, last, "Give it as the SOURCE.")
        source = last
        if last.kind != "database" and (how.format or not last.format_was_given):
            with suppress(SourceError):
                source = _named_source(handle, places.shown(handle, last), how.format, last)
    else:
        raise InvalidInput(
            f"Timeline {handle.timeline} has no source.",
            hint="`stillframe snap SOURCE` captures one.",
        )

    usual = last if last and last.locations == source.locations else source
    source = source._replace(
        key=usual.key if how.key is None else tuple(how.key),
        options=usual.options if how.options is None else tuple(sorted(how.options.items())),
        records_only=usual.records_only if how.records_only is None else how.records_only,
        masking=masking.chosen(handle, how.mask, last),
    )
    check_options(source)
    return source


def check_options(source: Source) -> None:
    known = {} if source.kind == "database" else registry.format_named(source.format).options
    for name, _ in source.options:
        if name not in known:
            raise InvalidInput(
                f"The format {source.format} has no option {name!r}.",
                hint=f"It has: {', '.join(known)}." if known else None,
            )


def database_source(handle: Handle, location: str) -> Source:
    with closing(open_database(location, credentials=handle.credentials)) as database:
        return Source("database", (database.location,), database.format)


def file_name(source: Source | None) -> str:
    """What to call the nameless original of a source that is one file."""
    return PurePosixPath(source.locations[0]).name if source else ""


def advance(
    handle: Handle, timeline: str, holding: Holding, source: Source, message: str
) -> tuple[VersionRow, bool]:
    """Make a captured holding head, unless it is. Return head, and whether it is new."""
    head = handle.store.versions.head(timeline)
    require_kind(timeline, head, captured=True)
    if head and _is_head(head, timeline, holding, source):
        return head, False

    tally = tally_from(handle, head, holding)
    return handle.append(timeline, head, holding, message, source=source, tally=tally), True


def tally_from(handle: Handle, head: VersionRow | None, holding: Holding) -> Tally:
    """Unknown if head is damaged, which must not stand in the way of a good version."""
    try:
        return tally_between(handle.reader(holding_of(head)), handle.reader(holding))
    except SnapshotCorrupted:
        return Tally()


def _is_head(head: VersionRow | None, timeline: str, holding: Holding, source: Source) -> bool:
    same_content = head is not None and head.holding[:2] == holding[:2]
    return same_content and own_source(timeline, head) == source


def _capture(
    handle: Handle, locations: Sequence[Location], how: ReadOptions, labels: Labels
) -> Capture:
    timeline = handle.timeline_for_new_content if locations else handle.timeline
    head = handle.store.versions.head(timeline)
    require_kind(timeline, head, captured=True)
    last = head.source if head else None
    source = choose_source(handle, locations, how, last)
    labels = masking.masked_labels(handle, source, labels)

    staged = Staged(handle)
    with staged.minding_gc():
        holding = _read(SourceReader(handle, staged, source, head), salvage=how.salvage)
        extras = staged.reader(holding).extras
    if how.only_if_changed and _is_head(head, timeline, holding, source):
        raise Unchanged

    handle.progress("Storing", 0, None)
    with staged.committing(holding) as events:
        message = labels.description or f"Captured {', '.join(source.locations)}"
        version, is_new = advance(handle, timeline, holding, source, message)
        snapshot = take(handle, events, version, labels, timeline=timeline)
        places.remember(handle, source.locations)
        masking.remember(handle, source)

    warnings = [*staged.warnings, *extras.warnings, *masking.change_warnings(source, last)]
    if last and last.locations != source.locations:
        warnings.append(
            f"Timeline {timeline} last captured {', '.join(last.locations)}."
            " If this source is unrelated, give it a --timeline of its own."
        )
    if source.kind == "files" and any(map(os.path.isdir, locations)):
        warnings.append(
            "A folder among several sources stands for the files that it holds now."
            " To take in a new file, name the sources again."
        )
    if journal.is_interrupted(handle, source):
        warnings.append("A restore of this source was interrupted, so it may be partly restored.")

    new_version = version_of(version) if is_new else None
    return Capture(snapshot, new_version, extras.keyed_by or "id", tuple(warnings))


def _read(reader: SourceReader, *, salvage: bool) -> Holding:
    handle, source = reader.handle, reader.source
    if source.kind == "database":
        database = open_recorded(source.locations[0], credentials=handle.credentials)
        with closing(database):
            return reader.database(database)

    former = reader.former_members()
    strangers = members.strangers(handle, source)
    if strangers and not former and not members.members(handle, source):
        # With nothing else there, these are what was meant, and the reader says what they lack.
        files = strangers
    else:
        files = former | members.existing_members(handle, source)

    if left_out := ", ".join(name for name in strangers if name not in files):
        reader.staged.warnings.append(
            f"Left out, as no header there names an id, or a source and a target: {left_out}."
            " To read such a table, name its columns with --option."
        )
    return reader.files(files, members.digests_of(files), salvage=salvage)


def _named_source(
    handle: Handle, locations: Sequence[Location], format: str | None, last: Source | None
) -> Source:
    if any(isinstance(it, str) and "://" in it for it in locations):
        url = str(locations[0])
        if len(locations) > 1 or not is_database(url):
            raise InvalidInput("A source is files, a folder, or one neo4j:// or bolt:// address.")
        return database_source(handle, url)

    recorded = tuple(sorted({places.record_path(handle, it) for it in locations}))
    if format or last is None or last.locations != recorded:
        source = members.locate(handle, locations, format)
        return source._replace(format_was_given=format is not None)

    # The last format stands if the user chose it, or if damage hides what a file is.
    if not last.format_was_given:
        with suppress(SourceError):
            return members.locate(handle, locations, None)
    source = members.locate(handle, locations, last.format)
    return source._replace(format_was_given=last.format_was_given)
