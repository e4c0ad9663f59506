"""Recognising and making gzipped files, and refusing those that expand too far."""

import gzip
import zlib
from contextlib import suppress
from pathlib import Path

from stillframe._errors import LimitExceeded
from stillframe._limits import GZIP_BYTES_ALWAYS_ALLOWED, MAX_GZIP_EXPANSION

GZIP_MAGIC = b"\x1f\x8b"
GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)
GZIP_LEVEL = 6

_DEFLATE_MAX_EXPANSION = 1032
_CHUNK_BYTES = 256 * 1024


def is_gzip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC


def is_gzip_name(name: str) -> bool:
    return name.lower().endswith(".gz")


def gzipped(data: bytes) -> bytes:
    """Compress without a time stamp, so that equal content gives equal files."""
    return gzip.compress(data, GZIP_LEVEL, mtime=0)


def require_bounded(name: str, path: Path) -> None:
    """Raise `LimitExceeded` if a file expands too far. This is much faster than parsing it."""
    size_bytes = path.stat().st_size
    room = max(GZIP_BYTES_ALWAYS_ALLOWED, size_bytes * MAX_GZIP_EXPANSION)
    if size_bytes * _DEFLATE_MAX_EXPANSION <= room:
        return

    # Damage is left for the reader to report.
    with suppress(*GZIP_ERRORS), gzip.open(path) as stream:
        while room >= 0 and (chunk := stream.read(_CHUNK_BYTES)):
            room -= len(chunk)
    if room < 0:
        raise LimitExceeded(
            f"{name} unzips to over {MAX_GZIP_EXPANSION} times its size. Nothing was stored.",
            hint="If that is what it should hold, unzip it and name the plain file.",
        )
