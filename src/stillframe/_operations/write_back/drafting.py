"""Making the new files under temporary names.

A whole restore or an export writes a version's originals if they suit, and else builds the files
from its records. A revert or a partial restore must leave all other bytes as they are. It takes
the first of these ways that gives exactly the wanted records:

1. Nothing has changed since the version that is reverted: write the originals from before it.
2. Merge the three texts by line.
3. Splice: replace the text of just the changed fields and records.
4. Build the changed files anew. For a text format, that is a last resort, and a format with no
   writer is refused here.

`text_editor.py` has the second and the third.
"""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from stillframe._core import recorded_locations
from stillframe._errors import InvalidInput
from stillframe._merge.three_way import Merged
from stillframe._operations.capture import members
from stillframe._operations.capture.capture import file_name
from stillframe._operations.write_back import reading_back
from stillframe._operations.write_back.draft_files import Draft, is_gzipped
from stillframe._operations.write_back.existing_files import ExistingFiles
from stillframe._operations.write_back.job import Job
from stillframe._operations.write_back.rebuilding import untouched_members
from stillframe._operations.write_back.stored_files import PlainCopies
from stillframe._operations.write_back.text_editor import TextEditor
from stillframe._operations.write_back.workspace import Workspace
from stillframe._records.reader import StateReader
from stillframe._records.roots import OriginalFile
from stillframe._sources import additions
from stillframe._sources.files.gzipped import is_gzip_name
from stillframe._sources.files.splicing import CannotSplice
from stillframe._storage.file_names import is_respelling, require_distinct
from stillframe._storage.rows import Holding

_ALLOW_RENUMBERING = "If nodes must be renumbered, first capture the source with `key='name'`. "


class Drafted(NamedTuple):
    """The new files, ready to replace the target's.

    `result` is what the target will hold, once the draft is in place and `removals` are gone.

    `unread` is the part of it that drafting did not itself read from storage and rehash.
    """

    draft: Draft
    result: Holding
    unread: Holding
    removals: list[Path]


