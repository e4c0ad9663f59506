"""Telling that a file was written, even if its bytes are now as they were."""

import os
from pathlib import Path


def marks_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def marks_at(path: Path) -> tuple[int, ...] | None:
    """Return None if the file does not exist."""
    try:
        return marks_of(path.stat())
    except FileNotFoundError:
        return None
