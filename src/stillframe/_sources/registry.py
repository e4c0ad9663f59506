"""The list of all sources, and the choice of one for a name, an address or given files.

A file format implements `files/interface.py`, and a live source implements `live/interface.py`.
To add either, write its module and add one line to a table here. Modules are imported only when
they are needed. Other packages add live sources; see `live/plugins.py`.
"""

import importlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from stillframe._errors import InvalidInput, SourceError, verbatim
from stillframe._records.file_records import FILES
from stillframe._sources.files.gzipped import GZIP_ERRORS
from stillframe._sources.files.interface import FileFormat, InputFile, plain_name
from stillframe._sources.live import plugins
from stillframe._sources.live.interface import LiveFormat, LiveSource

# Each file format's module. Where two formats recognise a file equally well, or share a suffix, the
# earlier one wins.
_FILE_MODULES = {
    "stillframe": "stillframe_lines",
    "graphml": "graphml",
    **dict.fromkeys(("gexf", "gml", "dot", "pajek"), "graph_languages"),
    "node-link": "node_link",
    "cytoscape": "cytoscape",
    "apoc": "apoc",
    "json-graph": "json_graph",
    "mcp-memory": "mcp_memory",
    **dict.fromkeys(("ntriples", "nquads", "turtle", "trig", "rdfxml", "jsonld"), "rdf"),
    "graphrag": "graphrag",
    "lightrag": "lightrag",
    "csv": "tables.plain",
    "neo4j-csv": "tables.neo4j",
    "edge-list": "edge_list",
    "sif": "sif",
    "obo": "obo",
    "xlsx": "workbook",
}
# Each live format's module. Where two recognise the same paths, the earlier one wins.
_LIVE_MODULES = {
    "neo4j": "stillframe._sources.live.neo4j.format",
    "mem0": "stillframe._sources.live.mem0.format",
    "chroma": "stillframe._sources.live.chroma.format",
    "qdrant": "stillframe._sources.live.qdrant.format",
    "sqlite": "stillframe._sources.live.sql.sqlite.format",
    "postgresql": "stillframe._sources.live.sql.postgresql.format",
    "sparql": "stillframe._sources.live.sparql.format",
}
# What `FileFormat.recognises` gives a file that only its name speaks for, and the most it gives.
_BY_NAME, _CERTAIN = 1, 3


def check_options(format_name: str, option_names: Iterable[str]) -> None:
    """Raise `InvalidInput` for an option that a file format or a live format does not have."""
    known = (live_format_named if is_live(format_name) else format_named)(format_name).options
    for name in option_names:
        if name not in known:
            raise InvalidInput(
                f"The format {format_name} has no option {name!r}.",
                hint=verbatim(f"It has: {', '.join(known)}.") if known else None,
            )


def is_live(name: str) -> bool:
    """Return whether a format's name is a live source's. No plug-in replaces one of our own."""
    name = name.lower()
    return name in _LIVE_MODULES or (
        name not in (*_FILE_MODULES, FILES) and name in plugins.installed()
    )


def live_format_named(name: str) -> LiveFormat:
    if not is_live(name):
        raise InvalidInput(
            f"There is no live source called {name!r}.",
            hint=f"Install the package that adds it. There are: {', '.join(_live_names())}.",
        )
    if name.lower() not in _LIVE_MODULES:
        return plugins.load(name.lower())
    exposed: LiveFormat = importlib.import_module(_LIVE_MODULES[name.lower()]).FORMAT
    return exposed


def _live_names() -> Iterator[str]:
    yield from _LIVE_MODULES
    yield from (name for name in plugins.installed() if name not in _LIVE_MODULES and is_live(name))


def _live_formats(broken: list[SourceError]) -> Iterator[LiveFormat]:
    """Yield the live formats, our own first. A plug-in that fails to load is added to `broken`."""
    for name in _live_names():
        try:
            yield live_format_named(name)
        except SourceError as error:
            broken.append(error)


