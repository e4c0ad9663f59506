"""Noticing that anything below a source in the format `files` has been written to."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from stillframe._errors import StillframeError
from stillframe._sources.files.plain.folders import FolderTree, marks_of
from stillframe._sources.sqlite_files import side_files

_TICK_SECONDS = 0.1
# Listing a large folder may take one part in this many of the time.
_TICKS_PER_LISTING = 10


def folder_ticks(new_tree: Callable[[], FolderTree], stop: threading.Event) -> Iterator[bool]:
    """Yield, several times a second, whether the files have changed since the last time."""
    seen, due_at = _marks(new_tree()), 0.0
    while not stop.is_set():
        before, start = seen, time.monotonic()
        if start >= due_at:
            seen = _marks(new_tree())
            due_at = start + _TICKS_PER_LISTING * (time.monotonic() - start)
        yield seen != before
        # Not `stop.wait`: a signal handler that sets the event could deadlock on its lock.
        time.sleep(_TICK_SECONDS)


def _marks(tree: FolderTree) -> dict[str, tuple[int, ...]]:
    marks = {}
    with suppress(OSError, StillframeError):
        for entry in tree.entries():
            marks[entry.name] = marks_of(entry.status)
            for file in side_files(Path(entry.path))[:1] if entry.is_database else ():
                marks[entry.name] += (file.stat().st_size, file.stat().st_mtime_ns)
    return marks
