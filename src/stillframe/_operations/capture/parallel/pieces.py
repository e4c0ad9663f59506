"""Cutting files into pieces at line ends.

A reader needs a file's first lines and its last one, which are called its frame. Each piece is read
inside the frames of all the files.
"""

import os
import re
from typing import NamedTuple

from stillframe._operations.capture.rule_checks import MAX_LINE_BYTES
from stillframe._sources.files.line_rules import NeedsFullRead

# A piece's records are held in memory.
PIECE_BYTES = 1024 * 1024
# With long lines a piece is larger, so that little of the time goes to reading the frames again.
FRAMES_IN_PIECE = 32
_MAX_FRAMES_BYTES = 512 * 1024
# The last pieces are up to this many times smaller, so that all processes finish together.
_LAST_SHRINKING = 4
_SEARCH_BYTES = 8 * 1024

_match_to_last_letter = re.compile(rb"(?s).*[A-Za-z0-9]").match


class Frame(NamedTuple):
    """An open file. Its frame is what comes before `head_end`, and from `tail_start` on."""

    descriptor: int
    head_end: int
    tail_start: int
    size_bytes: int

    def around(self, start: int = 0, end: int = 0) -> bytes:
        """Return the frame, with a stretch of the file inside it."""
        spans = ((0, self.head_end), (start, end), (self.tail_start, self.size_bytes))
        text = b"".join(os.pread(self.descriptor, high - low, low) for low, high in spans)
        if len(text) != sum(high - low for low, high in spans):
            raise NeedsFullRead
        return text


class Piece(NamedTuple):
    """Whole lines of one file, which is given by its position among the files."""

    file: int
    start: int
    end: int


def frame_of(descriptor: int, head_lines: int) -> Frame:
    size_bytes = os.fstat(descriptor).st_size
    head_end = 0
    for _ in range(head_lines):
        head_end = _line_end(descriptor, head_end, size_bytes)

    start = max(head_end, size_bytes - _MAX_FRAMES_BYTES)
    ending = os.pread(descriptor, size_bytes - start, start)
    found = _match_to_last_letter(ending)
    last_line = ending.rfind(b"\n", 0, found.end()) + 1 if found else 0
    return Frame(descriptor, head_end, start + last_line if last_line else head_end, size_bytes)


def pieces_of(frames: list[Frame], processes: int) -> list[Piece]:
    """Return pieces that cover all that lies inside the frames."""
    left = sum(it.tail_start - it.head_end for it in frames)
    frames_bytes = sum(it.size_bytes for it in frames) - left
    if frames_bytes > _MAX_FRAMES_BYTES:
        raise NeedsFullRead

    most = max(PIECE_BYTES, FRAMES_IN_PIECE * frames_bytes)
    pieces = []
    for file, (descriptor, start, tail_start, _) in enumerate(frames):
        while start < tail_start:
            wanted = max(most // _LAST_SHRINKING, min(most, left // (2 * processes)))
            end = _line_end(descriptor, start + wanted, tail_start)
            pieces.append(Piece(file, start, end))
            left, start = left - (end - start), end
    return pieces


def _line_end(descriptor: int, position: int, limit: int) -> int:
    """Return the position after the next line feed, or `limit` if that comes first."""
    for start in range(position, limit, _SEARCH_BYTES):
        if start - position > MAX_LINE_BYTES:
            raise NeedsFullRead
        if (found := os.pread(descriptor, _SEARCH_BYTES, start).find(b"\n")) >= 0:
            return min(start + found + 1, limit)
    return limit
