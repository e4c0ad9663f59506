"""Syncing, replacing and removing files, with the same meaning on every system."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

# Virus scanners and indexers open each new file for a moment.
_PAUSES_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0)
# The ways in which file systems say that they have no such kind of sync.
_NOT_SUPPORTED = (
    errno.EINVAL,
    errno.ENOTSUP,
    errno.EOPNOTSUPP,
    errno.ENOSYS,
    errno.ENOTTY,
    errno.EBADF,
)


def sync_file(stream: IO[bytes]) -> None:
    """Make what was written outlast a power cut."""
    stream.flush()
    _sync(stream.fileno())


def sync_folder(folder: Path) -> None:
    """Make renames durable, wherever the system offers a way to sync the folder."""
    if sys.platform == "win32":
        return

    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        # A folder that may be entered but not listed cannot be opened, and so cannot be synced.
        return
    try:
        _sync(descriptor)
    except OSError as error:
        if error.errno not in _NOT_SUPPORTED:
            raise OSError(error.errno, error.strerror, str(folder)) from error
    finally:
        os.close(descriptor)


def replace_file(new: Path, path: Path) -> None:
    _take_away(path, lambda: new.replace(path))


def remove_file(path: Path) -> None:
    """Remove a file if it exists."""
    _take_away(path, lambda: path.unlink(missing_ok=True))


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # There, fsync stops at the drive's own cache. Network drives refuse to go further.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in _NOT_SUPPORTED:
                raise


def _take_away(path: Path, action: Callable[[], object]) -> None:
    if sys.platform == "win32" and path.is_file():
        _take_away_on_windows(path, action)
    else:
        action()


def _take_away_on_windows(path: Path, action: Callable[[], object]) -> None:
    """Windows keeps hold of a file that is read-only, or that any program has open."""
    mode = path.stat().st_mode
    path.chmod(mode | stat.S_IWRITE)
    for seconds in _PAUSES_SECONDS:
        with suppress(PermissionError):
            action()
            return
        time.sleep(seconds)

    try:
        action()
    except PermissionError as error:
        path.chmod(mode)
        cause = f"{error.strerror}; close any program that has it open"
        raise PermissionError(error.errno, cause, str(path)) from error
