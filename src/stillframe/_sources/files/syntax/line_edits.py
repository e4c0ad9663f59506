"""A three-way merge by line, as edits to our text."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping

from stillframe._diff.line_merge import LineHunk, Text, their_hunks
from stillframe._sources.files.interface import SEPARATOR_NOTE
from stillframe._sources.files.splicing import TextEdit


def their_edits(base: Text, ours: Text, theirs: Text) -> Iterator[TextEdit | None]:
    """Yield the edits that bring their changed lines into ours, and None for each that clashes."""
    for hunk in their_hunks(base, ours, theirs):
        if hunk and _fits(hunk, ours, theirs):
            yield TextEdit(hunk.start, hunk.end, theirs[hunk.new_start : hunk.new_end])
        else:
            yield None


def are_separated_differently(one: Mapping[str, object], other: Mapping[str, object]) -> bool:
    """Return whether the lines of files with two layouts have different separators."""
    return one.get(SEPARATOR_NOTE) != other.get(SEPARATOR_NOTE)


def _fits(hunk: LineHunk, ours: Text, theirs: Text) -> bool:
    """Return whether their lines suit the lines of ours that they would come between.

    Reading the result back would not tell: our readers find the right records in joined lines,
    mixed line endings or after a stray byte-order mark, but the file's own program may not.
    """
    start, end, new_start, new_end = hunk
    if new_start == new_end:
        return True

    last_ending = _ending_before(theirs, new_end)
    joins_lines = (start and not _ending_before(ours, start)) or (
        end < len(ours) and not last_ending
    )
    displaces_mark = _has_mark(ours, end) or (start and _has_mark(theirs, new_start))
    their_endings = _endings_around(theirs, new_start, new_end) | {last_ending}
    mixes_endings = _endings_around(ours, start, end) - their_endings
    return not (joins_lines or displaces_mark or mixes_endings)


def _has_mark(text: Text, position: int) -> bool:
    return text[position : position + len(BOM_UTF8)] == BOM_UTF8


def _ending_before(text: Text, position: int) -> bytes:
    """Return the line ending that stops at a position, or nothing if none does."""
    last = text[max(position - 2, 0) : position]
    return next((it for it in (b"\r\n", b"\n") if last.endswith(it)), b"")


def _endings_around(text: Text, start: int, end: int) -> set[bytes]:
    """Return the endings of the line before some lines, and of the line after them."""
    return {_ending_before(text, it) for it in (start, text.find(b"\n", end) + 1)} - {b""}