class Drafter:
    """Drafts a graph's files. It keeps only those drafts that differ from what is there."""

    def __init__(self, job: Job, workspace: Workspace, existing: ExistingFiles) -> None:
        self._job = job
        self._workspace = workspace
        self._existing = existing
        self._draft = Draft(job, job.source, workspace.replacement)

    def whole(self, wanted: StateReader) -> Drafted:
        """Draft all of a state, from its originals if they suit the target."""
        if originals := self._originals_to_write(wanted):
            return self._from_originals(wanted, originals)
        self._prepare()
        self._draft.write_records(wanted)
        return self._from_records(wanted, ())

    def in_place(self, present: StateReader, merged: Merged) -> Drafted:
        """Draft the present files with the merge's changes made, and all other bytes kept."""
        job, draft, existing = self._job, self._draft, self._existing.files
        wanted = job.staged.reader(merged.holding)
        with closing(PlainCopies(job, draft.file_name or "")) as copies:
            if job.whole_step and self._is_last_change(present, wanted, copies):
                before = job.staged.reader(job.whole_step.before)
                if originals := self._originals_to_write(before):
                    return self._from_originals(before, originals)

            self._prepare()
            editor = TextEditor(job, draft, copies, existing, present, merged, self._prepare)
            try:
                return self._finished(*editor.run())
            except CannotSplice as error:
                obstacle = str(error)

        if job.format.write is None:
            raise _cannot_edit(job, present, obstacle)
        draft.write_records(wanted)
        untouched = untouched_members(
            job, draft, files=existing, present=present, obstacle=obstacle
        )
        return self._from_records(wanted, untouched)

    def _is_last_change(
        self, present: StateReader, wanted: StateReader, copies: PlainCopies
    ) -> bool:
        """Return whether the files are still as the reverted version left them."""
        assert self._job.whole_step is not None
        before, after = self._job.whole_step
        staged = self._job.staged
        if present.holding.originals != after.originals:
            return False
        if wanted.holding.state != before.state:
            old, new, _ = additions.comparable(staged.reader(before), wanted)
            if old.state != new.state:
                return False

        originals = staged.reader(before).originals
        names = {file.name for file in originals.files} if originals else set()
        fits = self._job.source.kind == "folder" or names == self._existing.files.keys()
        return fits and copies.has_originals(before)

    def _from_originals(self, wanted: StateReader, originals: dict[str, OriginalFile]) -> Drafted:
        job, existing = self._job, self._existing
        self._prepare(originals)
        if job.replaces_members and any("/" in name for name in originals):
            # Even where it stood alone, what the subfolder holds must not mix with what is written.
            folder = recorded_locations.path_of(job.context, job.source.locations[0])
            below = members.files_below(folder, job.format)
            existing.look_at({file.name: file.path for file in below})

        stays = {name for name, it in originals.items() if existing.digests.get(name) == it.sha256}
        for member in sorted(originals.keys() - stays):
            self._draft.write_original(wanted, originals[member], member)

        stays |= {name for name in existing.files if not additions.could_hold_file(wanted, name)}
        drafted = self._finished(wanted.holding, stays)
        return (
            drafted if stays else drafted._replace(unread=wanted.holding._replace(originals=None))
        )

    def _from_records(self, wanted: StateReader, untouched: Iterable[str]) -> Drafted:
        """Read back what the format's writer wrote, with the members that stay beside it."""
        job, draft, files = self._job, self._draft, self._existing.files
        stays = {name: files[name] for name in untouched}
        if job.is_unit:
            for name, file in files.items():
                is_respelled = any(is_respelling(file.path, it) for it in draft.paths.values())
                if name not in draft.paths and not is_respelled:
                    stays[name] = file
        result = reading_back.read_back(job, wanted, draft.files() | stays, draft.losses)
        return self._finished(result, stays)

    def _finished(self, result: Holding, stays: Iterable[str]) -> Drafted:
        """Drop the drafts that change nothing. Files that are not among `stays` or drafted go."""
        draft, existing, replacement = self._draft, self._existing, self._workspace.replacement
        existing.look_at(draft.paths)
        kept = {*draft.paths, *stays}
        if self._job.source.kind == "folder" and draft.paths:
            require_distinct(kept, beside=next(iter(replacement.temporaries.values())))

        for name, file in draft.files().items():
            if name in existing.files and draft.digest_of(name, file) == existing.digests[name]:
                replacement.drop(draft.paths[name])

        removals = [file.path for name, file in existing.files.items() if name not in kept]
        return Drafted(draft, result, result, removals)

    def _prepare(self, names: Iterable[str] = ()) -> None:
        """Create the folders that the target needs, and those for the members in `names`."""
        source = self._job.source
        paths = [recorded_locations.path_of(self._job.context, it) for it in source.locations]
        if source.kind == "folder":
            folders = sorted({*paths, *(self._draft.path_for(name).parent for name in names)})
        else:
            folders = [path.resolve().parent for path in paths]
        self._workspace.prepare(folders)

    def _originals_to_write(self, wanted: StateReader) -> dict[str, OriginalFile]:
        """Return the originals by the member that each becomes, if they suit the target."""
        originals, source = wanted.originals, self._job.source
        if originals is None or originals.format not in (None, source.format):
            return {}

        files = originals.files
        origin = self._job.origin.version
        own_name = file_name(origin.source if origin else None)
        if source.kind != "file":
            return {file.name or own_name: file for file in files}

        name = self._draft.file_name or ""
        if len(files) == 1:
            is_renamed = name != (files[0].name or own_name) and originals.format is not None
            if not is_renamed or is_gzipped(wanted, files[0]) == is_gzip_name(name):
                return {"": files[0]}
        if originals.format is None:
            raise InvalidInput("This snapshot is several files kept as bytes. Name a folder.")
        return {}


def _cannot_edit(job: Job, present: StateReader, obstacle: str) -> InvalidInput:
    may_renumber = job.format.merge_rules.renumbers_ids and not present.extras.key
    return InvalidInput(
        f"This change cannot be made in the text as it is now ({obstacle}), and the format"
        f" {job.format.name} is not written anew. Nothing was changed.",
        hint=(_ALLOW_RENUMBERING if may_renumber else "")
        + "Make it by hand: `repo.diff(A, B)` lists what a version changed. Or put"
        " back a whole version with `repo.restore(REF)`.",
    )
