"""The folders in which loaded states are kept for later queries.

The cache is a folder beside the repository's database, which only its owner can enter. Where there
can be none, each open repository has a temporary folder instead.

No lock is needed, because of two rules. An entry is built under a temporary name, and gets its own
by a rename once it is on disk. It loses that name by a rename too, before any file is removed. So a
named entry is whole, and a query whose entry is taken away fails and starts again.
"""

import json
import os
import secrets
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary, finalize

from stillframe._core.context import Context
from stillframe._errors import StorageError
from stillframe._storage.database import Database
from stillframe._storage.sqlite import FILE_NAME

# The repository's .gitignore covers the names that start like its database's.
FOLDER_NAME = f"{FILE_NAME}-queries"
MAX_ENTRIES = 12
MAX_BYTES = 2 * 1024**3

_MANIFEST = "manifest.json"
_BUILDING, _REMOVED = "building-", "removed-"
_ABANDONED_SECONDS = 3600

_temporary_roots: WeakKeyDictionary[Database, Path] = WeakKeyDictionary()
_temporary_roots_lock = threading.Lock()


class Entry(NamedTuple):
    folder: Path
    warnings: tuple[str, ...]


class EntryLost(Exception):
    """An entry was removed or damaged while it was in use, so the query must start again."""


class Cache:
    """The loaded states of one repository.

    An entry's name includes the count of gc runs, so none outlives the blocks that it came from.
    """

    def __init__(self, context: Context) -> None:
        self._gc_count = context.store.unmasked.gc_count
        self._generation = self._gc_count()
        self._root = _usable_root(context.store.database)

    def entry(self, key: str, build: Callable[[Path], Sequence[str]]) -> Entry:
        """Return an entry. If there is none, `build` fills a folder and returns its warnings."""
        folder = self._root / f"{self._generation}-{key}"
        entry = _whole_entry(folder)
        if entry is None:
            self._add(folder, build)
            entry = _whole_entry(folder)
        if entry is None:
            raise EntryLost

        with suppress(OSError):
            os.utime(folder)
            self._trim(keep=folder)
        return entry

    def _add(self, folder: Path, build: Callable[[Path], Sequence[str]]) -> None:
        draft = self._root / (_BUILDING + secrets.token_hex(8))
        try:
            draft.mkdir()
            _seal(draft, build(draft))
            if self._gc_count() != self._generation:
                raise EntryLost
            # This fails if another query has added the same entry meanwhile, which is as good.
            with suppress(OSError):
                draft.rename(folder)
        except Exception:
            if not draft.exists():
                raise EntryLost from None
            raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _trim(self, keep: Path) -> None:
        """Remove what killed queries left, and the least recently used entries past the bounds."""
        others = (it for it in self._root.iterdir() if it != keep)
        entries, size_bytes = 1, sum(_sizes(keep).values())
        for folder in sorted(others, key=lambda it: it.stat().st_mtime, reverse=True):
            if folder.name.startswith(_BUILDING):
                touched = max(it.stat().st_mtime for it in (folder, *folder.rglob("*")))
                is_kept = time.time() - touched < _ABANDONED_SECONDS
            elif is_kept := folder.name.startswith(f"{self._generation}-"):
                entries += 1
                size_bytes += sum(_sizes(folder).values())
                is_kept = entries <= MAX_ENTRIES and size_bytes <= MAX_BYTES
            if not is_kept:
                discard(folder)


def empty_query_cache(context: Context) -> None:
    """Remove every loaded state, and those that are being loaded. Running queries start again.

    Call this after committing a removal of data that counted as a gc (`Store.count_gc`), which
    stops a query that is under way from caching what it has read. It raises if anything is left.
    """
    database = context.store.database
    for root in filter(None, (_own_root(database), _temporary_roots.get(database))):
        try:
            for folder in list(root.iterdir()) if root.is_dir() and not root.is_symlink() else ():
                _remove(folder)
        except OSError as error:
            raise StorageError(
                f"The cache of queries could not be emptied: {error.strerror}.",
                hint=f"It holds copies of records. Its owner can delete the folder {root}.",
            ) from error


def discard(folder: Path) -> None:
    """Remove an entry if that is possible now."""
    with suppress(OSError):
        _remove(folder)


def _remove(folder: Path) -> None:
    doomed = folder.with_name(_REMOVED + secrets.token_hex(8))
    with suppress(FileNotFoundError):
        folder.rename(doomed)

    # Another process may be removing the same files, or adding a last one.
    for _ in range(2):
        shutil.rmtree(doomed, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(doomed) if doomed.is_dir() and not doomed.is_symlink() else doomed.unlink()


def _own_root(database: Database) -> Path | None:
    return database.folder and database.folder / FOLDER_NAME


def _usable_root(database: Database) -> Path:
    root = _own_root(database)
    if root and not database.is_read_only and _make_private(root):
        return root

    with _temporary_roots_lock:
        root = _temporary_roots.get(database)
        if root is None or not _make_private(root):
            root = _temporary_roots[database] = Path(tempfile.mkdtemp(prefix="stillframe-queries-"))
            finalize(database, shutil.rmtree, root, ignore_errors=True)
        return root


def _make_private(root: Path) -> bool:
    """Make a folder that only this user can enter. Return False if the name is someone else's."""
    try:
        root.mkdir(stat.S_IRWXU, exist_ok=True)
        found = root.lstat()
        if not stat.S_ISDIR(found.st_mode) or (os.name == "posix" and found.st_uid != os.geteuid()):
            return False
        root.chmod(stat.S_IRWXU)
    except OSError:
        return False
    return True


def _seal(folder: Path, warnings: Sequence[str]) -> None:
    """Write the manifest, and put every file on disk."""
    manifest = {"sizes": _sizes(folder), "warnings": list(warnings)}
    (folder / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
    for path in _files(folder):
        with path.open("r+b") as stream:
            os.fsync(stream.fileno())


def _whole_entry(folder: Path) -> Entry | None:
    """Return an entry if its files are as its manifest says. Otherwise remove what is left."""
    if not folder.exists():
        return None
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if all((folder / name).stat().st_size == size for name, size in manifest["sizes"].items()):
            return Entry(folder, tuple(manifest["warnings"]))
    discard(folder)
    return None


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file())


def _sizes(folder: Path) -> dict[str, int]:
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in _files(folder)}
