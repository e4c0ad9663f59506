"""The bytes that each file in the format `files` is to have.

A text is in its record. Other bytes come from the originals of a version that has them. A document
is edited in place, so that it keeps its comments and layout.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property, partial
from hashlib import sha256

from stillframe._merge.plain_files.moved_files import moved_files
from stillframe._operations.write_back.draft_files import Draft
from stillframe._operations.write_back.job import Job
from stillframe._records.changes import changes_in
from stillframe._records.file_records import BYTES, FILES, RECORDS, TEXT, records_of, text_of_file
from stillframe._records.original_bytes import checked_pieces
from stillframe._records.reader import StateReader
from stillframe._records.record import Fields
from stillframe._records.roots import OriginalFile
from stillframe._records.stored import load_value
from stillframe._sources.files.plain.document_texts import WantedDocument
from stillframe._sources.files.plain.documents import SYNTAXES
from stillframe._sources.files.plain.folders import FolderEntry
from stillframe._sources.files.splicing import CannotSplice
from stillframe._storage.rows import Holding
from stillframe._tree.chunks import put_bytes

# Returns a file's bytes in pieces. Nothing is read before, so that no two files are in memory.
NewContent = Callable[[], Iterable[bytes]]


class _VersionFiles:
    """The originals of one version, under the names that their files have in `wanted`."""

    def __init__(self, job: Job, holding: Holding, wanted: StateReader) -> None:
        self.state = state = job.staged.reader(holding)
        originals = state.originals
        files = originals.files if originals and originals.format == FILES else ()
        moves = moved_files(state, wanted)
        self.former_names = {new: old for old, new in moves.items()}
        self.files = {moves.get(file.name, file.name): file for file in files}


class FileContents:
    """Works out the new bytes of each file that differs between `present` and `wanted`.

    `originals` are those of the result, once `new_content` has seen all that may change.
    """

    def __init__(
        self,
        job: Job,
        present: StateReader,
        wanted: StateReader,
        entries: Mapping[str, FolderEntry],
        draft: Draft,
    ) -> None:
        self._job, self._present, self._wanted = job, present, wanted
        self._entries, self._draft = entries, draft
        self._version = cache(partial(_VersionFiles, job, wanted=wanted))
        self._by_digest = cache(self._originals_by_digest)
        self._now = self._version(present.holding)
        # Nothing in the clear may stand in for masked content.
        self._is_masked = wanted.extras.masking is not None or job.context.is_masked
        self.keeps_originals = job.source.keeps_originals and not self._is_masked
        # What an edited text has outside its fields is not masked, so it must not be stored.
        self._blocks = (job.staged if self.keeps_originals else job.staged.scratch()).blocks
        self.originals = {
            name: file._replace(name=name)
            for name, file in self._now.files.items()
            if wanted.stored(FILES, name)
        }

    def names_that_may_change(self) -> list[str]:
        """Return the files whose records differ, and those whose comments or layout may."""
        names = {it.key for it in changes_in(self._present, self._wanted, FILES)}
        for change in changes_in(self._present, self._wanted, RECORDS):
            for stored in filter(None, (change.old, change.new)):
                name = load_value(self._wanted.blocks, stored).get("file")
                names.update([name] if name else self._wanted.keys(FILES))
        for base, theirs in self._steps:
            differing = {it for it in theirs.files if _hash(base, it) != _hash(theirs, it)}
            names.update(it for it in differing if self._is_chosen_whole(it))
        return sorted(names)

    def new_content(self, name: str) -> NewContent | None:
        """Return what a file is to hold, or None if it stays as it is."""
        value = self._wanted.get(FILES, name) or {}
        is_as_now = self._wanted.stored(FILES, name) == self._present.stored(FILES, name)
        self.originals.pop(name, None)
        if value["type"] == TEXT:
            return None if is_as_now else partial(self._text, name)
        if value["type"] not in (BYTES, *SYNTAXES):
            # A link and an empty folder have no bytes.
            return None if is_as_now else lambda: ()
        file = self._binary(name, value) if value["type"] == BYTES else self._document(name)
        if file is None:
            return None
        self.originals[name] = file._replace(name=name)
        is_unchanged = is_as_now and file.sha256 == _hash(self._now, name)
        return None if is_unchanged else partial(self._pieces, file)

    @cached_property
    def _steps(self) -> list[tuple[_VersionFiles, _VersionFiles]]:
        """The changes whose lines are to be made: each a base, and what it became."""
        job = self._job
        if self._is_masked:
            return []
        if job.request.action == "revert":
            steps = list(zip(reversed(job.undone), reversed(job.earlier), strict=True))
        elif job.request.action == "merge":
            steps = [(job.whole_step.after, job.whole_step.before)] if job.whole_step else []
        else:
            steps = [(self._present.holding, job.content)]
        return [(self._version(base), self._version(theirs)) for base, theirs in steps]

    def _is_chosen_whole(self, name: str) -> bool:
        """Return whether a file's comments and layout go back too, and not only some fields."""
        selection, value = self._job.request.selection, self._wanted.get(FILES, name)
        if value is None or selection.fields:
            return False
        names = {name, self._now.former_names.get(name, name)}
        return not selection or any(self._chosen(FILES, it, value) for it in names)

    @cached_property
    def _chosen(self) -> Callable[..., bool]:
        others = (side.state for step in self._steps for side in step)
        selection = self._job.request.selection
        return selection.bind(self._present, self._wanted, *others, check_names=False).includes

    def _text(self, name: str) -> list[bytes]:
        return [(self._wanted.get(FILES, name) or {})["text"].encode()]

    def _binary(self, name: str, value: Fields) -> OriginalFile | None:
        """Return a stored file with the hash that a record names. If none is kept, note a loss."""
        if not self._is_masked:
            for holding in self._holdings():
                if file := self._by_digest(holding).get(value["sha256"]):
                    return file
        self._draft.losses.append(f"{name}: its bytes are not available, so it is not written")
        return None

    def _originals_by_digest(self, holding: Holding) -> dict[str, OriginalFile]:
        originals = self._job.staged.reader(holding).originals
        return {it.sha256.hex(): it for it in originals.files} if originals else {}

    def _holdings(self) -> Iterator[Holding]:
        """Yield the versions whose originals may serve, the likeliest first.

        A version that moved only head has none, so its history is searched too.
        """
        job = self._job
        yield from (*job.earlier, job.content, self._present.holding)
        version = job.origin.version
        if version and version.source and version.source.keeps_originals:
            history = job.context.store.versions.history(version)
            yield from (it.holding for it in history if not it.expired)

    def _document(self, name: str) -> OriginalFile | None:
        """Return a document's text with the wanted fields. If none can be made, note a loss."""
        job = self._job
        if not job.merge and self._steps and (own := self._steps[0][1].files.get(name)):
            return own

        document = WantedDocument(records_of(self._wanted, name), self._wanted.extras.key)
        present = self._present_text(name)
        sides = self._steps if self._is_chosen_whole(name) else ()
        texts = ((self._text_in(base, name), self._text_in(theirs, name)) for base, theirs in sides)
        steps = [
            (base, theirs) for base, theirs in texts if base is not None and theirs is not None
        ]
        versions = () if self._is_masked else map(self._version, self._holdings())
        earlier = next((it.files[name] for it in versions if name in it.files), None)

        try:
            text = document.edited(present, steps, earlier and self._read(earlier))
            if document.has_clashed and text == present and _changes_only_text(self._steps, name):
                self._draft.warnings.append(
                    f"{name} keeps its comments and layout, as the same lines were edited since."
                )
        except CannotSplice as obstacle:
            if present is not None:
                self._draft.losses.append(f"{name}: its comments and layout, since {obstacle}")
            try:
                text = document.anew(present)
            except CannotSplice as error:
                self._draft.losses.append(f"{name}: {error}, so it is not written")
                return None

        similar = self._now.files[name].root if name in self._now.files else None
        root = put_bytes(self._blocks, text, similar=similar)
        return OriginalFile(name, len(text), sha256(text).digest(), root)

    def _present_text(self, name: str) -> bytes | None:
        """Return the text that a document has now. An export owes nothing to what it overwrites."""
        old_name = self._now.former_names.get(name, name)
        entry, value = self._entries.get(old_name), self._present.get(FILES, old_name)
        if self._job.is_export or not (entry and value and value["type"] in (TEXT, *SYNTAXES)):
            return None
        with entry.open() as stream:
            return stream.read()

    def _text_in(self, version: _VersionFiles, name: str) -> bytes | None:
        if name in version.files:
            return self._read(version.files[name])
        return text_of_file(version.state, version.former_names.get(name, name))

    def _read(self, file: OriginalFile) -> bytes:
        return b"".join(self._pieces(file))

    def _pieces(self, file: OriginalFile) -> Iterator[bytes]:
        return checked_pieces(self._blocks, file, file.name)


def _hash(version: _VersionFiles, name: str) -> bytes | None:
    return version.files[name].sha256 if name in version.files else None


def _changes_only_text(steps: list[tuple[_VersionFiles, _VersionFiles]], name: str) -> bool:
    """Return whether the steps changed none of a document's records."""

    def records(version: _VersionFiles) -> list[Fields]:
        own = version.former_names.get(name, name)
        return [it.value for it in records_of(version.state, own)]

    return all(records(base) == records(theirs) for base, theirs in steps)
