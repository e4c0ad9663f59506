"""Finding the files that make up a source, which are called its members."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stillframe._core import recorded_locations
from stillframe._core.context import Context
from stillframe._errors import SourceError, with_hint
from stillframe._records.file_records import FILES
from stillframe._sources import registry
from stillframe._sources.files.gzipped import GZIP_ERRORS
from stillframe._sources.files.interface import FileFormat, InputFile
from stillframe._storage.file_names import stored_name, system_name
from stillframe._storage.rows import SourceRow

# Files, by the names under which their originals are stored.
Members = dict[str, InputFile]
# The SHA-256 of each member, or None for one that does not exist.
Digests = dict[str, bytes | None]

_MAX_LISTED_NAMES = 10


def source_at(
    context: Context,
    paths: Sequence[str | os.PathLike[str]],
    format: str | None,
    *,
    has_options: bool = False,
) -> SourceRow:
    """Return the source at some paths, which is in the format `files` if no other fits them all.

    Among several paths of a graph, a folder stands for its present members.
    """
    for path in paths:
        if not (Path(path).is_file() or Path(path).is_dir()):
            raise _absent(path)

    given = registry.format_named(format) if format else None
    files: list[InputFile] = []
    is_plain = given is not None and given.name == FILES
    with unreadable_as_error():
        for path in () if is_plain else map(Path, paths):
            if path.is_dir():
                own = given or _format_of_folder(path, has_options=has_options)
                if len(paths) == 1:
                    location = recorded_locations.record_path(context, path)
                    return SourceRow("folder", (location,), own.name)
                is_plain |= own.name == FILES
                files += registry.members_of(own, files_in(path), has_options=True)
            else:
                files.append(InputFile(path.name, path))
        is_plain |= not (given or all(map(registry.is_recognised, files)))
        name = FILES if is_plain else (given or registry.format_of_files(files)).name

    places = paths if is_plain else [file.path for file in files]
    locations = tuple(sorted({recorded_locations.record_path(context, it) for it in places}))
    if len(locations) != 1:
        return SourceRow("files", locations, name)
    return SourceRow("folder" if Path(places[0]).is_dir() else "file", locations, name)


def _format_of_folder(folder: Path, *, has_options: bool) -> FileFormat:
    return _format_of_workspaces(folder) or registry.format_of_folder(
        str(folder), files_in(folder), has_options=has_options
    )


def left_out_warnings(context: Context, source: SourceRow, known: Iterable[str]) -> list[str]:
    """Name what a graph's folder holds besides the `known` files, but for hidden ones."""
    if source.kind != "folder":
        return []

    folder = recorded_locations.path_of(context, source.locations[0])
    taken, names = set(known), []
    entered = {name.partition("/")[0] for name in taken if "/" in name}
    repository = context.store.database.folder
    with unreadable_as_error():
        inside = [it for top in entered for it in (folder / system_name(top)).glob("*")]
        for path in sorted([*folder.iterdir(), *inside]):
            name = stored_name(path.relative_to(folder).as_posix())
            is_own = repository is not None and path.resolve() == repository.resolve()
            is_taken = name in taken or any(it.startswith(f"{name}/") for it in entered and taken)
            if not (is_taken or is_own or path.name.startswith(".")):
                names.append(name + "/" * path.is_dir())

    message = f"Left out, as no part of the {source.format} graph: {listing(names)}."
    hint = "`format='files'` takes the whole folder, as plain files."
    return [with_hint(message, hint)] if names else []


def later_format(context: Context, source: SourceRow) -> str | None:
    """Return the format that a folder's members would be read in, were it a new source."""
    if source.kind != "folder" or source.format_was_given:
        return None
    for later in registry.formats().values():
        if later.once_read_as == source.format and registry.members_of(
            later, list(member_files(context, source).values())
        ):
            return later.name
    return None


def later_format_warnings(context: Context, source: SourceRow) -> list[str]:
    later = later_format(context, source)
    message = (
        f"This folder is read as {source.format}, as it was before, so its vectors are neither"
        " captured nor kept in step with its tables."
    )
    hint = f"A capture with `format={later!r}` takes them too."
    return [with_hint(message, hint)] if later else []


