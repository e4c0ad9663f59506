"""Items that stand in a row, and how to add and remove them in the style of their neighbours.

The items are the members of an object, the children of an element, or the lines of a file. A gap
is the text between two of them: commas, blanks and comments. Gap `i` is the one before item `i`,
and the last gap is the one after the last item. Comments are never removed.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.source_text import Buffer

BLANKS = b" \t\r\n"

_COMMENT = re.compile(rb"<!--.*?-->|\S(?:[^\r\n]*\S)?", re.DOTALL)
# How far from a returning item its former comments are looked for.
_NEAR_BYTES = 16 * 1024
_MAX_PLACINGS = 10_000


class Gaps(NamedTuple):
    """The gaps on either side of an item, and whether it is the first and the last.

    `follows` says whether the item stands after a comment, or gives None if that is not near.
    """

    before: bytes
    after: bytes
    is_first: bool
    is_last: bool
    follows: Callable[[bytes], bool | None] = lambda comment: None


class NewItem(NamedTuple):
    """The text of an item to insert, and the gaps that it had in another version, if any."""

    text: bytes
    gaps: Gaps | None = None


@dataclass
class Siblings:
    """Item `i` is `data[starts[i]:ends[i]]`. All of them lie between `start` and `end`.

    `mark` is the comma that stands between items, if the syntax has one. `usual_gap` goes between
    two items where the present ones show no style.
    """

    data: Buffer
    start: int
    end: int
    starts: Sequence[int]
    ends: Sequence[int]
    mark: bytes = b""
    usual_gap: bytes = b""

    def __len__(self) -> int:
        return len(self.starts)

    def text(self, index: int) -> bytes:
        return self.data[self.starts[index] : self.ends[index]]

    def gap(self, index: int) -> bytes:
        return self.data[self._gap_start(index) : self._gap_end(index)]

    def gaps_around(self, index: int) -> Gaps:
        ends, follows = (index == 0, index == len(self) - 1), partial(self._follows, index)
        return Gaps(self.gap(index), self.gap(index + 1), *ends, follows)

    def separator(self, near: int = 1) -> bytes:
        """Return the text to put between two items, in the style of the gaps around gap `near`."""
        inner = range(max(1, min(near, len(self) - 1) - 1), min(len(self), max(near, 1) + 2))
        plain = [gap for gap in map(self.gap, inner) if self._is_plain(gap)]
        if plain:
            return min(plain, key=lambda gap: (-plain.count(gap), len(gap)))

        first = self.gap(0)
        indentation = first[len(first.rstrip(BLANKS)) :]
        return self.mark + indentation if len(self) and b"\n" in indentation else self.usual_gap

    def edits(
        self, removed: Collection[int] = (), inserted: Mapping[int, Sequence[NewItem]] | None = None
    ) -> Iterator[TextEdit]:
        """Remove the items with these indexes, and put new items into the gaps with those.

        The edits touch no item that stays, so such an item can have edits of its own.
        """
        gone, inserted = set(removed), inserted or {}
        last = -1
        for first in sorted({*gone, *inserted}):
            if first <= last:
                continue

            last, gap, items = first, self.gap(first), [*inserted.get(first, ())]
            while last in gone:
                last += 1
                gap = self._joined(Gaps(gap, self.gap(last), first == 0, last == len(self)))
                items += inserted.get(last, ())

            if items and last > first:
                gap = self._replaced(first, last, gap, items)
            elif items:
                gap = self._filled(first, last, gap, items)
            yield TextEdit(self._gap_start(first), self._gap_end(last), gap)

    def _joined(self, gaps: Gaps) -> bytes:
        """Return the one gap that remains when the item between two is removed."""
        before, after = gaps.before, gaps.after
        if gaps.is_last:
            if self.mark:
                return b"" if gaps.is_first else after
            # Without a gap of its own, the item was put straight before the closing tag.
            return before.rstrip(BLANKS) + after if after else before
        if self._is_plain(after):
            keeps_before = gaps.is_first or not self._is_plain(before) or len(before) >= len(after)
            return before if keeps_before else after
        return before.rstrip(BLANKS) + after

    def _replaced(self, first: int, last: int, gap: bytes, items: Sequence[NewItem]) -> bytes:
        """Return the text from gap `first` to gap `last`, with `items` for the items between."""
        if not all(self._is_plain(self.gap(index)) for index in range(first + 1, last)):
            return self._filled(first, last, gap, items)
        texts = self.separator(first).join(item.text for item in items)
        return self.gap(first) + texts + self.gap(last)

    def _filled(self, first: int, last: int, gap: bytes, items: Sequence[NewItem]) -> bytes:
        """Return `gap`, which stands for the gaps from `first` to `last`, with items in it."""
        is_first, is_last, separator = first == 0, last == len(self), self.separator(first)
        head, tail = items[0].gaps, items[-1].gaps
        if head and tail and (head.is_first, tail.is_last) == (is_first, is_last):
            # Removing the items left one of their two gaps, so the other returns with them.
            lost = {head.before: tail.after, tail.after: head.before}.get(gap)
            if lost is not None and self._is_plain(lost):
                return head.before + self._with_own_gaps(items, separator) + tail.after

        if (among := self._among_comments(gap, items, separator, is_first=is_first)) is not None:
            return among

        texts = separator.join(item.text for item in items)
        comments = head.before.rstrip(b" \t") if head and not self._is_plain(head.before) else b""
        if head and comments and gap.startswith(comments):
            return head.before + texts + separator.rstrip(b" \t") + gap[len(comments) :]
        if is_first and is_last:
            return self._filled_when_empty(gap, texts)
        return gap + texts + separator if is_first else separator + texts + gap

    def _among_comments(
        self, gap: bytes, items: Sequence[NewItem], separator: bytes, *, is_first: bool
    ) -> bytes | None:
        """Return the gap with each item after the comments that it once followed.

        Return None if the items only have to take their own gap back, or nothing is known.
        """
        comments = [] if self._is_plain(gap) else list(_COMMENT.finditer(gap))
        head = items[0].gaps
        if not comments or not head or len(comments) * len(items) > _MAX_PLACINGS:
            return None

        places, place = [], 0
        for _, gaps in items:
            ends = (it.end() for it in comments if gaps and gaps.follows(it[0]))
            places.append(place := max([place, *ends]))

        text, position, waiting = b"", 0, list(zip(items, places, strict=True))
        if is_first and not places[0]:
            starts = (it.start() for it in comments if head.follows(it[0]) is False)
            if (position := next(starts, -1)) < 0:
                return None
            leading = [item.text + separator for item, place in waiting if not place]
            text, waiting = gap[:position] + b"".join(leading), waiting[len(leading) :]
        elif places[0] == places[-1] and gap[: places[0]] == head.before.rstrip(BLANKS):
            return None

        for item, place in waiting:
            text += gap[position:place] + separator + item.text
            position = max(position, place)
        return text + gap[position:]

    def _follows(self, index: int, comment: bytes) -> bool | None:
        start, end = self.starts[index], self.ends[index]
        is_before = self.data.find(comment, max(self.start, start - _NEAR_BYTES), start) >= 0
        is_after = self.data.find(comment, end, min(self.end, end + _NEAR_BYTES)) >= 0
        return None if is_before == is_after else is_before

    def _filled_when_empty(self, gap: bytes, texts: bytes) -> bytes:
        indentation = self.usual_gap.removeprefix(self.mark)
        return (indentation if b"\n" in indentation else b"") + texts + gap

    def _with_own_gaps(self, items: Sequence[NewItem], separator: bytes) -> bytes:
        parts = [items[0].text]
        for text, gaps in items[1:]:
            is_usable = gaps and not gaps.is_first and self._is_plain(gaps.before)
            parts += (gaps.before if gaps and is_usable else separator, text)
        return b"".join(parts)

    def _is_plain(self, gap: bytes) -> bool:
        return not gap.strip(BLANKS + self.mark)

    def _gap_start(self, index: int) -> int:
        return self.ends[index - 1] if index else self.start

    def _gap_end(self, index: int) -> int:
        return self.starts[index] if index < len(self) else self.end


@dataclass
class SiblingLines(Siblings):
    """Lines, without their line endings. `usual_gap` is the file's line ending.

    With `follows_header`, `start` is the end of a header's text, before its line ending.
    """

    follows_header: bool = False

    def separator(self, near: int = 1) -> bytes:
        for index in (near, near + 1, near - 1):
            if 0 < index <= len(self) and (gap := self.gap(index)) in (b"\n", b"\r\n", b"\r"):
                return gap
        return self.usual_gap

    def _joined(self, gaps: Gaps) -> bytes:
        """Remove a line with its ending. A last line that has none takes the one before it."""
        rest = gaps.after.lstrip(b" \t")
        if rest.startswith((b"\r", b"\n")):
            return gaps.before.rstrip(b" \t") + rest.removeprefix(b"\r").removeprefix(b"\n")
        if gaps.is_last and not rest:
            return gaps.before.rstrip(b" \t").removesuffix(b"\n").removesuffix(b"\r")
        return gaps.before + rest

    def _filled_when_empty(self, gap: bytes, texts: bytes) -> bytes:
        if self.follows_header:
            return self.usual_gap + texts + gap
        if gap and not gap.endswith((b"\n", b"\r")):
            return gap + self.usual_gap + texts
        return gap + texts + self.usual_gap