def live_format_at(paths: Sequence[Path]) -> LiveFormat | None:
    """Return the live format that recognises some files or folders as its store, if any does."""
    if not all(path.is_file() or path.is_dir() for path in paths):
        return None
    return next((it for it in _live_formats([]) if it.recognises and it.recognises(paths)), None)


def live_format_of(address: str) -> LiveFormat:
    """Return the live format that owns an address's scheme.

    The error does not repeat the address, which may hold a password.
    """
    scheme, separator, _ = address.partition("://")
    broken: list[SourceError] = []
    for each in _live_formats(broken):
        if separator and scheme.lower() in each.schemes:
            return each
    if broken:
        raise broken[0]

    known = _live_formats([])
    beginnings = ", ".join(f"{name}://" for each in known for name in each.schemes)
    raise InvalidInput(
        "No live source has this kind of address.",
        hint=f"Name a file, a folder, or an address that begins with one of: {beginnings}",
    )


def locate_live(address: str, credentials: Mapping[str, str]) -> tuple[str, str]:
    """Return the name of an address's format, and the location to record, which has no secret."""
    live = live_format_of(address)
    return live.name, live.locate(address, _own_credentials(live, credentials))


def open_live(
    format_name: str, location: str, credentials: Mapping[str, str], options: Mapping[str, str]
) -> LiveSource:
    """Open a location that `locate_live` returned. The caller closes it."""
    live = live_format_named(format_name)
    check_options(format_name, options)
    if live.open is None:
        raise InvalidInput(f"A source in the format {live.name} is a path, not an address.")
    return live.open(location, _own_credentials(live, credentials), options)


def open_live_paths(
    format_name: str, paths: Sequence[Path], options: Mapping[str, str]
) -> LiveSource:
    """Open a store on disk. The caller closes it."""
    live = live_format_named(format_name)
    check_options(format_name, options)
    if live.open_paths is None:
        raise InvalidInput(f"A {live.name} source is an address, such as {live.schemes[0]}://….")
    return live.open_paths(paths, options)


def _own_credentials(live: LiveFormat, credentials: Mapping[str, str]) -> dict[str, str]:
    prefixes = live.credential_prefixes
    return {name: value for name, value in credentials.items() if name.startswith(prefixes)}


def formats() -> dict[str, FileFormat]:
    """Return every file format by name, but for `files`, which holds no graph."""
    return {name: format_named(name) for name in _FILE_MODULES}


@cache
def format_named(name: str) -> FileFormat:
    """Return one file format. No other is loaded, since loading them all slows a short command."""
    module_name = "plain" if name.lower() == FILES else _FILE_MODULES.get(name.lower())
    if module_name is None:
        raise InvalidInput(f"There is no format called {name!r}.", hint=_choose_hint())

    module = importlib.import_module(f"stillframe._sources.files.{module_name}")
    exposed: Sequence[FileFormat] = getattr(module, "FORMATS", None) or [module.FORMAT]
    return next(each for each in exposed if each.name == name.lower())


def format_for_new_file(name: str) -> FileFormat | None:
    suffix = plain_name(name).suffix
    return next((each for each in formats().values() if suffix in each.suffixes), None)


def format_of_files(files: Sequence[InputFile]) -> FileFormat:
    """Return the one format that all of the named files are in."""
    found = {file.name: _best_format(file) for file in files}
    for name, best in found.items():
        if best is None:
            raise SourceError(f"{name}: {_why_unknown(files, name)}.", hint=_choose_hint())
    return _only_format({name: best for name, best in found.items() if best})


def is_recognised(file: InputFile) -> bool:
    """Return whether a file is in the format of a graph, even if it is damaged."""
    return _best_format(file) is not None


