"""Reading a store on disk from a private copy.

A client that opens a store's folder locks it, migrates it or brings its index up to date. A capture
must do none of that to a folder that another program relies on.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from stillframe._errors import InvalidInput, SourceError, StorageError
from stillframe._sources.sqlite_files import SIDE_SUFFIXES

# Returns the files and subfolders of a folder that belong to the store in it.
StoreEntries = Callable[[Path], Iterable[Path]]

_COPY_ATTEMPTS = 10
_PAUSE_SECONDS = 0.1


def only_folder(paths: Sequence[Path], holds_store: Callable[[Path], bool], kind: str) -> Path:
    """Return the one path, which holds a store or else nothing yet."""
    if len(paths) != 1:
        raise InvalidInput(f"A {kind} store is one folder.")
    (folder,) = paths
    if folder.exists() and not holds_store(folder) and (folder.is_file() or any(folder.iterdir())):
        raise SourceError(f"{folder} is not the folder of a {kind} store.")
    return folder


def visible_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))


def without(paths: Iterable[Path], taken: Iterable[Path]) -> list[Path]:
    """Return the paths that are neither taken, nor SQLite's journals of one that is."""
    known = {f"{path}{end}" for path in taken for end in ("", *SIDE_SUFFIXES)}
    return [path for path in paths if str(path) not in known]


def file_states(folder: Path, entries: StoreEntries) -> dict[Path, tuple[int, int]]:
    """Return the size of each of a store's files, and when it was last written."""
    files = (it for entry in entries(folder) for it in (entry, *entry.rglob("*")) if it.is_file())
    return {file: ((status := file.stat()).st_size, status.st_mtime_ns) for file in files}


@contextmanager
def private_copy(folder: Path, entries: StoreEntries) -> Iterator[Path]:
    """Give a copy of a store that was made while nothing wrote to it."""
    for _ in range(_COPY_ATTEMPTS):
        with tempfile.TemporaryDirectory(prefix="stillframe-", ignore_cleanup_errors=True) as copy:
            if _copy_at_rest(folder, entries, Path(copy)):
                yield Path(copy)
                return
        time.sleep(_PAUSE_SECONDS)

    raise StorageError(
        f"{folder} was written to all the while it was read. Nothing was changed.",
        hint="Try again when its writer pauses.",
    )


def _copy_at_rest(folder: Path, entries: StoreEntries, copy: Path) -> bool:
    # A journal may go between being listed and being copied.
    with suppress(FileNotFoundError):
        before = file_states(folder, entries)
        for file in before:
            target = copy / file.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        return file_states(folder, entries) == before
    return False
