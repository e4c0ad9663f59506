"""Editing the stored files of one version in place, so that they hold just its records that stay.

An edit is accepted only if reading it back gives exactly those records, and the text is gone.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from stillframe._core.context import Context
from stillframe._core.staged_work import Staged
from stillframe._errors import InvalidInput
from stillframe._operations.capture.capture import file_name
from stillframe._operations.capture.members import Members, digests_of
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._operations.erase.edit_check import says_the_same
from stillframe._operations.erase.file_texts import is_text, texts_of_file, with_text_replaced
from stillframe._operations.erase.subject import Subject
from stillframe._operations.erase.working_copies import working_folder
from stillframe._operations.splicing import Edits, splice
from stillframe._records.changes import changes_between
from stillframe._records.reader import StateReader
from stillframe._records.record import RecordChange
from stillframe._records.roots import OriginalFile, Originals
from stillframe._sources import registry
from stillframe._sources.files.gzipped import gzipped, is_gzip
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.source_text import edited
from stillframe._storage.rows import Holding, SourceRow, VersionRow
from stillframe._tree.chunks import read_bytes


def copied_out(
    state: StateReader, files: Sequence[OriginalFile], own_name: str, folder: Path
) -> Members:
    """Write stored files into a folder. A source's only file is stored without its `own_name`."""
    copies = {}
    for number, file in enumerate(files):
        copies[file.name] = copy = InputFile(file.name or own_name, folder / f"stored-{number}")
        with copy.path.open("wb") as stream:
            stream.writelines(read_bytes(state.blocks, file.root, file.size_bytes))
    return copies


