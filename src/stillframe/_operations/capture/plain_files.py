"""Reading a source in the format `files`. Every byte of every file is read, each time."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import IO, cast

from stillframe._core import recorded_locations
from stillframe._core.context import Context
from stillframe._errors import InvalidInput, SourceError
from stillframe._operations.capture.hashing_stream import HashingStream
from stillframe._operations.capture.members import listing, unreadable_as_error
from stillframe._operations.capture.source_reader import SourceReader, changed_error
from stillframe._records import roots
from stillframe._records.file_records import BYTES, FILES, FOLDER, LINK, RECORDS, SINGLE_FILE, TEXT
from stillframe._records.record import Fields, Record
from stillframe._sources.files.plain.contents import read_content
from stillframe._sources.files.plain.documents import syntax_of
from stillframe._sources.files.plain.folders import FolderEntry, FolderTree
from stillframe._storage.file_names import stored_name
from stillframe._storage.rows import Holding, SourceRow
from stillframe._tree.chunks import put_bytes

_SMALL_BYTES = 64 * 1024


def tree_of(context: Context, source: SourceRow) -> FolderTree:
    return FolderTree(
        recorded_locations.paths_of(context, source),
        dict(source.options),
        is_one_folder=source.kind == "folder",
        repository=context.store.database.folder,
    )


def require_present(tree: FolderTree) -> None:
    """One of several paths may have been removed. If all have, the place is more likely wrong."""
    if not any(path.is_file() or path.is_dir() for path in tree.tops.values()):
        raise SourceError(
            f"{next(iter(tree.tops.values()))}: there is no such file or folder.",
            hint="`repo.restore('head')` puts it back.",
        )


def read_plain_files(reader: SourceReader, own_name: str | None) -> tuple[Holding, dict[str, int]]:
    """Return what the source holds, and its files' modes. A single file may go by `own_name`."""
    tree = tree_of(reader.context, reader.source)
    require_present(tree)
    entries = tree.entries()
    if own_name and reader.source.kind == "file":
        entries = (entry._replace(name=own_name) for entry in entries)

    reading = TreeReading(reader)
    holding = reading.holding(entries)
    reading.require_key_in_use(holding)
    for reason, names in tree.left_out.items():
        reader.staged.warnings.append(f"Left out, as {reason}: {listing(names)}.")
    for remark, names in reading.remarks.items():
        reader.staged.warnings.append(f"{remark}: {listing(names)}.")
    return holding, reading.modes


class TreeReading:
    """Stages some entries. `entries` and `digests` then have each, and its hash, by name."""

    def __init__(self, reader: SourceReader) -> None:
        self._reader, self._source = reader, reader.source
        self._previous = previous = reader.previous_reader()
        earlier = previous.originals if previous else None
        self._similar = {file.name: file.root for file in earlier.files} if earlier else {}
        self._originals: list[roots.OriginalFile] = []
        self._has_empty_list = False
        self.entries: dict[str, FolderEntry] = {}
        self.digests: dict[str, bytes] = {}
        # The files for which each warning holds.
        self.remarks: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def modes(self) -> dict[str, int]:
        files = (it for it in self.entries.values() if it.is_file and os.name == "posix")
        return {file.name: file.status.st_mode & 0o777 for file in files}

    def holding(self, entries: Iterable[FolderEntry]) -> Holding:
        """Raise `Overtaken` if a file is written or removed while it is being read."""
        reader = self._reader
        try:
            with unreadable_as_error():
                records = (it for entry in entries for it in self._records(entry))
                holding = reader.records(
                    records, SINGLE_FILE if self._source.kind == "file" else {}
                )
        except FileNotFoundError as error:
            raise changed_error() from error

        if self._source.keeps_originals:
            originals = roots.Originals(FILES, tuple(self._originals))
            similar = self._previous.holding.originals if self._previous else None
            stored = roots.put_originals(reader.staged.blocks, originals, similar)
            return holding._replace(originals=stored)
        return holding

    def require_key_in_use(self, holding: Holding) -> None:
        """Refuse a new `key` that no item of any list has, as it is likely to be misspelt."""
        key = list(self._source.key)
        is_new = self._previous is None or self._previous.extras.key != key
        has_records = RECORDS in self._reader.staged.reader(holding).state
        if key and is_new and not (has_records or self._has_empty_list):
            raise InvalidInput(
                f"No item of a list has the field {' and '.join(key)}. Nothing was stored.",
                hint="`key=...` names fields of the maps in a JSON, YAML or TOML file's lists.",
            )

    def _records(self, entry: FolderEntry) -> Iterator[Record]:
        name, mode = entry.name, entry.status.st_mode
        with entry.open() as stream:
            if entry.is_file:
                records = self._file_records(name, stream)
            else:
                text = stream.read()
                self.digests[name] = sha256(text).digest()
                link = {"type": LINK, "target": stored_name(os.fsdecode(text))}
                records = [Record(FILES, name, link if stat.S_ISLNK(mode) else {"type": FOLDER})]
        if entry.has_changed():
            raise changed_error()

        if entry.is_file and mode & stat.S_IXUSR and os.name == "posix":
            records[0].value["executable"] = True
        self.entries[name] = entry
        return iter(records)

    def _file_records(self, name: str, stream: IO[bytes]) -> list[Record]:
        source, seen = self._source, HashingStream(stream)
        is_alone = source.kind == "file"
        records = read_content(name, cast(IO[bytes], seen), source.key, is_alone=is_alone)
        self.digests[name] = digest = seen.digest()

        value = records[0].value
        self._has_empty_list |= [] in (value.get("items"), *value.get("properties", {}).values())
        if remark := self._remark(name, value):
            self.remarks[remark].append(name)
        if value["type"] != TEXT and source.keeps_originals:
            stream.seek(0)
            again = HashingStream(stream)
            blocks, similar = self._reader.staged.blocks, self._similar.get(name)
            # Cutting a stream into chunks takes long to set up, for the many files that are one.
            is_small = seen.size_bytes < _SMALL_BYTES
            content = again.read(_SMALL_BYTES) if is_small else cast(IO[bytes], again)
            root = put_bytes(blocks, content, similar=similar)
            if again.digest() != digest:
                raise changed_error()
            self._originals.append(roots.OriginalFile(name, again.size_bytes, digest, root))
        return records

    def _remark(self, name: str, value: Fields) -> str | None:
        if "unparsed" in value:
            return "Compared by line, as they do not parse as one plain map or list"
        if value["type"] != BYTES:
            return None
        if not self._source.keeps_originals:
            return "No originals are kept, so these files are compared, but cannot be restored"
        is_text_by_name = syntax_of(name) or name.lower().endswith((".md", ".txt"))
        return "Kept as bytes, as they are not UTF-8 or are too large" if is_text_by_name else None
