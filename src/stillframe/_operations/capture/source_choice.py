"""Deciding which source is meant, in which format, and how it is read."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from stillframe._core import recorded_locations
from stillframe._core.context import Context, holding_of
from stillframe._errors import InvalidInput, SourceError
from stillframe._masking import incoming
from stillframe._operations.capture import live_sources, members
from stillframe._operations.check.gate import Gate
from stillframe._records.file_records import FILES
from stillframe._sources import registry
from stillframe._storage.rows import SourceRow

if TYPE_CHECKING:
    from stillframe._masking.rules import Masking

Location = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a source. None keeps the setting from the last capture of the same location."""

    format: str | None = None
    key: Sequence[str] | None = None
    options: Mapping[str, str] | None = None
    records_only: bool | None = None
    mask: "Masking | Literal[False] | None" = None
    salvage: bool = False
    only_if_changed: bool = False
    gate: Gate = field(default_factory=Gate)


def choose_source(
    context: Context, locations: Sequence[Location], how: ReadOptions, last: SourceRow | None
) -> SourceRow:
    """Return the source at `locations`, or else the timeline's last one, with `how` applied."""
    if locations:
        source = _named_source(context, locations, how, last)
    elif last:
        recorded_locations.require_named(context, last, "Give it as the SOURCE.")
        source = last
        if how.format or not (last.kind == "database" or last.format_was_given):
            with suppress(SourceError):
                source = _named_source(context, recorded_locations.shown(context, last), how, last)
    else:
        raise InvalidInput(
            f"Timeline {context.timeline} has no source.",
            hint="`repo.capture(SOURCE)` captures one.",
        )

    is_as_before = last and recorded_locations.is_same_place(context, last, source)
    if last and is_as_before and not how.format and _keeps_format(context, last, source):
        source = source._replace(format=last.format)
    usual = last if last and is_as_before else source
    source = source._replace(
        key=usual.key if how.key is None else tuple(how.key),
        options=usual.options if how.options is None else tuple(sorted(how.options.items())),
        records_only=usual.records_only if how.records_only is None else how.records_only,
        masking=incoming.chosen_record(how.mask, context.mask_key, last),
    )
    check_source_options(source)
    return source


def check_source_options(source: SourceRow) -> None:
    registry.check_options(source.format, dict(source.options))
    if source.kind == "database" and source.key:
        live_sources.require_takes_key(source)


def comparable_with(context: Context, source: SourceRow, other: SourceRow) -> SourceRow:
    """Return a source in the format of another, if just one of the two is plain files.

    So a graph that is damaged past recognition is an error, and not text.
    """
    is_mixed = [source.format, other.format].count(FILES) == 1
    if not is_mixed or source.format_was_given or "database" in (source.kind, other.kind):
        return source
    alike = members.source_at(context, recorded_locations.shown(context, source), other.format)
    return source._replace(kind=alike.kind, locations=alike.locations, format=alike.format)


def _named_source(
    context: Context, locations: Sequence[Location], how: ReadOptions, last: SourceRow | None
) -> SourceRow:
    if any(isinstance(it, str) and "://" in it for it in locations):
        if len(locations) > 1:
            raise InvalidInput("A source is files, a folder, or one address.")
        return live_sources.at_address(context, str(locations[0]))

    recorded = tuple(sorted({recorded_locations.record_path(context, it) for it in locations}))
    format = how.format or (FILES if "gitignore" in (how.options or ()) else None)
    if not format and last and last.locations == recorded:
        # A store stays what it was, so that one which is emptied or damaged is not taken as files.
        if last.kind == "database":
            return last
        if last.format_was_given:
            format = last.format
        elif last.format == FILES:
            # Notes stay notes, even once a file among them looks like a graph.
            return members.source_at(context, locations, FILES)
        elif last.kind != "folder" and (same := _if_still_in(context, locations, last.format)):
            # This spares most snapshots the time to load every live source and plug-in.
            return same
    if store := live_sources.at_paths(context, locations, format):
        return store

    if format or last is None or last.locations != recorded:
        has_options = bool(how.options or how.key)
        source = members.source_at(context, locations, format, has_options=has_options)
        return source._replace(format_was_given=format is not None)

    # Keep the last format if the file is too damaged to recognise.
    with suppress(SourceError):
        if (source := members.source_at(context, locations, None)).format != FILES:
            return source
    return members.source_at(context, locations, last.format)


def _if_still_in(context: Context, locations: Sequence[Location], format: str) -> SourceRow | None:
    with suppress(SourceError):
        source = members.source_at(context, locations, None)
        if source.format == format and source.kind != "folder":
            return source
    return None


def _keeps_format(context: Context, last: SourceRow, source: SourceRow) -> bool:
    """Return whether the two formats overlap, so that changing over would change the records."""
    if "database" in (last.kind, source.kind):
        return False
    if registry.format_named(source.format).overlapped_by == last.format:
        return True
    if registry.format_named(source.format).once_read_as == last.format:
        return members.later_format(context, last) == source.format
    if registry.format_named(last.format).overlapped_by != source.format:
        return False
    # An empty graph does not show yet which of the two it is in.
    return bool(context.reader(holding_of(context.store.versions.head(context.timeline))).state)
