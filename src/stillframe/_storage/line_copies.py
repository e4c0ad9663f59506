"""Storing a chunk as copies of lines from an earlier file, for files whose lines were reordered.

The base of such a row is the root of that file, so the row needs every block under its base.
"""

import struct
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import accumulate, pairwise
from typing import NamedTuple

import ormsgpack

from stillframe._limits import MAX_BLOCK_BYTES
from stillframe._storage import packing
from stillframe._storage.sealing import CHUNK_HEADER

# The first byte of the row. `packing.py` has the others.
LINE_COPIES = b"\4"

# A line that is longer than this may be left out of a chunk's copies.
_MAX_LINE_BYTES = 256 * 1024
# No chunk has more bytes than this.
_MAX_CHUNK_LINES = 64 * 1024
_STEP_BYTES, _WORD_BYTES = 3, 4


class ChunkInLines(NamedTuple):
    """A chunk's text, with the start of its first line and the end of its last."""

    before: bytes
    text: bytes
    after: bytes


class Copies(NamedTuple):
    """A row's data, and the number that the longest of the copied lines has in the base."""

    packed: bytes
    longest_line: int


class LineIndex:
    """Packs chunks as copies of the lines of one file."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self._lines = lines
        self._numbers = dict(zip(lines, range(len(lines)), strict=True))
        has_repeats = len(self._numbers) < len(lines)
        numbered = enumerate(map(self._numbers.__getitem__, lines)) if has_repeats else ()
        # A line that the file has several times is found under its last number.
        self._repeated = {last for number, last in numbered if number != last}

    def pack(self, chunk: ChunkInLines) -> Copies | None:
        """Return None if the file lacks most of the chunk."""
        before, text, after = chunk
        pieces = split_lines(before + text + after)
        numbers = list(map(self._numbers.get, pieces))
        literals = _literals(chunk, pieces, numbers) if None in numbers else []
        if len(literals) == len(pieces) or 2 * sum(len(it) for _, it in literals) > len(text):
            return None

        copied = [number for number in numbers if number is not None]
        skip = 0 if numbers[0] is None else len(before)
        body = ormsgpack.packb([skip, len(text), _planes_of(self._steps(copied)), literals])
        packed = LINE_COPIES + packing.pack_whole(body)
        if unpack(packed, self._lines) != CHUNK_HEADER + text:
            return None
        return Copies(packed, self._numbers[max(map(self._lines.__getitem__, copied), key=len)])

    def _steps(self, numbers: list[int]) -> list[int]:
        lines, repeated, count = self._lines, self._repeated, len(self._lines)
        steps, following = [], 0
        for number in numbers:
            # Of equal lines, the one that continues a run compresses best.
            continues = number in repeated and lines[following % count] == lines[number]
            step = 0 if continues else (number - following) % count
            steps.append(step)
            following += step + 1
        return steps


def _literals(
    chunk: ChunkInLines, pieces: list[bytes], numbers: list[int | None]
) -> list[tuple[int, bytes]]:
    """Only the chunk's own part of a line is kept, since an erasure may take the rest."""
    bounds = pairwise(accumulate(map(len, pieces), initial=-len(chunk.before)))
    return [
        (position, chunk.text[max(start, 0) : end])
        for position, (start, end) in enumerate(bounds)
        if numbers[position] is None
    ]


def unpack(packed: bytes, lines: Sequence[bytes]) -> bytes:
    """Raise one of `UNPACK_FAILURES`, or return a block that the caller must still hash."""
    skip, size_bytes, planes, literals = ormsgpack.unpackb(packing.unpack_whole(packed[1:]))
    if not lines or len(planes) // _STEP_BYTES + len(literals) > _MAX_CHUNK_LINES:
        raise ValueError("the copies are malformed")

    count = len(lines)
    numbers = [(total + done) % count for done, total in enumerate(accumulate(_steps_of(planes)))]
    pieces = list(map(lines.__getitem__, numbers))
    for position, literal in literals:
        pieces[position:position] = [literal]
    if sum(map(len, pieces)) > MAX_BLOCK_BYTES:
        raise ValueError("the copies have an impossible size")
    return CHUNK_HEADER + b"".join(pieces)[skip : skip + size_bytes]


def in_lines(texts: Iterable[bytes]) -> Iterator[ChunkInLines]:
    """Yield each of a file's consecutive pieces with the parts of its lines that lie outside it."""
    # The pieces whose last line has not ended yet, each with the start of its first line.
    waiting: deque[tuple[bytes, bytes]] = deque()
    open_line = b""

    def release(ending: bytes) -> Iterator[ChunkInLines]:
        while waiting:
            before, text = waiting.popleft()
            yield ChunkInLines(before, text, b"".join(it for _, it in waiting) + ending)

    for text in texts:
        first_end, last_end = text.find(b"\n") + 1, text.rfind(b"\n") + 1
        if first_end or len(open_line) > _MAX_LINE_BYTES:
            yield from release(text[:first_end])
            before, open_line = open_line, text[last_end:]
        else:
            before, open_line = open_line, open_line + text

        if open_line:
            waiting.append((before, text))
        else:
            yield ChunkInLines(before, text, b"")
    yield from release(b"")


def split_lines(text: bytes) -> list[bytes]:
    """Split after each line feed, and nowhere else."""
    return BytesIO(text).readlines()


def _planes_of(steps: list[int]) -> bytes:
    """Return the low byte of each step, then the middle ones, then the high ones."""
    words = struct.pack(f"<{len(steps)}I", *steps)
    return b"".join(words[plane::_WORD_BYTES] for plane in range(_STEP_BYTES))


def _steps_of(planes: bytes) -> tuple[int, ...]:
    count = len(planes) // _STEP_BYTES
    words = bytearray(count * _WORD_BYTES)
    for plane in range(_STEP_BYTES):
        words[plane::_WORD_BYTES] = planes[plane * count : (plane + 1) * count]
    return struct.unpack(f"<{count}I", words)