def format_of_folder(
    folder: str, files: Sequence[InputFile], *, has_options: bool = False
) -> FileFormat:
    """Return the format that is a folder, or the only one among its files, or else `files`.

    `has_options` says that the user expects a table to be read.
    """
    for each in formats().values():
        if each.members and each.members(files):
            return each

    files = _without_copies(files)

    found = {file.name: best for file in files if (best := _best_format(file))}
    telling = {file.name for file in files if _has_content(file) and not is_stranger(file)}
    if graphs := {name: it for name, it in found.items() if name in telling}:
        return _only_format(graphs)

    # Among notes, an empty chat log or a budget.csv is one more file. A new memory is empty too.
    is_meant = has_options or any(plain_name(name).stem == "memory" for name in found)
    is_among_others = len(found) < len(files) or any(Path(folder).glob("[!.]*/"))
    return (
        _only_format(found) if found and (is_meant or not is_among_others) else format_named(FILES)
    )


def members_of(
    file_format: FileFormat, files: Sequence[InputFile], *, has_options: bool = False
) -> Sequence[InputFile]:
    """Return those files of a folder that belong to a format."""
    if file_format.members:
        return file_format.members(files)

    found = [file for file in files if _is_in(file, file_format)]
    return [file for file in found if has_options or not is_stranger(file)]


def better_format(file_format: FileFormat, files: Iterable[InputFile]) -> FileFormat | None:
    """Return the format that overlaps the given one, if it would read more of one of the files."""
    bests = map(_best_format, files if file_format.overlapped_by else ())
    return next((it for it in bests if it and it.name == file_format.overlapped_by), None)


def _is_in(file: InputFile, file_format: FileFormat) -> bool:
    best = _best_format(file, file_format)
    if best and best.name == file_format.overlapped_by:
        return bool(file_format.recognises(file))
    return best is file_format or bool(best and best.overlapped_by == file_format.name)


def is_stranger(file: InputFile) -> bool:
    """Return whether a file has a format's suffix but holds no graph, like a budget.csv."""
    best = _best_format(file)
    if best is None or not best.shares_suffixes or not _has_content(file):
        return False
    return best.recognises(file) == _BY_NAME


def _without_copies(files: Sequence[InputFile]) -> Sequence[InputFile]:
    """Leave out the files in formats that are often a copy, if another file holds a graph."""
    suffixes = {suffix for it in formats().values() if it.is_often_a_copy for suffix in it.suffixes}
    others = [file for file in files if file.suffix not in suffixes]
    graphs = (it for it in others if _has_content(it) and _best_format(it) and not is_stranger(it))
    return others if len(others) < len(files) and any(graphs) else files


def _has_content(file: InputFile) -> bool:
    try:
        return bool(file.head.strip())
    except GZIP_ERRORS:
        return False


def _best_format(file: InputFile, expected: FileFormat | None = None) -> FileFormat | None:
    scores = file.scores
    try:
        for name in _FILE_MODULES:
            if name not in scores:
                scores[name] = format_named(name).recognises(file)
            if scores[name] == _CERTAIN:
                break
    except GZIP_ERRORS:
        # If its name makes it a source, the reader reports the damage.
        if expected and file.suffix in expected.suffixes:
            return expected
        return format_for_new_file(file.name)

    best = max(scores, key=scores.__getitem__)
    return format_named(best) if scores[best] else None


def _only_format(found: dict[str, FileFormat]) -> FileFormat:
    names = {each.name for each in found.values()}
    found = {name: each for name, each in found.items() if each.overlapped_by not in names}
    examples = {each.name: name for name, each in found.items()}
    if len(examples) > 1:
        listing = ", ".join(f"{name} is {each}" for each, name in examples.items())
        raise SourceError(
            f"The files are in different formats: {listing}.",
            hint="Name the files that belong together, or choose with `format=...`."
            " `format='files'` takes them all, as text.",
        )
    return next(iter(found.values()))


def _why_unknown(files: Sequence[InputFile], name: str) -> str:
    is_empty = any(file.name == name and not file.path.stat().st_size for file in files)
    return "the file is empty" if is_empty else "the format is not recognised"


def _choose_hint() -> str:
    return f"Choose with `format=...`: {', '.join([*_FILE_MODULES, FILES, *_live_names()])}."
