"""Locks on a SQLite database that last however the process treats the database's files.

SQLite uses POSIX locks, and POSIX drops all of a process's locks on a file when any code in that
process closes the file. A program that merely reads its own folder is then unprotected: others may
delete its write-ahead log, or write at the same time. So we lock the same bytes with
open-file-description locks, which belong to one descriptor and which every SQLite respects.
Readers take no further lock. They notice when a checkpoint has overtaken them, and read again.

The offsets are those of SQLite's file formats. Windows needs none of this, since its locks belong
to a handle. Where there are no such locks, every method does nothing.
"""

import errno
import mmap
import os
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stillframe._errors import StorageError

LOCK_WAIT_SECONDS: float = 300
POLL_SECONDS = 0.001
_ATTEMPT_SECONDS = 0.1

# Each range is an offset and a length. In the database, every connection shares `_IN_USE`, and the
# last one to close deletes the log. `_DOOR` is ours: one handle at a time opens or closes.
_IN_USE = (0x40000002, 510)
_DOOR = (0x40000200, 1)
_WHOLE_FILE = (0, 0)
# In the log's index, the first to arrive resets the index unless someone shares `_INDEX_IN_USE`.
# SQLite's write lock is byte 120. Byte 119 is ours, and is taken first.
_INDEX_IN_USE = (128, 1)
_SQLITE_WRITER = (120, 1)
_ANY_WRITER = (119, 2)
_OUR_WRITER = (119, 1)

# This byte of the database's header says whether it has a write-ahead log.
_JOURNAL_KIND_OFFSET = 18
_HAS_LOG = b"\x02"

# The last commit's frame in the log, the log's salt, and how far a checkpoint has set out to copy.
_INDEX_HEADER = struct.Struct("=16xI12x8s88xI")
_COMMIT_HEADER_BYTES = 48
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.ENOLCK)

_unsupported_devices: set[int] = set()

if sys.platform == "win32":
    _SET_LOCK = _SET_POSIX_LOCK = _SHARED = _EXCLUSIVE = _UNLOCKED = 0

    def _set_lock(descriptor: int, kind: int, span: tuple[int, int], command: int = 0) -> bool:
        raise NotImplementedError
else:
    import fcntl

    # Python does not name F_OFD_SETLK on every macOS that has it.
    _SET_LOCK = {"linux": 37, "darwin": 90}.get(sys.platform, 0)
    _SET_POSIX_LOCK = fcntl.F_SETLK
    _SHARED, _EXCLUSIVE, _UNLOCKED = fcntl.F_RDLCK, fcntl.F_WRLCK, fcntl.F_UNLCK

    def _set_lock(descriptor: int, kind: int, span: tuple[int, int], command: int = 0) -> bool:
        """Set or release a lock without waiting. Return False if someone else is in the way."""
        if sys.platform == "darwin":
            request = struct.pack("qqihh", *span, 0, kind, os.SEEK_SET)
        else:
            request = struct.pack("hhqqi0q", kind, os.SEEK_SET, *span, 0)
        try:
            fcntl.fcntl(descriptor, command or _SET_LOCK, request)
        except (BlockingIOError, PermissionError):
            return False
        return True


