"""The list of file formats, and the choice of one for given files."""

import importlib
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

from stillframe._errors import InvalidInput, SourceError
from stillframe._sources.interface import FileFormat, InputFile

# Where two formats recognise a file equally well, or share a suffix, the earlier one wins.
_MODULES: tuple[str, ...] = (
    "stillframe_lines",
    "graphml",
    "node_link",
    "mcp_memory",
    "apoc",
    "rdf",
    "graphrag",
    "lightrag",
    "tables.plain",
    "tables.neo4j",
)


@cache
def formats() -> dict[str, FileFormat]:
    modules = (importlib.import_module(f"stillframe._sources.{name}") for name in _MODULES)
    exposed = (getattr(module, "FORMATS", None) or [module.FORMAT] for module in modules)
    return {each.name: each for several in exposed for each in several}


def format_named(name: str) -> FileFormat:
    if name.lower() not in formats():
        raise InvalidInput(f"There is no format called {name!r}.", hint=_choose_hint())
    return formats()[name.lower()]


def format_for_new_file(name: str) -> FileFormat | None:
    suffix = PurePosixPath(name.lower().removesuffix(".gz")).suffix
    return next((each for each in formats().values() if suffix in each.suffixes), None)


def format_of_files(files: Sequence[InputFile]) -> FileFormat:
    """The one format that all of the named files are in."""
    found = {file.name: _best_format(file) for file in files}
    for name, best in found.items():
        if best is None:
            raise SourceError(f"{name}: {_why_unknown(files, name)}.", hint=_choose_hint())
    return _only_format({name: best for name, best in found.items() if best})


def format_of_folder(folder: str, files: Sequence[InputFile]) -> FileFormat:
    """The format of a folder: one that is a folder, or else the only one among its files."""
    for each in formats().values():
        if each.members and each.members(files):
            return each

    found = {file.name: best for file in files if (best := _best_format(file))}
    if not found:
        raise SourceError(f"{folder}: no file in it is in a known format.", hint=_choose_hint())
    return _only_format(found)


def members_of(file_format: FileFormat, files: Sequence[InputFile]) -> Sequence[InputFile]:
    """Those files of a folder that belong to a format."""
    if file_format.members:
        return file_format.members(files)
    return [file for file in files if _best_format(file) is file_format]


def _best_format(file: InputFile) -> FileFormat | None:
    scores = {name: each.recognises(file) for name, each in formats().items()}
    best = max(scores, key=scores.__getitem__)
    return formats()[best] if scores[best] else None


def _only_format(found: dict[str, FileFormat]) -> FileFormat:
    examples = {each.name: name for name, each in found.items()}
    if len(examples) > 1:
        listing = ", ".join(f"{name} is {each}" for each, name in examples.items())
        raise SourceError(
            f"The files are in different formats: {listing}.",
            hint="Name the files that belong together, or choose with --format.",
        )
    return next(iter(found.values()))


def _why_unknown(files: Sequence[InputFile], name: str) -> str:
    is_empty = any(file.name == name and not file.head for file in files)
    return "the file is empty" if is_empty else "the format is not recognised"


def _choose_hint() -> str:
    return f"Choose with --format: {', '.join(formats())}."