class GraphOriginals:
    """The files of a version in any format but `files`. `dropped` says which could not be kept."""

    def __init__(
        self,
        context: Context,
        staged: Staged,
        subject: Subject,
        present: StateReader,
        originals: Originals,
        source: SourceRow | None,
    ) -> None:
        self._context, self._staged, self._subject = context, staged, subject
        self._present, self._files = present, originals.files
        self._format = registry.format_named(originals.format or "")
        self._own_name = file_name(source) or "file"
        self.dropped: list[str] = []

    def without_subject(self, wanted: StateReader, changes: Sequence[RecordChange]) -> Holding:
        """Return the holding that has the wanted records, with its edited files or else none."""
        subject, blocks = self._subject, self._present.blocks
        holders = {it.name for it in self._files if subject.has_text(blocks, it)}
        gone = self._unread_files_that_go(holders, has_changes=bool(changes))
        is_named = any(subject.text.is_in(it.name) for it in self._files)
        if not (changes or holders or gone or is_named):
            return wanted.holding._replace(originals=self._present.holding.originals)

        files = [it for it in self._files if it.name not in gone]
        # Without its other stores as records, a file would be left out of step with them.
        is_in_step = "unread" in self._present.extras.layout or not (
            changes and self._format.losses_of_edit(self._present.extras.layout)
        )

        with working_folder() as folder:
            stored = copied_out(self._present, files, self._own_name, folder)
            for draft in self._drafts(stored, holders, wanted, changes) if is_in_step else ():
                if holding := self._read_back(draft, wanted, {it[:2] for _, it in changes if it}):
                    self.dropped = list(dict.fromkeys(map(self._as_reported, gone)))
                    return holding
        self.dropped = [it.name or self._own_name for it in self._files]
        return wanted.holding._replace(originals=None)

    def _as_reported(self, name: str) -> str:
        subfolder = f"{self._format.subfolder}/"
        return subfolder if name.startswith(subfolder) else name

    def _unread_files_that_go(self, holders: set[str], *, has_changes: bool) -> list[str]:
        """Return the files that are dropped although they are not read as records.

        Such a file may hold vectors that were made from the erased records.
        """
        subfolder, blocks = self._format.subfolder, self._present.blocks
        below = [it for it in self._files if subfolder and it.name.startswith(f"{subfolder}/")]
        # A store there may keep its deleted rows, and makes sense only whole.
        is_held = (
            it.name in holders or self._subject.is_mentioned_in_file(blocks, it) for it in below
        )
        gone = [it.name for it in below] if has_changes or any(is_held) else []

        for file in self._files:
            if file.name in self._present.extras.layout.get("unread", ()):
                is_binary = not is_text(next(read_bytes(blocks, file.root, file.size_bytes), b""))
                is_suspect = is_binary or self._subject.is_mentioned_in_file(blocks, file)
                if file.name in holders or (has_changes and is_suspect):
                    gone.append(file.name)
        return gone

    def _drafts(
        self,
        stored: Members,
        holders: set[str],
        wanted: StateReader,
        changes: Sequence[RecordChange],
    ) -> Iterator[Members]:
        """Yield the ways to edit the files, the one that changes least of their text first."""
        subject = self._subject
        plain = {name: _unzipped(file) for name, file in stored.items()}
        if subject.text and all(old and new for old, new in changes if not self._has_statements):
            yield from self._draft(stored, plain, {}, holders, subject.text.in_text)
        if not changes:
            yield from () if subject.text else [stored]
            return

        with suppress(CannotSplice, InvalidInput):
            edits = self._spliced(plain, wanted, changes)
            # Comments may name what goes. If records that stay do so too, this is not accepted.
            if subject.has_words and not self._format.is_binary:
                yield from self._draft(stored, plain, edits, holders, self._without_any_trace)
            yield from self._draft(stored, plain, edits, holders, subject.text.in_text)

    @property
    def _has_statements(self) -> bool:
        return self._format.merge_rules.statements is not None

    def _without_any_trace(self, text: str) -> str:
        return self._subject.without_words(self._subject.text.in_text(text))

    def _spliced(
        self, plain: Members, wanted: StateReader, changes: Sequence[RecordChange]
    ) -> Edits:
        present, options = self._present, self._present.extras.options
        edits = splice(
            self._format,
            plain,
            changes,
            present=present,
            wanted=wanted,
            earlier=(),
            options=options,
        ).edits
        if not edits.keys() <= plain.keys():
            raise CannotSplice("a file would have to come")
        return edits

    def _draft(
        self,
        stored: Members,
        plain: Members,
        edits: Edits,
        holders: set[str],
        replace: Callable[[str], str],
    ) -> Iterator[Members]:
        """Yield the files with some edits and replacements made, unless the text is still there."""
        text, draft = self._subject.text, {}
        for name, file in stored.items():
            path, its_edits = file.path, edits.get(name, ())
            if its_edits is None:
                continue
            if its_edits or name in holders:
                data = plain[name].path.read_bytes()
                data = (
                    self._format.without_leftovers(edited(data, its_edits)) if its_edits else data
                )
                data = with_text_replaced(data, replace)
                if text and any(map(text.is_in, texts_of_file([data]))):
                    return
                path = file.path.with_suffix(".draft")
                path.write_bytes(data if plain[name] is file else gzipped(data))
            draft[text.in_text(name)] = InputFile(text.in_text(file.name), path)
        yield draft

    def _read_back(
        self, files: Members, wanted: StateReader, edited: set[tuple[str, str]]
    ) -> Holding | None:
        extras, text = self._present.extras, self._subject.text
        source = SourceRow(
            "file" if "" in files else "folder",
            (self._own_name,),
            self._format.name,
            key=tuple(map(text.in_text, extras.key)),
            options=tuple((name, text.in_text(it)) for name, it in extras.options.items()),
        )
        previous = VersionRow(self._present.holding, (), None, 0, None, "")
        reader = SourceReader(self._context, self._staged, source, previous)

        # A damaged line may be one of the erased records, so it can stay only if none is erased.
        for salvage in (False,) if self._subject.has_records else (False, True):
            with suppress(InvalidInput):
                holding = reader.files(files, digests_of(files), salvage=salvage)
                read = self._staged.reader(holding)
                is_right = says_the_same(wanted, read, edited) and not self._renames(wanted, read)
                return holding if is_right else None
        return None

    def _renames(self, wanted: StateReader, read: StateReader) -> bool:
        """Return whether an erased name was replaced inside the key of a record that stays."""
        keys = (it.key for it in changes_between(wanted, read) if it.old is None)
        return not self._subject.text and any(self._subject.marker in key for key in keys)


def _unzipped(file: InputFile) -> InputFile:
    if not is_gzip(file.path):
        return file
    copy = InputFile(file.name, file.path.with_suffix(".plain"))
    with file.open() as content, copy.path.open("wb") as stream:
        shutil.copyfileobj(content, stream)
    return copy