def listing(names: Sequence[str]) -> str:
    """Return the first of some names, and the number of the others."""
    more = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def member_files(context: Context, source: SourceRow) -> Members:
    """Return a folder's present members, or else the source's files, even missing ones."""
    paths = [recorded_locations.path_of(context, location) for location in source.locations]
    if source.kind == "file":
        return {"": InputFile(paths[0].name, paths[0])}

    if source.kind == "folder":
        with unreadable_as_error():
            inside = files_in(paths[0]) if paths[0].is_dir() else []
            file_format = registry.format_named(source.format)
            found = registry.members_of(file_format, inside, has_options=bool(source.options))
            below = (
                files_below(paths[0], file_format) if found or file_format.has_workspaces else []
            )
        return {file.name: file for file in (*found, *below)}

    names = [stored_name(path.name) for path in paths]
    if len(set(names)) < len(names):
        names = [f"{number}-{name}" for number, name in enumerate(names, 1)]
    return {name: InputFile(name, path) for name, path in zip(names, paths, strict=True)}


def unrecognised_files(context: Context, source: SourceRow) -> Members:
    """Return a folder's files that are not members, although their names suggest a graph."""
    if source.kind != "folder" or source.options or registry.format_named(source.format).members:
        return {}

    folder = recorded_locations.path_of(context, source.locations[0])
    with unreadable_as_error():
        inside = files_in(folder) if folder.is_dir() else []
        return {file.name: file for file in inside if registry.is_stranger(file)}


def existing_members(context: Context, source: SourceRow) -> Members:
    found = member_files(context, source)
    if not found:
        raise SourceError(
            f"{source.locations[0]}: it holds no {source.format} files.",
            hint="`repo.restore('head')` puts back the last ones that were captured.",
        )
    for file in found.values():
        if not file.path.is_file():
            raise _absent(file.path, hint="`repo.restore('head')` puts it back.")
    return found


def files_in(folder: Path) -> list[InputFile]:
    """Return the files directly in a folder, except hidden ones."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    return [InputFile(path.name, path) for path in paths if path.is_file()]


def files_below(folder: Path, file_format: FileFormat) -> list[InputFile]:
    """Return a format's members in subfolders, skipping hidden ones and linked folders."""
    if file_format.has_workspaces:
        return _in_workspaces(folder, file_format)

    found, subfolder = [], file_format.subfolder
    waiting = [folder / subfolder] if subfolder and (folder / subfolder).is_dir() else []
    for place in waiting:
        for path in sorted(it for it in place.iterdir() if not it.name.startswith(".")):
            if path.is_file():
                found.append(InputFile(path.relative_to(folder).as_posix(), path))
            elif path.is_dir() and not path.is_symlink():
                waiting.append(path)
    return found


def _in_workspaces(folder: Path, file_format: FileFormat) -> list[InputFile]:
    found = []
    for place in sorted(folder.glob("[!.]*")):
        if place.is_dir() and not place.is_symlink() and os.access(place, os.R_OK | os.X_OK):
            inside = registry.members_of(file_format, files_in(place))
            found += [InputFile(f"{place.name}/{it.path.name}", it.path) for it in inside]
    return found


def _format_of_workspaces(folder: Path) -> FileFormat | None:
    """Return the format of a folder that holds workspaces, and no file of its own but logs."""
    if any(file.suffix != ".log" for file in files_in(folder)):
        return None
    having = (it for it in registry.formats().values() if it.has_workspaces)
    return next((it for it in having if _in_workspaces(folder, it)), None)


def digest_of(path: Path) -> bytes | None:
    """Return a file's SHA-256, or None if it does not exist."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except FileNotFoundError:
        return None


def digests_of(files: Members) -> Digests:
    return {name: digest_of(file.path) for name, file in files.items()}


@contextmanager
def unreadable_as_error(files: Iterable[InputFile] = ()) -> Iterator[None]:
    """Turn a failure to read into a `SourceError`. A damaged gzip is looked for in `files`."""
    try:
        yield
    except GZIP_ERRORS as error:
        name = next((file.name for file in files if not _unzips(file)), "A file")
        raise SourceError(
            f"{name} is gzipped, and damaged or incomplete: {error}.",
            hint="`gzip -dc FILE` gives what is left of it.",
        ) from error
    except RecursionError as error:
        raise SourceError("A value in the source is nested too deeply.") from error
    except PermissionError as error:
        raise SourceError(f"{error.filename}: {error.strerror}.") from error


def _unzips(file: InputFile) -> bool:
    try:
        with file.open() as stream:
            stream.seek(0, os.SEEK_END)
    except GZIP_ERRORS:
        return False
    return True


def _absent(path: str | os.PathLike[str], hint: str | None = None) -> SourceError:
    return SourceError(f"{path}: there is no such file or folder.", hint=hint)
