"""Noticing that files have been written to, by the events that the system sends."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stillframe._errors import import_extra
from stillframe._operations.watch.activity import TICK_SECONDS

_TICK_MILLISECONDS = round(1000 * TICK_SECONDS)


def file_ticks(paths: list[Path], stop: threading.Event) -> Iterator[bool]:
    """Yield, several times a second, whether the paths have changed since the last time.

    Folders are watched, not files, since a rename puts a new file in the old one's place. When a
    folder itself is replaced, the watch starts again.
    """
    watchfiles = import_extra("watchfiles", extra="watch")

    while not stop.is_set():
        watched = {
            it for path in paths for it in (path.parent.resolve() / path.name, path.resolve())
        }
        folders = _folders_of(paths)

        # A folder can vanish between being listed and being watched.
        with suppress(FileNotFoundError):
            for changes in watchfiles.watch(
                *folders,
                watch_filter=None,
                recursive=False,
                debounce=_TICK_MILLISECONDS,
                rust_timeout=_TICK_MILLISECONDS,
                yield_on_timeout=True,
                stop_event=stop,
            ):
                yield any(_is_watched(Path(name), watched) for _, name in changes)
                if _folders_of(paths) != folders:
                    break
        yield True
        time.sleep(TICK_SECONDS)


def _folders_of(paths: list[Path]) -> dict[Path, int]:
    """Return the folders to watch, each with its inode number."""
    folders = {}
    for path in paths:
        real = path.resolve()
        for folder in (path.parent.resolve(), real if real.is_dir() else real.parent):
            with suppress(OSError):
                folders[folder] = folder.stat().st_ino
    return folders


def _is_watched(changed: Path, watched: set[Path]) -> bool:
    """Return whether a change matters. Hidden files, such as the repository, do not."""
    return changed in watched or (changed.parent in watched and not changed.name.startswith("."))
