"""The text between the children of a part: punctuation, white space and comments.

When children go, the gaps around them become one. When children come, one gap becomes several.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from stillframe._sources.files.rdf.splice.document import RdfDocument

_BLANKS = b" \t\r\n"
_NEVER = rb"(?!)"

_blank_line = re.compile(rb"\n\s*\n")
_starts_line = re.compile(rb"[ \t]*+[\r\n]").match


class RowEnds(NamedTuple):
    """Whether a gap, or a run of children, is at the start and at the end of its row."""

    is_first: bool
    is_last: bool


class _SplitGap(NamedTuple):
    """The punctuation and the comment that end the line of the child before, and the rest."""

    mark: bytes
    note: bytes
    rest: bytes


class GapRules:
    """Joins and splits gaps in the syntax of one document."""

    def __init__(self, document: RdfDocument) -> None:
        comment = document.comment.pattern if document.comment else _NEVER
        mark = b"[%b]" % document.marks if document.marks else _NEVER
        self._document = document
        self._comment = re.compile(comment, re.DOTALL)
        self._mark = re.compile(rb"(%b)|[ \t]*+%b" % (comment, mark), re.DOTALL)
        self._split = re.compile(rb"((?:[ \t]*+%b)*+)([ \t]*+%b|)(.*)" % (mark, comment), re.DOTALL)
        self._removable = re.compile(
            rb"((?:\A|(?<=[\r\n]))[ \t]*+|[ \t]*+)(%b)(?=(\s*+))" % comment, re.DOTALL
        )

    def comments(self, *gaps: bytes) -> list[bytes]:
        return [comment for gap in gaps for comment in self._comment.findall(gap)]

    def offset_of(self, comment: bytes, gap: bytes) -> int:
        """Return where one of a gap's comments starts in it."""
        return next(it.start() for it in self._comment.finditer(gap) if it[0] == comment)

    def without(self, gap: bytes, is_dropped: Callable[[bytes], bool]) -> bytes:
        """Return the gap without some comments. One that has a line to itself takes that along."""
        for found in reversed(list(self._removable.finditer(gap))):
            if not is_dropped(found[2]):
                continue
            if gap[: found.start()].endswith((b"\n", b"\r")):
                gap = gap[: found.start(2)] + gap[found.end() :].lstrip(_BLANKS)
            else:
                gap = gap[: found.start()] + gap[found.end() :]
        return gap

    def plain(self, gap: bytes) -> bytes:
        return self.without(gap, lambda _: True)

    def attached(self, before: bytes, after: bytes) -> tuple[list[bytes], list[bytes]]:
        """Return the comments above a child, and the one that follows it on its line."""
        return self.comments(self._parts(before).rest), self.comments(self._parts(after).note)

    def last_paragraph(self, gap: bytes) -> bytes:
        """Return what follows a gap's last blank line."""
        return _blank_line.split(gap)[-1]

    def joined(self, gaps: Sequence[bytes], ends: RowEnds) -> bytes:
        """Return the gap that remains when the children between `gaps` go. No comment is lost."""
        before, after = gaps[0], self._parts(gaps[-1])
        orphans = self.comments(*gaps[1:-1], after.note)
        if ends.is_last:
            return self._closing(before, orphans, after, ends)

        if not orphans and not self.comments(after.rest):
            is_larger = gaps[-1].count(b"\n") >= before.count(b"\n")
            return (
                gaps[-1] if is_larger and not (ends.is_first or self.comments(before)) else before
            )

        line_break = _trailing_blanks(before if b"\n" in before else after.rest)
        gap = self.glued([before, *(piece for it in orphans for piece in (it, line_break))])
        if not self.comments(rest := self._unmarked(after.rest)):
            return gap
        if ends.is_first and not self.comments(gap) and (b"\n" in gap or not gap):
            return gap + rest.lstrip(_BLANKS)
        return self.glued([gap.rstrip(_BLANKS), rest])

    def opened(
        self, gap: bytes, separator: bytes, note: bytes, ends: RowEnds
    ) -> tuple[bytes, bytes]:
        """Return the gaps before and after new children that go into `gap`.

        `separator` is a gap between two children, and `note` is a comment to follow the new ones.
        """
        old, new = self._parts(gap), self._parts(separator)
        if ends.is_first:
            lead = new.rest.lstrip(_BLANKS) if self.comments(new.rest) else b""
            after = old if ends.is_last else self._parts(self.plain(separator))
            before = self._opening(gap, new) if ends.is_last else gap
            rest = self._without_comment_lines(after.rest) if ends.is_last else after.rest
            return before + lead, self.glued([after.mark + note, rest])

        if ends.is_last or old.mark or not new.mark:
            before = self.glued([new.mark + old.note, new.rest])
            return before, self.glued([old.mark + note, old.rest])
        return separator, gap

    def note_of(self, gap: bytes) -> bytes:
        return self._parts(gap).note

    def glued(self, gaps: Sequence[bytes]) -> bytes:
        """Join pieces of a gap, so that no line comment swallows the piece after it."""
        text = b""
        for gap in gaps:
            text += self.after_comment(gap) if gap and self.ends_in_comment(text) else gap
        return text

    def ends_in_comment(self, gap: bytes) -> bool:
        last_line = gap[max(gap.rfind(b"\n"), gap.rfind(b"\r")) + 1 :]
        return self._document.has_line_comments and bool(self.comments(last_line))

    def after_comment(self, text: bytes) -> bytes:
        """Return the text so that it can follow a line comment."""
        return text if _starts_line(text) else self._document.layout.newline + text

    def _closing(self, gap: bytes, orphans: list[bytes], after: _SplitGap, ends: RowEnds) -> bytes:
        before = self._parts(gap)
        kept = (before.note + self._unmarked(before.rest)).rstrip(_BLANKS)
        if ends.is_first and not (kept or orphans or after.mark or after.rest.strip(_BLANKS)):
            return after.rest if gap else b""

        lead = _trailing_blanks(gap)
        pieces = [after.mark + kept, *(lead + comment for comment in orphans), after.rest]
        return self.glued(pieces)

    def _opening(self, gap: bytes, separator: _SplitGap) -> bytes:
        """Return the gap before the first children of a part that had none."""
        kept = self._unmarked(gap).rstrip(_BLANKS)
        return self.glued([kept, _trailing_blanks(separator.rest)])

    def _without_comment_lines(self, gap: bytes) -> bytes:
        return _trailing_blanks(gap) if self.comments(gap) else gap

    def _unmarked(self, gap: bytes) -> bytes:
        return self._mark.sub(lambda found: found[1] or b"", gap)

    def _parts(self, gap: bytes) -> _SplitGap:
        found = self._split.match(gap)
        assert found is not None
        return _SplitGap(*found.groups())


def _trailing_blanks(gap: bytes) -> bytes:
    return gap[len(gap.rstrip(_BLANKS)) :]


def is_cut_from(gap: bytes, before: bytes, after: bytes) -> bool:
    """Return whether `gap` is a start of `before` followed by an end of `after`."""
    shared = next((at for at, (a, b) in enumerate(zip(gap, before, strict=False)) if a != b), None)
    return after.endswith(gap[min(len(gap), len(before)) if shared is None else shared :])
