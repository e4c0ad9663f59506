"""Noticing that a folder or a store has been written to, by listing its files again and again."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from stillframe._errors import StillframeError
from stillframe._sources.files.plain.folders import FolderTree
from stillframe._sources.sqlite_files import side_files
from stillframe._storage.file_marks import marks_of

TICK_SECONDS = 0.1
# Listing a large folder may take one part in this many of the time.
_TICKS_PER_LISTING = 10

# For each file, numbers such as its size and time, which change when it is written.
Marks = dict[str, tuple[int, ...]]


class Activity:
    def __init__(self, read_marks: Callable[[], Marks]) -> None:
        self._read_marks = read_marks
        self._seen = read_marks()

    def ticks(self, stop: threading.Event) -> Iterator[bool]:
        """Yield, several times a second, whether the files have changed since the last time."""
        due_at = 0.0
        while not stop.is_set():
            before, start = self._seen, time.monotonic()
            if start >= due_at:
                self._seen = self._read_marks()
                due_at = start + _TICKS_PER_LISTING * (time.monotonic() - start)
            yield self._seen != before
            # Not `stop.wait`: a signal handler that sets the event could deadlock on its lock.
            time.sleep(TICK_SECONDS)

    def pass_over(self) -> None:
        """Forget the changes so far. Some clients write to a store merely by opening it."""
        self._seen = self._read_marks()


def folder_marks(tree: FolderTree) -> Marks:
    """Return the marks of all that is below a source in the format `files`."""
    marks = {}
    with suppress(OSError, StillframeError):
        for entry in tree.entries():
            marks[entry.name] = marks_of(entry.status)
            for file in side_files(Path(entry.path))[:1] if entry.is_database else ():
                marks[entry.name] += (file.stat().st_size, file.stat().st_mtime_ns)
    return marks


def store_marks(paths: Sequence[Path]) -> Marks:
    """Return the marks of a store's files, and of SQLite's log beside a single file."""
    marks: Marks = {}
    for path in paths:
        with suppress(OSError):
            log = path.resolve().with_name(f"{path.resolve().name}-wal")
            for file in path.rglob("*") if path.is_dir() else (path, log):
                found = file.stat()
                marks[str(file)] = found.st_size, found.st_mtime_ns
    return marks
