"""`merge_file`: the three-way merge of one file, from reading its versions to replacing it."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from stillframe._core import outcomes
from stillframe._core.context import Context
from stillframe._errors import Conflict, InvalidInput, SourceError
from stillframe._merge.conflicts import DecidedConflict, conflict_error
from stillframe._merge.decisions import KEEP, TAKE, Decisions
from stillframe._merge.referee import Referee
from stillframe._operations import conflict_files
from stillframe._operations.loose_files.markers import marked_conflicts, with_markers
from stillframe._operations.loose_files.merged_text import cannot_write, merged_text
from stillframe._operations.loose_files.namespaces import divided_decisions, follow_namespaces
from stillframe._operations.loose_files.texts import WORDING, TextReader, ThreeSides, content_of
from stillframe._records.file_records import FILES
from stillframe._sources import registry
from stillframe._sources.files.gzipped import gzipped, is_gzip, is_gzip_name
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.rdf.declarations import rebound
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.renumbered_ids import mistaken_node
from stillframe._storage.atomic_files import atomically_written
from stillframe._storage.rows import SourceRow


@dataclass(frozen=True)
class FileMerge:
    """What `merge_file` did. `conflicts` are those that were decided, and how."""

    output: str
    format: str
    conflicts: tuple[DecidedConflict, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class FileMergeRequest:
    """The arguments of `merge_file`, and those that only git's driver gives.

    `name` stands in for the files' own names. With a `marker_size`, conflicts are marked.
    """

    paths: ThreeSides[Path]
    output: Path
    name: str | None = None
    format: str | None = None
    key: Sequence[str] = ()
    options: Mapping[str, str] | None = None
    on_conflict: str | Iterable[str] | None = None
    conflicts: str | os.PathLike[str] | None = None
    resolve: conflict_files.Resolutions | None = None
    marker_size: int | None = None


def merge_files(context: Context, request: FileMergeRequest) -> FileMerge:
    """Write the merged file. Raise `Conflict` for undecided conflicts, also after marking them.

    The warnings about a marked file are that error's notes.
    """
    answered = conflict_files.read_resolutions(request.resolve)
    decisions = Decisions.of(request.on_conflict, answered)
    _check_paths(request)

    report = partial(conflict_files.write_conflicts, request.conflicts, answered)

    files = ThreeSides(*(InputFile(request.name or it.name, it) for it in request.paths))
    texts = ThreeSides(*map(content_of, files))
    source, name = _source(request, files, texts)
    with tempfile.TemporaryDirectory(prefix="stillframe-") as folder:
        reader = TextReader(context, source, name, Path(folder))
        _require_readable(reader, texts)
        may_move = reader.format.merge_rules.renumbers_ids and not source.key
        base, ours, theirs = map(reader.state, texts)
        if is_renumbered := may_move and mistaken_node(base, ours, theirs):
            reader = TextReader(context, source._replace(key=("name",)), name, Path(folder))
        try:
            text, decided, warnings = _merge(reader, texts, decisions)
        except Conflict as error:
            report(error.details)
            if error.details and request.marker_size and reader.format.is_binary:
                error.add_note("This file can hold no markers, so it stays as ours, unmerged.")
            elif error.details and request.marker_size:
                text, notes = _marked(reader, texts, decisions, request.marker_size)
                _write(request, texts, text)
                for note in notes:
                    error.add_note(note)
            raise

    if is_renumbered:
        warnings += ("The nodes have been renumbered, so they were matched by their labels.",)
    report(decided)
    _write(request, texts, text)
    return FileMerge(str(request.output), source.format, decided, warnings)


def _merge(
    reader: TextReader, texts: ThreeSides[bytes], decisions: Decisions
) -> tuple[bytes, tuple[DecidedConflict, ...], tuple[str, ...]]:
    """Return the merged text, the conflicts that were decided, and warnings."""
    about_namespaces, about_records = divided_decisions(decisions)
    referee = Referee(about_namespaces)
    texts = follow_namespaces(reader, texts, referee).texts
    try:
        wanted, merged = reader.merged(texts, about_records)
    except Conflict as error:
        if referee.undecided:
            raise conflict_error([*referee.undecided, *error.details], WORDING) from None
        raise
    referee.conclude(WORDING)

    text, warnings = merged_text(reader, texts, wanted, merged)
    return text, (*referee.decided, *merged.decided), (*merged.warnings, *warnings)


def _marked(
    reader: TextReader, texts: ThreeSides[bytes], decisions: Decisions, size: int
) -> tuple[bytes, list[str]]:
    """Merge with our side of each conflict, splice their side into that, and mark what differs."""
    about_namespaces, about_records = divided_decisions(decisions)
    texts, disputed = follow_namespaces(reader, texts, Referee(about_namespaces))
    kept, warnings = merged_text(
        reader, texts, *reader.merged(texts, replace(about_records, default=KEEP))
    )

    wanted, merged = reader.merged(texts, replace(about_records, default=TAKE))
    try:
        taken = reader.spliced(kept, wanted, [texts.theirs, texts.base])
    except CannotSplice as obstacle:
        if kept.strip() and reader.format.name != FILES:
            raise cannot_write(obstacle) from None
        taken, _ = merged_text(reader, texts, wanted, merged)
    if disputed:
        taken = rebound(reader.format.name, taken, disputed)
    return with_markers(kept, taken, size, reader.parses), warnings


def _check_paths(request: FileMergeRequest) -> None:
    for path in (*request.paths, request.output):
        if path.is_dir():
            raise InvalidInput(f"{path} is a folder, and a file is wanted. Nothing was changed.")
    for path in request.paths:
        if not (path.is_file() or str(path) == os.devnull):
            raise SourceError(f"{path}: there is no such file. Nothing was changed.")
    if request.output.exists() and not request.output.is_file():
        raise InvalidInput(f"{request.output} is no ordinary file. Nothing was changed.")

    if request.conflicts is not None:
        conflict_files.require_replaceable(request.conflicts)
        if Path(request.conflicts).resolve() in map(Path.resolve, (*request.paths, request.output)):
            raise InvalidInput("The conflicts need a file of their own. Nothing was changed.")


def _source(
    request: FileMergeRequest, files: ThreeSides[InputFile], texts: ThreeSides[bytes]
) -> tuple[SourceRow, str]:
    """Return how all three versions are read, and under which name. Ours has the first say."""
    pairs = ((files.ours, texts.ours), (files.theirs, texts.theirs), (files.base, texts.base))
    model = next((file for file, text in pairs if text.strip()), files.ours)
    if request.format:
        file_format = registry.format_named(request.format)
    elif request.name:
        # Git merges by line whatever its driver does not know.
        file_format = registry.format_of_files([model])
    else:
        graphs = (file for file, text in pairs if text.strip() and registry.is_recognised(file))
        graph = next(graphs, None)
        file_format = registry.format_of_files([graph]) if graph else registry.format_named(FILES)

    options = request.options or {}
    registry.check_options(file_format.name, options)
    source = SourceRow("file", (model.name,), file_format.name, tuple(request.key))
    return source._replace(options=tuple(sorted(options.items())), records_only=True), model.name


def _require_readable(reader: TextReader, texts: ThreeSides[bytes]) -> None:
    # A table's reader would take markers for rows. Git leaves them in a base that it has merged
    # from several. Only those that all three versions have can be meant as content.
    marked = [{it[2:] for it in marked_conflicts(text)} for text in texts]
    for side, text, conflicts in zip(texts._fields, texts, marked, strict=True):
        if conflicts - set.intersection(*marked):
            raise SourceError(f"The file that is {side} has conflict markers in it.")
        try:
            reader.state(text)
        except SourceError as error:
            message = f"The file that is {side} cannot be read as {reader.format.name}: {error}"
            raise SourceError(message, hint=error.hint) from error


def _write(request: FileMergeRequest, texts: ThreeSides[bytes], text: bytes) -> None:
    """Write the output. Raise `Conflict` if it is ours, and that has changed since it was read."""
    ours, output = request.paths.ours, request.output
    is_zipped = is_gzip_name(output.name)
    if output.resolve() == ours.resolve():
        if content_of(InputFile(ours.name, ours)) != texts.ours:
            raise Conflict(f"{ours} changed meanwhile. Nothing was written.", hint="Try again.")
        if text == texts.ours:
            return
        is_zipped = is_gzip(ours if texts.ours else request.paths.theirs)

    with atomically_written(output) as stream:
        stream.write(gzipped(text) if is_zipped else text)
        outcomes.note_change(
            f"{output} is either as it was or wholly merged.", "Look at it before you merge again."
        )
