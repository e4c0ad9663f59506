"""Git's conflict markers, around the lines in which two outcomes of a merge differ."""

import re
from collections.abc import Callable

from stillframe._diff.line_merge import LineHunk, differing_lines
from stillframe._operations.loose_files.comments import is_only_asides
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.source_text import edited

# Trying one marker alone parses the whole file, so the trials of one merge are limited.
_MAX_TRIED_BYTES = 32 * 1024 * 1024
_CONTENT = re.compile(rb'"(?:[^"\\\n]|\\.)*+"|[\w\s\x80-\xff]+')
_MARKER = re.compile(rb"(?m)^([<|=>])\1{6,}(?: [^\r\n]*)?(?:\r?\n|\Z)")


def marked_conflicts(text: bytes) -> list[tuple[int, int, bytes, bytes]]:
    """Return where each conflict that is marked in a text starts and ends, and its two sides."""
    conflicts = []
    found: dict[bytes, re.Match[bytes]] = {}
    for marker in _MARKER.finditer(text) if b"<<<<<<<" in text else ():
        if marker[1] == b"<":
            found = {}
        found.setdefault(marker[1], marker)
        if marker[1] == b">" and b"<" in found and b"=" in found:
            first, middle = found[b"<"], found[b"="]
            ours = text[first.end() : found.get(b"|", middle).start()]
            conflicts.append(
                (first.start(), marker.end(), ours, text[middle.end() : marker.start()])
            )
            found = {}
    return conflicts


def without_markers(text: bytes) -> tuple[bytes, bytes]:
    """Return a text with our side of each marked conflict, and with theirs."""
    conflicts = marked_conflicts(text)
    return (
        edited(text, [TextEdit(start, end, ours) for start, end, ours, _ in conflicts]),
        edited(text, [TextEdit(start, end, theirs) for start, end, _, theirs in conflicts]),
    )


def with_markers(kept: bytes, taken: bytes, size: int, parses: Callable[[bytes], bool]) -> bytes:
    """Return a text that is `kept` with our side of each marker, and `taken` with theirs."""
    newline = b"\r\n" if b"\r\n" in kept else b"\n"

    def ended(lines: bytes) -> bytes:
        return lines + newline if lines and not lines.endswith(b"\n") else lines

    edits = []
    for start, end, new_start, new_end in _independent_hunks(kept, taken, parses):
        parts = (
            b"<" * size + b" ours",
            kept[start:end],
            b"=" * size,
            taken[new_start:new_end],
            b">" * size + b" theirs",
        )
        edits.append(TextEdit(start, end, b"".join(map(ended, parts))))
    return edited(kept, edits)


def _independent_hunks(
    kept: bytes, taken: bytes, parses: Callable[[bytes], bool]
) -> list[LineHunk]:
    """Return the differing lines. Hunks that parse only together, as for a comma, become one."""
    hunks = [
        it
        for it in differing_lines(kept, taken)
        # A prefix that only our side of a conflict uses can stay in either case.
        if it.new_start < it.new_end or not _is_prefix(kept[it.start : it.end])
    ]
    trials = _MAX_TRIED_BYTES // max(len(kept), 1)

    def stands_alone(hunk: LineHunk) -> bool:
        nonlocal trials
        old, new = kept[hunk.start : hunk.end], taken[hunk.new_start : hunk.new_end]
        if len(hunks) == 1 or trials <= 0 or _CONTENT.sub(b"", old) == _CONTENT.sub(b"", new):
            return True
        trials -= 1
        return parses(kept[: hunk.start] + new + kept[hunk.end :])

    done: list[LineHunk] = []
    waiting = None
    for hunk in hunks:
        waiting = _joined(waiting or hunk, hunk)
        if stands_alone(waiting):
            done.append(waiting)
            waiting = None
        elif done and stands_alone(_joined(done[-1], waiting)):
            done[-1], waiting = _joined(done[-1], waiting), None

    while waiting and done and not stands_alone(waiting):
        waiting = _joined(done.pop(), waiting)
    return [*done, waiting] if waiting else done


def _is_prefix(lines: bytes) -> bool:
    return b"prefix" in lines.lower() and is_only_asides(lines)


def _joined(first: LineHunk, last: LineHunk) -> LineHunk:
    return first._replace(end=last.end, new_end=last.new_end)
