"""A source's files, now and in earlier versions, as plain files that can be searched."""

import mmap
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import overload

from stillframe._diff.line_merge import Text
from stillframe._operations.capture.members import Members
from stillframe._operations.write_back.job import Job
from stillframe._records.reader import StateReader
from stillframe._records.roots import OriginalFile
from stillframe._sources.files.gzipped import is_gzip
from stillframe._sources.files.interface import InputFile
from stillframe._storage.file_names import is_member_name, system_name
from stillframe._storage.rows import Holding
from stillframe._tree.chunks import read_bytes


class PlainCopies:
    """Makes unzipped copies in a private folder, which is removed when this is closed.

    `own_name` is what to call the nameless member of a source that is one file.
    """

    def __init__(self, job: Job, own_name: str) -> None:
        self._job = job
        self._own_name = own_name
        self._folder = tempfile.TemporaryDirectory(prefix="stillframe-")
        self._count = 0
        self._of_holdings: dict[Holding, Members] = {}
        self._subfolders: dict[Holding, Path] = {}

    def unzipped(self, file: InputFile) -> InputFile:
        if not is_gzip(file.path):
            return file
        copy = self._new_path()
        with file.open() as content, copy.open("wb") as stream:
            shutil.copyfileobj(content, stream)
        return InputFile(file.name, copy)

    def has_originals(self, holding: Holding) -> bool:
        """Return whether a version kept files like the target's, and read them the same way."""
        reader, source = self._job.staged.reader(holding), self._job.source
        originals = reader.originals
        formats = (source.format, self._job.format.once_read_as or source.format)
        if originals is None or originals.format not in formats:
            return False
        is_one_file = [file.name for file in originals.files] == [""]
        is_read_alike = reader.extras.options == dict(source.options)
        return is_read_alike and is_one_file == (source.kind == "file")

    def originals(self, holding: Holding) -> Members:
        """Return a version's files, without those in a subfolder that holds no records."""
        if holding not in self._of_holdings:
            reader = self._job.staged.reader(holding)
            members = {}
            for file in reader.originals.files if reader.originals else ():
                if "/" not in file.name or self._job.format.has_workspaces:
                    copy = self._new_path()
                    _copy_out(reader, file, copy)
                    members[file.name] = self.unzipped(InputFile(file.name or self._own_name, copy))
            self._of_holdings[holding] = members
        return self._of_holdings[holding]

    def subfolder(self, holding: Holding) -> list[Path]:
        """Return the files and folders directly in a copy of a version's subfolder."""
        if holding not in self._subfolders:
            reader = self._job.staged.reader(holding)
            top = self._subfolders[holding] = self._new_path()
            for file in reader.originals.files if reader.originals else ():
                first, *parts = file.name.split("/")
                if first == self._job.format.subfolder and all(map(is_member_name, parts)):
                    copy = top.joinpath(*map(system_name, parts))
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    _copy_out(reader, file, copy)
        return sorted(self._subfolders[holding].glob("*"))

    def close(self) -> None:
        self._folder.cleanup()

    def _new_path(self) -> Path:
        self._count += 1
        return Path(self._folder.name) / str(self._count)


class EarlierFiles(Sequence[Sequence[InputFile]]):
    """The files of some versions. Each is copied out when it is first looked at."""

    def __init__(self, copies: PlainCopies, holdings: Sequence[Holding]) -> None:
        self._copies = copies
        self._holdings = [it for it in holdings if copies.has_originals(it)]

    def subfolder(self, index: int) -> list[Path]:
        return self._copies.subfolder(self._holdings[index])

    def __len__(self) -> int:
        return len(self._holdings)

    @overload
    def __getitem__(self, index: int) -> Sequence[InputFile]: ...
    @overload
    def __getitem__(self, index: slice) -> "EarlierFiles": ...
    def __getitem__(self, index: int | slice) -> "Sequence[InputFile] | EarlierFiles":
        if isinstance(index, slice):
            return EarlierFiles(self._copies, self._holdings[index])
        return list(self._copies.originals(self._holdings[index]).values())


@contextmanager
def mapped(file: InputFile) -> Iterator[Text]:
    """Map a plain file's bytes, so that they need not be read into memory."""
    with file.path.open("rb") as stream:
        if not file.path.stat().st_size:
            yield b""
            return
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield content


def _copy_out(state: StateReader, file: OriginalFile, path: Path) -> None:
    with path.open("wb") as stream:
        stream.writelines(read_bytes(state.blocks, file.root, file.size_bytes))