class LastingLocks:
    """The locks of one handle on one database. Its threads must take turns to write."""

    def __init__(self) -> None:
        self._database: int | None = None
        self._index = -1
        self._header: mmap.mmap | None = None
        self._is_writing = False

    @property
    def are_held(self) -> bool:
        return self._header is not None

    def open(self, path: Path, connect: Callable[[], object]) -> None:
        """Call `connect`, which has SQLite set up the log, and keep that log until `closing`."""
        device = path.parent.stat().st_dev
        if not _SET_LOCK or device in _unsupported_devices:
            connect()
            return

        database = os.open(path, os.O_RDWR | os.O_CREAT, 0o644)
        try:
            _set_lock(database, _UNLOCKED, _DOOR)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            # The descriptor stays open, since closing it would unlock this process's other handles.
            _unsupported_devices.add(device)
            connect()
            return

        self._database = database
        wait_until(lambda: _set_lock(database, _EXCLUSIVE, _DOOR))
        if not _is_at(database, path):
            # Whoever had the door has removed the database as unused.
            self.forget()
            self.open(path, connect)
            return

        # SQLite needs a new database to itself, to give it a log. Any other is held from the start.
        if os.pread(database, 1, _JOURNAL_KIND_OFFSET) == _HAS_LOG:
            wait_until(lambda: _set_lock(database, _SHARED, _IN_USE))
        connect()
        wait_until(lambda: _set_lock(database, _SHARED, _IN_USE))
        self._index = os.open(f"{path.resolve()}-shm", os.O_RDWR)
        wait_until(lambda: _set_lock(self._index, _SHARED, _INDEX_IN_USE))
        self._header = mmap.mmap(self._index, _INDEX_HEADER.size, access=mmap.ACCESS_READ)
        _set_lock(database, _UNLOCKED, _DOOR)

    @contextmanager
    def closing(self, *, keep_log: bool, wait_seconds: float) -> Iterator[None]:
        """Close the connections in this block, where SQLite may delete the log if it is unused."""
        database = self._database
        try:
            may_delete = database is not None and not keep_log
            if may_delete and _poll(lambda: self._lock_database(_EXCLUSIVE, _DOOR), wait_seconds):
                self._lock_database(_UNLOCKED, _IN_USE)
                # Recent releases of SQLite look at the index too, to learn whether they are last.
                if self._index >= 0:
                    _set_lock(self._index, _UNLOCKED, _INDEX_IN_USE)
            yield
        finally:
            # A child that was forked without Python's knowledge may share the descriptor.
            self._lock_database(_UNLOCKED, _WHOLE_FILE)
            self.forget()

    def forget(self) -> None:
        """Close the descriptors. In a forked child, this leaves the parent its locks."""
        header, self._header, self._is_writing = self._header, None, False
        descriptors, self._database, self._index = (self._index, self._database), None, -1
        if header:
            header.close()
        for descriptor in descriptors:
            if descriptor is not None and descriptor >= 0:
                os.close(descriptor)

    def last_commit(self) -> bytes:
        """Return a value that changes whenever anyone commits."""
        return self._header[:_COMMIT_HEADER_BYTES] if self._header else b""

    def take_over_write_lock(self, last_commit: bytes) -> bool:
        """Exchange the write lock that SQLite has just taken for a lasting one.

        Our own POSIX lock would be in the way, so for a moment there is neither. Return False if
        another writer has committed, then or since `last_commit` was read. The caller must then
        close its connection, release the lock and begin again. A rollback is not enough: it takes
        the other's commit as seen, and keeps the pages that were cached before it.
        """
        if not self._header:
            return True
        self._is_writing = True
        _set_lock(self._index, _UNLOCKED, _SQLITE_WRITER, _SET_POSIX_LOCK)
        # Even a rollback needs the lock, since it clears entries in the log's index.
        has_lock = _poll(lambda: _set_lock(self._index, _EXCLUSIVE, _ANY_WRITER), LOCK_WAIT_SECONDS)
        return has_lock and self.last_commit() == last_commit

    def keep_writers_out(self) -> bool:
        """Exclude other handles before SQLite takes its lock. Return False if one goes on writing.

        Only an older release or another program can then commit during `take_over_write_lock`.
        """
        if not self._header:
            return True
        self._is_writing = True
        return _poll(lambda: _set_lock(self._index, _EXCLUSIVE, _OUR_WRITER), _ATTEMPT_SECONDS)

    def release_write_lock(self) -> None:
        if self._is_writing:
            _set_lock(self._index, _UNLOCKED, _ANY_WRITER)
            self._is_writing = False

    def log_position(self) -> tuple[int, bytes, int] | None:
        """Return what `was_overtaken` needs to know of the moment before a read."""
        return _INDEX_HEADER.unpack_from(self._header) if self._header else None

    def was_overtaken(self, position: tuple[int, bytes, int] | None) -> bool:
        """Whether the log was restarted, or copied beyond what a read from `position` sees."""
        now = self.log_position()
        if now == position or now is None or position is None:
            return False
        (frame, salt, copied), (_, salt_now, copied_now) = position, now
        return salt_now != salt or copied_now > max(frame, copied)

    def _lock_database(self, kind: int, span: tuple[int, int]) -> bool:
        return self._database is not None and _set_lock(self._database, kind, span)


@contextmanager
def nobody_opening(path: Path) -> Iterator[None]:
    """Keep every handle from opening or closing a database, where there are locks to do so."""
    if not _SET_LOCK or path.parent.stat().st_dev in _unsupported_devices:
        yield
        return

    with path.open("r+b") as database:
        wait_until(lambda: _set_lock(database.fileno(), _EXCLUSIVE, _DOOR))
        yield


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def wait_until(attempt: Callable[[], bool]) -> None:
    """Repeat an attempt that other writers may foil, until it succeeds or patience runs out."""
    if not _poll(attempt, LOCK_WAIT_SECONDS):
        raise held_too_long()


def held_too_long() -> StorageError:
    return StorageError(
        f"Another writer has held the repository for {LOCK_WAIT_SECONDS} seconds.",
        hint="Try again when it has finished.",
    )


def _poll(attempt: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True
