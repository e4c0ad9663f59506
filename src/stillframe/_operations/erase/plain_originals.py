"""Erasing from the stored files of the format `files`, and from those kept as bytes alone."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import sha256

from stillframe._operations.erase.file_texts import is_text, texts_of_file, with_text_replaced
from stillframe._operations.erase.subject import Subject
from stillframe._records.file_records import BYTES, FILES, RECORDS, records_of
from stillframe._records.reader import StateReader
from stillframe._records.record import Record, RecordChange
from stillframe._records.roots import OriginalFile, Originals
from stillframe._sources.files.gzipped import GZIP_MAGIC
from stillframe._sources.files.plain.document_texts import WantedDocument
from stillframe._sources.files.splicing import CannotSplice
from stillframe._storage.blocks import Blocks
from stillframe._tree.chunks import put_bytes, read_bytes


class PlainOriginals:
    """The files of one version. `dropped` says which could not be kept."""

    def __init__(
        self, blocks: Blocks, subject: Subject, present: StateReader, originals: Originals
    ) -> None:
        self._blocks, self._subject, self._present = blocks, subject, present
        self._format = originals.format
        self._files = {file.name: file for file in originals.files}
        self.dropped: list[str] = []

    def bytes_alone(self) -> Originals:
        """Erase from files that were stored as bytes alone.

        No record can be found in them, so a file that names the subject is dropped whole.
        """
        subject, kept = self._subject, []
        for file in self._files.values():
            is_mentioned = subject.is_mentioned_in_file(self._blocks, file)
            if new := None if is_mentioned else self._without_text(file):
                kept.append(new._replace(name=subject.text.in_text(file.name)))
            else:
                self.dropped.append(file.name or "a file that is kept as bytes")
        return Originals(None, tuple(kept))

    def with_binary_files(self, changes: Sequence[RecordChange]) -> list[RecordChange]:
        """Return the changes, and those to the records that only have the hash of their file."""
        by_place = {old[:2]: RecordChange(old, new) for old, new in changes if old}
        for name, file in list(self._files.items()):
            if not self._subject.has_text(self._blocks, file):
                continue
            old = Record(FILES, name, self._present.get(FILES, name) or {})
            new = by_place.get(old[:2], RecordChange(old, old)).new
            if old.value.get("type") != BYTES or new is None:
                continue

            if replaced := self._without_text(file):
                self._files[name] = replaced
                facts = {"size_bytes": replaced.size_bytes, "sha256": replaced.sha256.hex()}
                by_place[old[:2]] = RecordChange(old, new._replace(value=new.value | facts))
            else:
                self.dropped.append(name)
                by_place[old[:2]] = RecordChange(old, None)
        return list(by_place.values())

    def for_records(self, wanted: StateReader, changes: Sequence[RecordChange]) -> Originals:
        """Return the files that go with the wanted records, each document edited in place."""
        changed = set(self._changed_files(changes))
        kept = []
        for old_name, file in self._files.items():
            name = self._subject.text.in_text(old_name)
            if not (records := records_of(wanted, name)):
                continue
            is_document = records[0].value["type"] != BYTES
            if is_document and (old_name in changed or self._subject.has_text(self._blocks, file)):
                new = self._document(file, WantedDocument(records, wanted.extras.key))
                if new is None:
                    self.dropped.append(old_name)
                    continue
                file = new
            kept.append(file._replace(name=name))
        return Originals(self._format, tuple(kept))

    def _changed_files(self, changes: Sequence[RecordChange]) -> Iterator[str]:
        for old, _ in changes:
            if old and old.collection == FILES:
                yield old.key
            elif old and old.collection == RECORDS:
                yield from [old.value["file"]] if "file" in old.value else self._files

    def _document(self, file: OriginalFile, wanted: WantedDocument) -> OriginalFile | None:
        subject, data = self._subject, self._read(file)

        def without_text(content: bytes) -> bytes:
            return with_text_replaced(content, subject.text.in_text)

        for draft in dict.fromkeys((without_text(data), data)):
            with suppress(CannotSplice):
                new = without_text(wanted.edited(draft, (), None))
                # Comments may name what goes. If fields that stay do so too, they are left.
                for text in (with_text_replaced(new, subject.without_words), new):
                    if wanted.is_held_by(text):
                        return self._stored(file, text)
        return None

    def _without_text(self, file: OriginalFile) -> OriginalFile | None:
        """Return the file with the text replaced, or None if that would break it or miss some."""
        text = self._subject.text
        if not self._subject.has_text(self._blocks, file):
            return file
        data = self._read(file)
        if not (is_text(data) or data.startswith(GZIP_MAGIC)) or data.startswith(b"%PDF"):
            return None
        data = with_text_replaced(data, text.in_text)
        return None if any(map(text.is_in, texts_of_file([data]))) else self._stored(file, data)

    def _read(self, file: OriginalFile) -> bytes:
        return b"".join(read_bytes(self._blocks, file.root, file.size_bytes))

    def _stored(self, old: OriginalFile, data: bytes) -> OriginalFile:
        root = put_bytes(self._blocks, data, similar=old.root)
        return OriginalFile(old.name, len(data), sha256(data).digest(), root)
