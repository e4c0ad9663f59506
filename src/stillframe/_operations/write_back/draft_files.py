"""Writing a state into temporary files, from its originals or through a format's writer."""

import gzip
import io
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

from stillframe._core import recorded_locations
from stillframe._core.context import PROGRESS_RECORDS, Context
from stillframe._errors import InvalidInput
from stillframe._operations.capture import members, permissions
from stillframe._operations.capture.members import Members
from stillframe._operations.write_back.job import Job
from stillframe._records.file_ids import FileIds
from stillframe._records.original_bytes import checked_pieces
from stillframe._records.reader import StateReader
from stillframe._records.record import Record
from stillframe._records.roots import OriginalFile
from stillframe._sources import registry
from stillframe._sources.files.gzipped import GZIP_LEVEL, GZIP_MAGIC, is_gzip, is_gzip_name
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import TextEdit
from stillframe._storage.atomic_files import Replacement
from stillframe._storage.file_names import is_member_name, stored_name, system_name
from stillframe._storage.rows import SourceRow
from stillframe._tree.chunks import read_bytes

_BUFFER_BYTES = 256 * 1024


class Draft:
    """The temporary files that will replace a target's. It is also a format writer's `Output`."""

    def __init__(self, job: Job, source: SourceRow, replacement: Replacement) -> None:
        self._origin = job.origin.version.source if job.origin.version else None
        self._context = job.context
        self._source = source
        self._replacement = replacement
        self._streams = ExitStack()
        self.paths: dict[str, Path] = {}
        self.losses: list[str] = []
        self.warnings: list[str] = []
        self._digests: dict[str, bytes] = {}

    @property
    def file_name(self) -> str | None:
        return stored_name(self.path_for("").name) if self._source.kind == "file" else None

    @cached_property
    def mode_for(self) -> Callable[[str], int | None]:
        """A function that returns the mode for a member that is not there now."""
        return permissions.modes_for_new_files(self._context, self._source, self._origin)

    def path_for(self, name: str) -> Path:
        """Return the path that a member will have, or raise if the target can have no such file."""
        source = self._source
        if source.kind == "folder":
            folder = recorded_locations.path_of(self._context, source.locations[0])
            *above, _ = parts = name.split("/")
            file_format = registry.format_named(source.format)
            in_workspace = file_format.has_workspaces and len(above) == 1
            is_placed = not above or in_workspace or above[0] == file_format.subfolder
            if not (is_placed and all(map(is_member_name, parts))):
                raise InvalidInput(f"{name!r} cannot be the name of a file in {folder}.")
            return folder / system_name(name)

        named = members.member_files(self._context, source)
        if source.kind == "file":
            return named[""].path
        if name not in named:
            raise InvalidInput(
                f"The content needs a file {name}, which is not among the source's files.",
                hint="Write it to a folder with `to=...`.",
            )
        return named[name].path

    def create(self, name: str) -> IO[bytes]:
        member = "" if self._source.kind == "file" else name
        return self._open(member, is_zipped=is_gzip_name(self.path_for(member).name))

    def report_loss(self, description: str) -> None:
        self.losses.append(description)

    def write_records(self, reader: StateReader) -> None:
        """Build the files anew from a state's records, with the format's writer."""
        file_format = registry.format_named(self._source.format)
        if file_format.write is None:
            raise InvalidInput(
                f"The format {file_format.name} is written only from original files in it, and"
                " this version has none that suit. Nothing was changed.",
                hint="Export the records in another format, such as with"
                " `repo.export(REF, 'graph.graphml')`.",
            )

        with self._streams:
            file_ids = None
            if reader.extras.key and not file_format.keeps_keys:
                file_ids = self._streams.enter_context(closing(FileIds(reader)))
            file_format.write(_StateContent(self._context, reader, self._source, file_ids), self)

    def write_original(self, reader: StateReader, file: OriginalFile, member: str) -> None:
        """Write a stored file as `member`, and check it against its hash."""
        written = 0
        with self._streams:
            stream = self._open(member)
            for piece in checked_pieces(reader.blocks, file, self.paths[member].name):
                written += stream.write(piece)
                self._context.progress("Writing bytes", written, file.size_bytes)
        self._digests[member] = file.sha256

    def write_edited(self, member: str, plain: InputFile | None, edits: Sequence[TextEdit]) -> None:
        """Write a file with some edits made. `plain` has its present bytes, unzipped."""
        path = self.path_for(member)
        is_zipped = is_gzip(path) if plain else is_gzip_name(path.name)
        with self._streams:
            stream = self._open(member, is_zipped=is_zipped)
            old = self._streams.enter_context(plain.path.open("rb") if plain else io.BytesIO())
            for start, end, text in edits:
                while piece := old.read(max(min(start - old.tell(), _BUFFER_BYTES), 0)):
                    stream.write(piece)
                stream.write(text)
                old.seek(end)
            shutil.copyfileobj(old, stream)

    def discard(self, names: Iterable[str]) -> None:
        """Remove the drafts of some members."""
        for name in names:
            self._replacement.drop(self.paths.pop(name))

    def digest_of(self, member: str, file: InputFile) -> bytes | None:
        return self._digests.get(member) or members.digest_of(file.path)

    def files(self) -> Members:
        """Return the temporary files, under the names that they will have."""
        temporaries = self._replacement.temporaries
        return {
            name: InputFile(name or path.name, temporaries[path])
            for name, path in self.paths.items()
        }

    def _open(self, member: str, *, is_zipped: bool = False) -> IO[bytes]:
        if member in self.paths:
            raise InvalidInput("The content needs several files.", hint="Write it to a folder.")
        self.paths[member] = path = self.path_for(member)
        stream = self._streams.enter_context(self._replacement.create(path, self.mode_for(member)))
        if not is_zipped:
            return stream

        zipped = gzip.GzipFile("", "wb", GZIP_LEVEL, stream, mtime=0)
        return self._streams.enter_context(io.BufferedWriter(cast(Any, zipped), _BUFFER_BYTES))


class _StateContent:
    """A stored state as a writer's `Content`, without another format's layout or local ids."""

    def __init__(
        self, context: Context, reader: StateReader, source: SourceRow, file_ids: FileIds | None
    ) -> None:
        self._context = context
        self._records = (file_ids or reader).records
        self._is_own = reader.extras.format == source.format and not (
            reader.extras.key and file_ids is None
        )
        self.counts: Mapping[str, int] = {name: it.records for name, it in reader.state.items()}
        self.layout: Mapping[str, Any] = reader.extras.layout if self._is_own else {}
        self.options: Mapping[str, str] = dict(source.options)

    def records(self, collection: str) -> Iterator[Record]:
        total = self.counts.get(collection, 0)
        for count, record in enumerate(self._records(collection)):
            if not count % PROGRESS_RECORDS:
                self._context.progress(f"Writing {collection}", count, total)
            keeps_id = self._is_own or record.local_id is None
            yield record if keeps_id else record._replace(local_id=None)


def is_gzipped(reader: StateReader, file: OriginalFile) -> bool:
    return next(read_bytes(reader.blocks, file.root, file.size_bytes)).startswith(GZIP_MAGIC)
