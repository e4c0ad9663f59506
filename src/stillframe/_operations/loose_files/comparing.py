"""Diffs in which a side is a file or a folder as it is now. Nothing is stored."""

from collections.abc import Sequence
from pathlib import Path

from stillframe._core import refs
from stillframe._core.context import Context
from stillframe._core.staged_work import Staged
from stillframe._operations.capture import capture, members
from stillframe._operations.capture.source_choice import ReadOptions, choose_source, comparable_with
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._operations.capture.status import left_out
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.loose_files.texts import content_of
from stillframe._records.file_records import FILES
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY
from stillframe._records.selection import Selection
from stillframe._sources import registry
from stillframe._sources.files.interface import InputFile
from stillframe._storage.rows import SourceRow


def compare(
    context: Context,
    sides: Sequence[Path | str],
    how: ReadOptions,
    ignore: Sequence[str],
    selection: Selection,
) -> Diff:
    """Compare two sides, each a path or a REF. A path is keyed and masked as the REF's source."""
    targets = {it: refs.resolve(context, it) for it in sides if isinstance(it, str)}
    last = next((it.version.source for it in targets.values() if it.version), None)
    staged = Staged(context)

    sources = {it: choose_source(context, [it], how, last) for it in sides if it not in targets}
    graphs = (it for it in sources.values() if it.format != FILES)
    model = last or next(graphs, None) or [*sources.values()][-1]

    states, name = list[StateReader](), ""
    for side in sides:
        if isinstance(side, str):
            states.append(staged.reader(targets[side].holding))
            continue

        source = comparable_with(context, sources[side], model)
        if source.kind != "database" and not how.format:
            wider = registry.format_named(source.format).overlapped_by
            if wider and wider in (it.format for it in (model, *sources.values())):
                source = source._replace(format=wider)
        if last and how.key is None:
            source = source._replace(key=last.key)
        if last and how.options is None and last.format == source.format:
            source = source._replace(options=last.options)
        reader = SourceReader(context, staged, source, None, like=next(iter(states), None))
        holding, _ = capture.read_source(reader, salvage=False, like=model)
        states.append(staged.reader(holding))
        name = capture.file_name(source)
    notes = left_out(staged)
    return Diff(*states, ignore=ignore, selection=selection, file_name=name, notes=notes)


def compare_versions(
    context: Context, old: InputFile, new: InputFile, key: tuple[str, ...]
) -> Diff:
    """Compare the records of two files that go by other names. An empty file has none."""
    staged = Staged(context)

    formats = {it: registry.format_of_files([it]) for it in (old, new) if content_of(it).strip()}

    def state(file: InputFile, like: StateReader | None = None) -> StateReader:
        if file not in formats:
            return staged.reader(EMPTY)
        wider = (it.name for it in formats.values() if it.name == formats[file].overlapped_by)
        format_name = next(wider, formats[file].name)
        source = SourceRow("file", (file.name,), format_name, key, records_only=True)
        reader = SourceReader(context, staged, source, None, like)
        return staged.reader(reader.files({"": file}, members.digests_of({"": file})))

    before = state(old)
    return Diff(before, state(new, like=before))
