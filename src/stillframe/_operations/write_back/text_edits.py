"""Finding the edits that turn the present files into the wanted ones: by line, or by splicing."""

from collections.abc import Sequence

from stillframe._merge.rules import Statement
from stillframe._merge.three_way import Merged
from stillframe._operations.capture.members import Members, digest_of
from stillframe._operations.splicing import Edits, Spliced, splice
from stillframe._operations.write_back.job import Job
from stillframe._operations.write_back.stored_files import EarlierFiles, PlainCopies, mapped
from stillframe._records.changes import changes_in
from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.line_edits import are_separated_differently, their_edits
from stillframe._sources.renumbered_ids import keyed_like


def merged_by_line(
    job: Job, copies: PlainCopies, files: Members, present: StateReader
) -> Edits | None:
    """Return the edits that take back all of one version's lines, comments included.

    Return None if later lines are in the way. Files that only make sense together are never
    merged like this, since reading them back would not show that they had fallen out of step.
    """
    step = job.whole_step
    if step is None or job.is_unit or job.format.is_binary:
        return None
    if not all(map(copies.has_originals, step)):
        return None
    earlier_layout = job.staged.reader(step.before).extras.layout
    if are_separated_differently(earlier_layout, present.extras.layout):
        return None

    before, after = map(copies.originals, step)
    edits: dict[str, Sequence[TextEdit] | None] = {}
    for name in before.keys() | after.keys():
        sides = [side.get(name) for side in (after, files, before)]
        base, ours, theirs = sides
        if base and ours and theirs:
            if (own := _edits_of_file(base, ours, theirs)) is None:
                return None
            if own:
                edits[name] = own
            continue

        base_digest, our_digest, their_digest = (it and digest_of(it.path) for it in sides)
        if their_digest not in (base_digest, our_digest):
            if our_digest != base_digest or job.source.kind != "folder":
                return None
            edits[name] = [TextEdit(0, 0, theirs.path.read_bytes())] if theirs else None
    return edits


def _edits_of_file(base: InputFile, ours: InputFile, theirs: InputFile) -> list[TextEdit] | None:
    """Return the edits that bring their changed lines into ours, or None if any clashes."""
    edits = []
    with mapped(base) as base_text, mapped(ours) as our_text, mapped(theirs) as their_text:
        for edit in their_edits(base_text, our_text, their_text):
            if edit is None:
                return None
            edits.append(edit)
    return edits


def needs_splice(job: Job, present: StateReader, merged: Merged) -> bool:
    """Return whether a merge by line might do harm that reading its result would not show.

    A row that is too short for a later header still reads, and so does a triple written twice.
    """
    if job.whole_step and job.format.has_columns and merged.changes:
        return present.extras.layout != job.staged.reader(job.whole_step.after).extras.layout
    return _brings_back_present_statement(job, present)


def _brings_back_present_statement(job: Job, present: StateReader) -> bool:
    load_rules = job.format.merge_rules.statements
    if job.whole_step is None or load_rules is None:
        return False

    rules, (before, after) = load_rules(), map(job.staged.reader, job.whole_step)

    def statements(state: StateReader, collection: str, key: str) -> set[Statement]:
        value = state.get(collection, key)
        return set((value and rules.statements(Record(collection, key, value))) or ())

    for collection in before.counts:
        for change in changes_in(after, before, collection):
            if change.new and present.stored(collection, change.key) != change.old:
                had, left, has = (
                    statements(it, collection, change.key) for it in (before, after, present)
                )
                if (had - left) & has:
                    return True
    return False


def _base_files(job: Job, copies: PlainCopies) -> list[InputFile]:
    """Return the files of the version that is taken back whole, if its columns may matter."""
    step = job.whole_step
    if step is None or not job.format.has_columns or not all(map(copies.has_originals, step)):
        return []
    before, after = (job.staged.reader(it).extras.layout for it in step)
    return [] if before == after else list(copies.originals(step.after).values())


def spliced(
    job: Job, copies: PlainCopies, files: Members, present: StateReader, merged: Merged
) -> Spliced:
    """Return the edits of just the changed fields and records, or raise `CannotSplice`."""
    kept = list(filter(copies.has_originals, job.earlier))
    likeliest = None
    if kept and present.extras.key and job.format.splice:
        likeliest = keyed_like(job.staged.blocks, present, job.staged.reader(kept[0]))
    # The undone versions show which comments came with them, and which came later.
    versions = EarlierFiles(copies, [*kept, *job.undone] if kept else [])

    edits, warnings, losses = splice(
        job.format,
        files,
        merged.changes,
        present=present,
        wanted=job.staged.reader(merged.holding),
        likeliest=likeliest,
        earlier=versions,
        earlier_subfolder=versions.subfolder,
        embed=job.request.embed,
        options=dict(job.source.options),
        base=_base_files(job, copies),
    )

    comes_or_goes = any(it is None or name not in files for name, it in edits.items())
    if comes_or_goes and job.source.kind != "folder":
        raise CannotSplice("a file would have to come or go, and the source is no folder")
    return Spliced({name: it for name, it in edits.items() if it is None or it}, warnings, losses)
