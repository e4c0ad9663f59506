"""How a text is laid out in lines, and how to fit text from another layout into it."""

import re
from collections import Counter
from typing import NamedTuple

from stillframe._sources.files.syntax.source_text import Buffer, newline_of

_SAMPLE_BYTES = 64 * 1024
_MAX_INDENT_BYTES = 256
# A minified file may still have a declaration on a line of its own, and a final line ending.
_MINIFIED_LINES = 2
# A step of indentation is ignored if another is this many times as frequent.
_RARE_STEP = 10

_find_indents = re.compile(rb"^([ \t]*+)\S[^\n]*+\n(?=\s*?^\1([ \t]++)\S)", re.MULTILINE).findall
_attribute_line = re.compile(rb"\r?\n[ \t]*+(?=[\w:.-]++=)")
_leading_blanks = re.compile(rb"[ \t]*+")


class LineLayout(NamedTuple):
    """A text's line ending, its indentation, and the number of lines in a sample of it.

    `step` is one level of indentation, and is empty if no line is indented. `is_aligned` says that
    lines start under a word of the line above, as in Protégé's Turtle. Such a text has no true
    step, and its indentation is never scaled.
    """

    newline: bytes
    step: bytes
    lines: int
    is_aligned: bool = False

    @classmethod
    def of(cls, data: Buffer, verbatim: re.Pattern[bytes]) -> "LineLayout":
        """Return a text's layout. Line breaks inside `verbatim`, as in literals, do not count."""
        sample = _attribute_line.sub(b" ", verbatim.sub(b"x", data[:_SAMPLE_BYTES]))
        steps = Counter(step for _, step in _find_indents(sample))
        usual = [it for it in steps if steps[it] * _RARE_STEP >= max(steps.values())]
        step = min(usual, key=len, default=b"")
        is_aligned = any(len(it) % len(step) for it in usual)
        newline = newline_of(sample if b"\n" in sample else data)
        return cls(newline, step, sample.count(b"\n"), is_aligned)

    def is_minified_from(self, other: "LineLayout") -> bool:
        return self.lines <= _MINIFIED_LINES and other.lines > 2 * _MINIFIED_LINES and not self.step

    def is_like(self, other: "LineLayout") -> bool:
        """Return whether white space from `other` can be used here as it is."""
        if self.is_minified_from(other) or (other.is_minified_from(self) and self.step):
            return False
        has_same_newline = self.newline == other.newline or not (self.lines and other.lines)
        return has_same_newline and not self.is_scaled_from(other)

    def is_scaled_from(self, other: "LineLayout") -> bool:
        """Return whether both texts are indented by steps, and by different ones."""
        has_steps = all(it.step and not it.is_aligned for it in (self, other))
        return has_steps and self.step != other.step


def indent_at(data: Buffer, position: int) -> bytes:
    """Return the blanks that begin the line that `position` is in."""
    earliest = max(0, position - _MAX_INDENT_BYTES)
    start = data.rfind(b"\n", earliest, position) + 1
    found = _leading_blanks.match(data, start, position) if start or not earliest else None
    return found[0] if found else b""


def reindented(
    text: bytes,
    verbatim: re.Pattern[bytes],
    source: tuple[LineLayout, bytes],
    target: tuple[LineLayout, bytes],
    joiner: bytes | None,
) -> bytes:
    """Move text from one layout and indentation to another.

    In a minified target, each line break becomes `joiner`, unless that is None.
    """
    (old, old_indent), (new, new_indent) = source, target
    if old.is_like(new) and old_indent == new_indent:
        return text

    def line_break(found: re.Match[bytes]) -> bytes:
        if (indent := found["indent"]) is None:
            return found[0]
        if joiner is not None and new.is_minified_from(old):
            return joiner

        depth = indent[len(old_indent) :]
        if new.is_scaled_from(old):
            depth = depth.replace(old.step, new.step)
        return new.newline * found[0].count(b"\n") + new_indent + depth

    pattern = rb"%b|(?:\r?\n)++(?P<indent>[ \t]*+)" % verbatim.pattern
    return re.sub(pattern, line_break, text, flags=verbatim.flags)
