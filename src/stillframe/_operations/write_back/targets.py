"""Working out whether a named target is a file, a folder or a database, and its format."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stillframe._core import recorded_locations
from stillframe._core.context import Context
from stillframe._core.refs import ResolvedRef
from stillframe._errors import InvalidInput, SourceError
from stillframe._operations.capture import live_sources, members
from stillframe._operations.capture.capture import file_name
from stillframe._operations.capture.source_choice import check_source_options
from stillframe._records.file_records import FILES
from stillframe._sources import registry
from stillframe._sources.files.interface import InputFile, plain_name
from stillframe._storage.rows import SourceRow

OWN_FORMAT = "stillframe"


def named_target(
    context: Context,
    origin: ResolvedRef,
    to: str | os.PathLike[str],
    format: str | None,
    options: Mapping[str, str] | None,
    *,
    converts: bool = False,
) -> SourceRow:
    """Return the target `to`, with the origin's key and, in the same format, its options.

    If the name suggests no format, the origin's is used. With `converts`, that is an error instead.
    """
    own = origin.version.source if origin.version else None
    if source := _live_target(context, own, to, format):
        takes_key = registry.live_format_named(source.format).takes_key
        source = source._replace(key=own.key if own and takes_key else ())
    else:
        source = _file_target(context, origin, to, format, converts=converts)

    usual = own.options if own and own.format == source.format else ()
    source = source._replace(options=usual if options is None else tuple(sorted(options.items())))
    check_source_options(source)
    return source


def _live_target(
    context: Context, own: SourceRow | None, to: str | os.PathLike[str], format: str | None
) -> SourceRow | None:
    """Return the store at `to`. A new path gets the origin's kind of store, unless its name
    suggests a file format.
    """
    if isinstance(to, str) and "://" in to:
        return live_sources.at_address(context, to)
    if own and own.format == FILES and format is None:
        return None

    is_store_on_disk = own and own.kind == "database" and recorded_locations.paths_of(context, own)
    is_new = to != "-" and not os.path.lexists(to)
    if own and is_store_on_disk and is_new and not registry.format_for_new_file(Path(to).name):
        format = format or own.format
    return live_sources.at_paths(context, [to], format)


def _file_target(
    context: Context,
    origin: ResolvedRef,
    to: str | os.PathLike[str],
    format: str | None,
    *,
    converts: bool,
) -> SourceRow:
    if to == "-":
        raise InvalidInput("A state cannot be written to standard output.", hint="Name a file.")

    own = origin.version.source if origin.version else None
    reader = context.reader(origin.holding)
    own_format = own.format if own and own.kind != "database" else None
    path = Path(to)
    is_folder = path.is_dir() or str(to).endswith(("/", os.sep))

    if reader.originals and reader.originals.format is None:
        if format not in (None, own_format):
            raise InvalidInput(f"{origin.label} is kept as bytes alone, and cannot be converted.")
        format = own_format
    format = format or _format_for(path, is_folder, own, own_format, converts=converts)
    chosen = registry.format_named(format)
    if chosen.name == FILES and not (own and own_format == FILES and own.kind == "file"):
        if path.exists() and not path.is_dir():
            raise InvalidInput(f"{path} is a file, and a folder is wanted. Nothing was changed.")
        location = recorded_locations.record_path(context, path)
        return SourceRow("folder", (location,), FILES, key=tuple(reader.extras.key))

    has_several = chosen.members or (own and own.kind != "file" and chosen.name == own_format)
    if not path.exists() and not path.suffix and (has_several or chosen.fills_folder):
        is_folder = True
    is_folder = is_folder or (chosen.members is not None and not path.exists())

    # A format that is one file goes into a folder under a name of its own.
    if is_folder and not has_several:
        if own and chosen.name == own_format:
            path, is_folder = path / file_name(own), False
        elif not chosen.fills_folder and chosen.suffixes:
            path, is_folder = path / f"graph{chosen.suffixes[0]}", False

    return SourceRow(
        "folder" if is_folder else "file",
        (recorded_locations.record_path(context, path),),
        chosen.name,
        key=tuple(reader.extras.key),
    )


def _format_for(
    path: Path, is_folder: bool, own: SourceRow | None, own_format: str | None, *, converts: bool
) -> str:
    """Return the origin's format if the name fits it, or else the one that the target suggests."""
    suffix = plain_name(path.name).suffix
    if own and own_format:
        own_suffixes = {plain_name(location).suffix for location in own.locations}
        own_suffixes.update(registry.format_named(own_format).suffixes)
        if is_folder or not suffix or suffix in own_suffixes:
            return own_format

    if path.is_file():
        with suppress(SourceError), members.unreadable_as_error():
            return registry.format_of_files([InputFile(path.name, path)]).name
    if suggested := registry.format_for_new_file(path.name):
        return suggested.name
    if own_format and (own_format == FILES or not converts):
        return own_format
    if is_folder:
        return OWN_FORMAT
    raise InvalidInput(
        f"The name {path.name} does not say which format to write.",
        hint=f"Choose with `format=...`: {', '.join(registry.formats())}.",
    )
