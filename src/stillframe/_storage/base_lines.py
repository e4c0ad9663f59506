"""Reading the lines of the files that chunks copy from, and keeping the latest in memory."""

import threading
from collections.abc import Callable, Iterator, Sequence

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.line_copies import split_lines
from stillframe._storage.sealing import CHUNK_HEADER, LIST_HEADER

# Part of the format: nothing copies from a larger file.
MAX_BASE_BYTES = 128 * 1024 * 1024
MAX_BASE_LINES = 2_000_000

_MAX_BLOCKS = 32 * 1024
_MAX_LIST_LEVELS = 12
_HASH_BYTES = 32
_KEPT_BYTES = 128 * 1024 * 1024
# However large they are. While gc gives a file a new base, its chunks take turns to need each.
_MIN_KEPT_FILES = 2
_LINE_OVERHEAD_BYTES = 48

# Yields the bytes of each block once they are hashed, or raises `SnapshotCorrupted`.
ReadBlocks = Callable[[Sequence[bytes]], Iterator[bytes]]


class _OpenRoots(threading.local):
    """The files that this thread is reading. Only damage makes one need itself, or many others."""

    roots: tuple[bytes, ...] = ()


_open = _OpenRoots()
_MAX_OPEN_ROOTS = 8


class BaseLines:
    """A part of a `BlockCache`. Threads may race: the worst result is a miss."""

    def __init__(self) -> None:
        # Each file's lines and the memory that they take, the latest last.
        self._files: dict[bytes, tuple[list[bytes], int]] = {}
        self._damaged: dict[bytes, bytes] = {}

    def read(self, root: bytes, read_blocks: ReadBlocks) -> list[bytes]:
        """Return a file's lines. Raise `ValueError` if nothing may copy from it."""
        if known := self._files.get(root):
            return known[0]

        outer = _open.roots
        if root in outer or len(outer) == _MAX_OPEN_ROOTS:
            raise ValueError("the file copies from itself")

        _open.roots = (*outer, root)
        try:
            # Thousands of chunks may ask for a damaged file, so what failed last is tried first.
            if suspect := self._damaged.get(root):
                next(read_blocks([suspect]))
            lines = _lines_of(_texts_under([root], read_blocks, _MAX_LIST_LEVELS))
        except SnapshotCorrupted as error:
            if error.expected:
                self._damaged[root] = bytes.fromhex(error.expected)
            raise
        finally:
            _open.roots = outer

        self._damaged.pop(root, None)
        self._keep(root, lines)
        return lines

    def _keep(self, root: bytes, lines: list[bytes]) -> None:
        files = self._files | {
            root: (lines, sum(map(len, lines)) + len(lines) * _LINE_OVERHEAD_BYTES)
        }
        while len(files) > _MIN_KEPT_FILES and sum(it for _, it in files.values()) > _KEPT_BYTES:
            del files[next(iter(files))]
        self._files = files


def _lines_of(texts: Iterator[bytes]) -> list[bytes]:
    lines: list[bytes] = []
    unended: list[bytes] = []
    size_bytes = 0
    for count, text in enumerate(texts):
        if end := text.rfind(b"\n") + 1:
            lines += split_lines(b"".join([*unended, text[:end]]))
            unended = []
        unended.append(text[end:])

        size_bytes += len(text)
        if size_bytes > MAX_BASE_BYTES or len(lines) > MAX_BASE_LINES or count > _MAX_BLOCKS:
            raise ValueError("the file is too large to copy from")

    last = b"".join(unended)
    return [*lines, last] if last else lines


def _texts_under(hashes: list[bytes], read_blocks: ReadBlocks, levels_left: int) -> Iterator[bytes]:
    for data in read_blocks(hashes):
        if data.startswith(CHUNK_HEADER):
            yield data[len(CHUNK_HEADER) :]
        elif data.startswith(LIST_HEADER) and len(data) > len(LIST_HEADER) and levels_left:
            starts = range(len(LIST_HEADER), len(data), _HASH_BYTES)
            listed = [data[start : start + _HASH_BYTES] for start in starts]
            yield from _texts_under(listed, read_blocks, levels_left - 1)
        else:
            raise ValueError("the file is not made of plain chunks")
