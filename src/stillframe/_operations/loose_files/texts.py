"""Versions of one file, held as bytes: reading their records, and splicing changes into them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from stillframe._core.context import Context
from stillframe._core.staged_work import Staged
from stillframe._errors import InvalidInput
from stillframe._merge.conflicts import Wording
from stillframe._merge.decisions import TAKE, Decisions
from stillframe._merge.three_way import Merged, merge_states
from stillframe._operations.capture import members
from stillframe._operations.capture.source_reader import SourceReader
from stillframe._operations.explain.diffs import Diff
from stillframe._operations.splicing import WRONG_RECORDS, splice
from stillframe._records.file_records import FILES
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY
from stillframe._records.selection import EVERYTHING
from stillframe._sources import registry
from stillframe._sources.files.interface import InputFile, Memo, Reading
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.source_text import edited
from stillframe._storage.rows import SourceRow

T = TypeVar("T")

WORDING = Wording("The two sides clash", "in ours", "base", "ours", "theirs")

# A memo takes many times the memory of its text, so larger texts are read without one.
_MAX_MEMO_TEXT_BYTES = 8 * 1024 * 1024


class ThreeSides(NamedTuple, Generic[T]):
    base: T
    ours: T
    theirs: T


def content_of(file: InputFile) -> bytes:
    """Return a file's bytes, unzipped."""
    with members.unreadable_as_error([file]), file.open() as stream:
        return stream.read()


class TextReader:
    """Reads texts as if each were the file `name`. No text is parsed twice.

    What a reader guesses for the first text holds for the others.
    Readers and splicers take files, so the texts are put in `folder`, which the caller removes.
    """

    def __init__(self, context: Context, source: SourceRow, name: str, folder: Path) -> None:
        self.format = registry.format_named(source.format)
        self.options = dict(source.options)
        self.is_rdf = self.format.merge_rules.statements is not None
        self._staged = Staged(context)
        self._reader = SourceReader(context, self._staged, source, None)
        self._name, self._folder = name, folder
        self._paths: dict[bytes, Path] = {}
        self._states: dict[bytes, StateReader] = {}
        self._memo: Memo = defaultdict(dict)

    def file(self, text: bytes) -> InputFile:
        if text not in self._paths:
            self._paths[text] = self._folder / str(len(self._paths))
            self._paths[text].write_bytes(text)
        return InputFile(self._name, self._paths[text])

    def state(self, text: bytes) -> StateReader:
        """Return a text's records, or raise `InvalidInput`. A blank graph has none."""
        if text not in self._states:
            holding = EMPTY
            if text.strip() or self.format.name == FILES:
                files = {"": self.file(text)}
                holding = self._reader.files(
                    files, members.digests_of(files), memo=self._memo_for(text)
                )
            self._states[text] = self._staged.reader(holding)
            if holding != EMPTY and self._reader.like is None:
                self._reader = self._reader._replace(like=self._states[text])
        return self._states[text]

    def reading(self, text: bytes) -> Reading:
        """Return the settings with which to read a text for something other than its records."""
        return Reading(options=self.options, memo=self._memo_for(text))

    def parses(self, text: bytes) -> bool:
        try:
            self.state(text)
        except InvalidInput:
            return False
        return True

    def holds(self, text: bytes, wanted: StateReader) -> bool:
        """Return whether a text reads back as exactly the wanted records."""
        if not self.parses(text):
            return False
        found = self.state(text)
        return found.holding.state == wanted.holding.state or not (found.state or wanted.state)

    def difference(self, old: bytes, new: bytes) -> Diff:
        return Diff(self.state(old), self.state(new))

    def merged(self, texts: Iterable[bytes], decisions: Decisions) -> tuple[StateReader, Merged]:
        """Merge the records of a base, ours and theirs."""
        merged = self._merge(ThreeSides(*map(self.state, texts)), decisions)
        return self._staged.reader(merged.holding), merged

    def spliced(
        self, text: bytes, wanted: StateReader, earlier: Sequence[bytes], base: bytes = b""
    ) -> bytes:
        """Return a text edited to hold the wanted records, or raise `CannotSplice`.

        What is added takes its spelling and its place from `earlier`, the likeliest first.
        `base` is as in `SpliceRequest`.
        """
        if not base and self.holds(text, wanted):
            return text
        if not (text.strip() and self.parses(text)):
            raise CannotSplice("there is no readable text to edit")

        present, earlier = self.state(text), [it for it in earlier if it.strip()]
        edits = splice(
            self.format,
            {"": self.file(text)},
            self._merge(ThreeSides(present, present, wanted), Decisions(TAKE)).changes,
            present=present,
            wanted=wanted,
            likeliest=self.state(earlier[0]) if earlier and present.extras.key else None,
            earlier=[[self.file(it)] for it in earlier],
            options=self.options,
            base=[self.file(base)] if base else (),
        ).edits
        result = edited(text, edits.get("") or [])
        if not self.holds(result, wanted):
            raise CannotSplice(WRONG_RECORDS)
        return result

    def _memo_for(self, text: bytes) -> Memo | None:
        return self._memo if len(text) <= _MAX_MEMO_TEXT_BYTES else None

    def _merge(self, states: ThreeSides[StateReader], decisions: Decisions) -> Merged:
        return merge_states(
            self._staged.blocks,
            states.ours,
            [(states.base, states.theirs)],
            rules=self.format.merge_rules,
            selection=EVERYTHING,
            decisions=decisions,
            wording=WORDING,
        )
