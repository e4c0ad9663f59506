"""Three-way merging of long texts by line, without splitting them into lines.

A text is cut at stretches that both sides have exactly once, until what is left is short enough
to compare line by line. Ten edits in a large file so cost a few searches of it, and no memory.
Where no such stretch is found, all that differs is one change. That can only cause a conflict.
"""

from collections.abc import Iterator
from io import BytesIO
from itertools import accumulate, groupby
from mmap import mmap
from typing import NamedTuple

from stillframe._diff.align import align

Text = bytes | mmap

_COMPARED_BYTES = 64 * 1024
_MAX_ALIGNED_BYTES = 256 * 1024
_ANCHOR_BYTES = 256
# Where to look for an anchor, as fractions of a stretch. The middle halves the work.
_ANCHOR_PLACES = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)


class LineHunk(NamedTuple):
    """Whole lines of one text, from `start` up to `end`, that are other lines in a second text."""

    start: int
    end: int
    new_start: int
    new_end: int


def their_hunks(base: Text, ours: Text, theirs: Text) -> Iterator[LineHunk | None]:
    """Yield the hunks that bring into `ours` what `theirs` changed, and None for each that clashes.

    Each hunk replaces bytes of `ours` with bytes of `theirs`. A change that both made is left out.
    """
    our_hunks = differing_lines(base, ours)
    ahead, shift = next(our_hunks, None), 0
    for hunk in differing_lines(base, theirs):
        while ahead and ahead.end <= hunk.start and ahead[:2] != hunk[:2]:
            shift = ahead.new_end - ahead.end
            ahead = next(our_hunks, None)

        if ahead and ahead[:2] == hunk[:2]:
            if ours[ahead.new_start : ahead.new_end] != theirs[hunk.new_start : hunk.new_end]:
                yield None
        elif ahead and ahead.start < hunk.end:
            yield None
        else:
            yield hunk._replace(start=hunk.start + shift, end=hunk.end + shift)


def differing_lines(old: Text, new: Text) -> Iterator[LineHunk]:
    """Yield the hunks that lead from `old` to `new`, in order."""
    waiting = [LineHunk(0, len(old), 0, len(new))]
    while waiting:
        start, end, new_start, new_end = hunk = _trimmed(old, new, waiting.pop())
        if start == end or new_start == new_end:
            if start != end or new_start != new_end:
                yield hunk
        elif max(end - start, new_end - new_start) <= _MAX_ALIGNED_BYTES:
            yield from _aligned(old, new, hunk)
        elif anchor := _anchor(old, new, hunk):
            waiting.append(LineHunk(anchor.end, end, anchor.new_end, new_end))
            waiting.append(LineHunk(start, anchor.start, new_start, anchor.new_start))
        else:
            yield hunk


def _trimmed(old: Text, new: Text, hunk: LineHunk) -> LineHunk:
    """Return a hunk without the equal lines at its two ends."""
    start, end, new_start, new_end = hunk
    shorter = min(end - start, new_end - new_start)
    head = _equal_bytes(old, new, start, new_start, shorter, direction=1)
    if not head == end - start == new_end - new_start:
        head = max(old.rfind(b"\n", start, start + head) + 1 - start, 0)
    start, new_start = start + head, new_start + head

    tail = _equal_bytes(old, new, end, new_end, shorter - head, direction=-1)
    if not (_starts_line(old, end - tail) and _starts_line(new, new_end - tail)):
        newline = old.find(b"\n", end - tail, end)
        tail = 0 if newline < 0 else end - newline - 1
    return LineHunk(start, end - tail, new_start, new_end - tail)


def _equal_bytes(old: Text, new: Text, at: int, new_at: int, limit: int, *, direction: int) -> int:
    """Count the bytes that two texts share from two positions on, forwards or backwards."""
    count, size = 0, _COMPARED_BYTES
    while size and count < limit:
        size = min(size, limit - count)
        first = count if direction > 0 else -count - size
        if old[at + first : at + first + size] == new[new_at + first : new_at + first + size]:
            count += size
        else:
            size //= 2
    return count


def _starts_line(text: Text, position: int) -> bool:
    return position == 0 or text[position - 1 : position] == b"\n"


def _anchor(old: Text, new: Text, hunk: LineHunk) -> LineHunk | None:
    """Return some whole lines that each side of a hunk has exactly once."""
    start, end, new_start, new_end = hunk
    for fraction in _ANCHOR_PLACES:
        first = old.find(b"\n", start + int((end - start) * fraction), end)
        last = old.find(b"\n", first + _ANCHOR_BYTES, end) if first >= 0 else -1
        if last < 0:
            continue

        # With the line break before them, they are found only at the start of a line.
        lines = old[first : last + 1]
        found = _only_place(new, lines, new_start, new_end)
        if found is not None and _only_place(old, lines, start, end) is not None:
            return LineHunk(first + 1, last + 1, found + 1, found + len(lines))
    return None


def _only_place(text: Text, part: bytes, start: int, end: int) -> int | None:
    found = text.find(part, start, end)
    return found if found >= 0 and text.find(part, found + 1, end) < 0 else None


def _aligned(old: Text, new: Text, hunk: LineHunk) -> Iterator[LineHunk]:
    old_lines, old_starts = _lines(old, hunk.start, hunk.end)
    new_lines, new_starts = _lines(new, hunk.new_start, hunk.new_end)

    def is_equal(pair: tuple[int | None, int | None]) -> bool:
        a, b = pair
        return a is not None and b is not None and old_lines[a] == new_lines[b]

    old_at = new_at = 0
    for are_equal, run in groupby(align(old_lines, new_lines, lambda a, b: 0), is_equal):
        old_side, new_side = zip(*run, strict=True)
        old_end = old_at + len(old_side) - old_side.count(None)
        new_end = new_at + len(new_side) - new_side.count(None)
        if not are_equal:
            yield LineHunk(
                old_starts[old_at], old_starts[old_end], new_starts[new_at], new_starts[new_end]
            )
        old_at, new_at = old_end, new_end


def _lines(text: Text, start: int, end: int) -> tuple[list[bytes], list[int]]:
    """Return the lines of a stretch, and where each starts. The last position is its end."""
    # Unlike `splitlines`, this ends no line at a lone carriage return.
    lines = BytesIO(text[start:end]).readlines()
    return lines, list(accumulate(map(len, lines), initial=start))
