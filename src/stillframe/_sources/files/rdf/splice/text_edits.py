"""Turning the planned changes of parts into edits of bytes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial
from typing import NamedTuple

from stillframe._sources.files.rdf.splice.counterparts import Counterparts
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.gaps import GapRules, RowEnds, is_cut_from
from stillframe._sources.files.rdf.splice.parts import (
    Insertion,
    PartChanges,
    PartKind,
    TextPart,
    gap_span,
)
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.source_text import in_order


class _Hole(NamedTuple):
    """The children of `host` from `first` up to `last` go, and `items` take their place."""

    host: TextPart
    first: int
    last: int
    items: list[Insertion]

    @property
    def ends(self) -> RowEnds:
        return RowEnds(self.first == 0, self.last == len(self.host.children))


class EditWriter:
    """Writes the edits that make some changes in a document."""

    def __init__(self, document: RdfDocument, changes: PartChanges) -> None:
        self._document = document
        self._changes = changes
        self._earlier = document.earlier
        self._rules = GapRules(document)

    @cached_property
    def _back(self) -> Counterparts | None:
        source = self._earlier.likeliest
        return Counterparts(self._document, source) if source else None

    def edits(self) -> list[TextEdit]:
        document, changes = self._document, self._changes
        edits: list[TextEdit] = []
        removed: dict[TextPart, set[int]] = defaultdict(set)
        for part in (*changes.replaced, *changes.removed):
            if not part.parent or changes.is_gone(part.parent):
                continue
            if part in changes.replaced or part.index < 0:
                edits += document.replacement_edits(part, changes.replaced.get(part))
            else:
                removed[part.parent].add(part.index)

        # Where a part and its parent both grow at one offset, the inner text must come first.
        hosts = [it for it in {**removed, **changes.inserted} if not changes.is_gone(it)]
        for host in sorted(hosts, key=lambda host: -len(list(host.lineage()))):
            own = [self._edit(hole) for hole in self._holes(host, removed[host])]
            edits += document.reshaped(host, own, changes, partial(self._twin, host))
        return in_order(edits)

    def _holes(self, host: TextPart, removed: set[int]) -> Iterator[_Hole]:
        inserted = self._changes.inserted.get(host, {})
        last = -1
        for first in sorted({*removed, *inserted}):
            if first > last:
                last, items = first, [*inserted.get(first, ())]
                while last in removed:
                    last += 1
                    items += inserted.get(last, ())
                yield _Hole(host, first, last, sorted(items, key=lambda item: item.order))

    def _twin(self, host: TextPart) -> tuple[RdfDocument, TextPart] | None:
        twin = self._back.of(host) if self._back else None
        source = self._earlier.likeliest
        return (source, twin) if source and twin and twin.form == host.form else None

    def _edit(self, hole: _Hole) -> TextEdit:
        if edit := self._before_own_note(hole) or self._before_lone_note(hole):
            return edit

        host, data, rules = hole.host, self._document.data, self._rules
        spans = [gap_span(host, index) for index in range(hole.first, hole.last + 1)]
        # A removed statement's comment is judged like any other, so it counts as part of a gap.
        starts = [spans[0][0], *(host.children[it].end for it in range(hole.first, hole.last))]
        gaps = [data[start:end] for start, (_, end) in zip(starts, spans, strict=True)]

        gap = gaps[0] if len(gaps) == 1 else self._gap_after_removal(hole, gaps)
        text, is_commented = self._filled(hole, gap, gaps) if hole.items else (gap, False)

        start, end = spans[0][0], spans[-1][1]
        if hole.first and _has_note(host.children[hole.first - 1]) and (text or end < len(data)):
            text = rules.after_comment(text)
        if is_commented or (not hole.items and rules.ends_in_comment(text)):
            following = data[end : end + 1]
            text += self._document.layout.newline if following not in b"\r\n" else b""
        return TextEdit(start, end, text)

    def _before_own_note(self, hole: _Hole) -> TextEdit | None:
        """Put statements back before the comment that ended their line, if that has stayed."""
        if not (hole.items and 0 < hole.first == hole.last):
            return None
        left, tail = hole.host.children[hole.first - 1], hole.items[-1].source
        source, changes = self._source_of(tail), self._changes
        if not (tail and source and _has_note(left) and self._is_alike(tail)):
            return None

        note = self._document.data[left.end : left.outer_end]
        # An edit at the end of the statement before would take in its comment.
        size = len(left.children)
        ending = (left, left.children[size - 1]) if size else (left,)
        is_edited = size in changes.inserted.get(left, ()) or any(
            it in changes.removed or it in changes.replaced for it in ending
        )
        if is_edited or note != source.data[tail.end : tail.outer_end]:
            return None

        pieces: list[bytes] = []
        for item in hole.items:
            gap = self._own_gap(item.source, 0, b"") if item.source else None
            if not gap or gap.strip(b" \t"):
                return None
            pieces += (gap, item.text)
        text = b"".join(pieces)
        return None if self._rules.ends_in_comment(text) else TextEdit(left.end, left.end, text)

    def _before_lone_note(self, hole: _Hole) -> TextEdit | None:
        """Put a statement back before its comment, where that was left alone on its line."""
        if len(hole.items) != 1 or hole.first != hole.last:
            return None
        (item,) = hole.items
        part, source = item.source, self._source_of(item.source)
        if not (part and source and _has_note(part)):
            return None

        note = source.data[part.end : part.outer_end]
        comment, (start, end) = note.lstrip(), gap_span(hole.host, hole.first)
        gap = self._document.data[start:end]
        if self._rules.comments(gap).count(comment) != 1 or item.text.endswith(comment):
            return None
        start += self._rules.offset_of(comment, gap)
        return TextEdit(start, start, item.text + note.removesuffix(comment))

    def _gap_after_removal(self, hole: _Hole, gaps: list[bytes]) -> bytes:
        rules = self._rules
        comments = rules.comments(*gaps)
        if not comments and gaps[0] == gaps[-1] and not any(hole.ends):
            return gaps[0]

        above, beside = rules.attached(gaps[0], gaps[-1])
        attached = {*above, *beside, *rules.comments(*gaps[1:-1])}
        droppable = set(comments)
        if not self._earlier.has_several:
            # A comment may have been written later, so it goes only if it is about what goes.
            subject = hole.host.children[hole.first].about[0].strip("<>").encode()
            near = rules.comments(rules.last_paragraph(gaps[0]))
            attached -= {it for it in above if it not in near and subject not in it.split()}
            droppable = attached

        old = self._earlier_gap(hole)
        if old is not None and is_cut_from(old, gaps[0], gaps[-1]):
            dropped = set(comments).difference(rules.comments(old))
            if dropped <= droppable and all(map(self._came, dropped)):
                return old

        gaps = [rules.without(gap, lambda it: it in attached and self._came(it)) for gap in gaps]
        return rules.joined(gaps, hole.ends)

    def _earlier_gap(self, hole: _Hole) -> bytes | None:
        """Return the gap that the hole's two neighbours had, if they were neighbours before."""
        if not self._back or (found := self._twin(hole.host)) is None:
            return None
        source, twin = found
        if not self._document.layout.is_like(source.layout):
            return None

        children, (is_first, is_last) = hole.host.children, hole.ends
        left = None if is_first else self._back.among(children[hole.first - 1], twin)
        right = None if is_last else self._back.among(children[hole.last], twin)
        if left and right and right.index != left.index + 1:
            return None

        # A neighbour that is not found may have been edited since.
        size = len(twin.children)
        index = left.index + 1 if left else right.index if right else 0 if is_first else size
        if (index == 0, index == size) != hole.ends or twin.inside == (0, 0):
            return None
        return source.data[slice(*gap_span(twin, index))]

    def _came(self, comment: bytes) -> bool:
        """Return whether the change that is being undone added this comment."""
        return self._earlier.came_with_change(partial(_count, comment), self._document)

    def _went(self, comment: bytes, source: RdfDocument) -> bool:
        """Return whether the change that is being undone removed this comment of `source`."""
        return self._earlier.went_with_change(partial(_count, comment), self._document, source)

    def _filled(self, hole: _Hole, gap: bytes, gaps: list[bytes]) -> tuple[bytes, bool]:
        """Return `gap` with the new items in it, and whether that ends in a line comment."""
        rules, items = self._rules, hole.items
        separator = self._separator(hole)
        before, after = self._outer_gaps(hole, gap, gaps, separator)

        pieces = [before]
        for item, following in zip(items, [*items[1:], None], strict=True):
            between = self._between(item, following, separator) if following else after
            has_note = bool(item.source and _has_note(item.source))
            pieces += (item.text, rules.after_comment(between) if has_note and between else between)
        return b"".join(pieces), rules.ends_in_comment(after) or (has_note and not after)

    def _outer_gaps(
        self, hole: _Hole, gap: bytes, gaps: list[bytes], separator: bytes
    ) -> tuple[bytes, bytes]:
        rules, head, tail = self._rules, hole.items[0].source, hole.items[-1].source
        old_before = self._own_gap(head, 0, gap) if head else None
        old_after = self._own_gap(tail, 1, gap) if tail else None
        old_ends = RowEnds(bool(head and not head.index), bool(tail and _is_last(tail)))

        if old_before is not None and old_after is not None and old_ends == hole.ends:
            kept = rules.comments(gap)
            bare = [rules.without(it, lambda c: c not in kept) for it in (old_before, old_after)]
            is_explained = is_cut_from(gap, old_before, old_after) or gap == rules.joined(
                bare, old_ends
            )
            if is_explained and rules.comments(*bare) == kept and self._is_alike(head):
                return old_before, old_after

        if old_before is not None and head:
            above, _ = rules.attached(old_before, b"")
            returning = [it for it in above if it not in rules.comments(gap)]
            if self._is_alike(head) and head.index:
                separator = rules.without(old_before, lambda it: it not in returning)
            elif returning:
                separator = self._with_comments(separator, returning)

        note = rules.note_of(old_after or b"")
        note = b"" if note.strip() in rules.comments(gap) else note
        if len(gaps) > 1 and not rules.comments(*gaps, separator, note):
            return gaps[0], gaps[-1]
        if not note and (split := self._after_comments(hole, gap, separator)):
            return split
        before, after = rules.opened(gap, separator, note, hole.ends)
        if all(hole.ends) and hole.host.parent is None and hole.host.form == "lines":
            return before if before.strip() else b"", after or self._document.layout.newline
        return before, after

    def _after_comments(
        self, hole: _Hole, gap: bytes, separator: bytes
    ) -> tuple[bytes, bytes] | None:
        """Return the gaps around new items that belong after the comments at their place."""
        rules, head = self._rules, hole.items[0].source
        if separator.strip() or rules.plain(gap).strip():
            return None

        is_last, comments = hole.ends.is_last, rules.comments(gap)
        if not comments:
            # The line break that ends a comment does not part statements that share a line.
            follows_note = hole.first and _has_note(hole.host.children[hole.first - 1])
            is_inline = b"\n" not in separator and not is_last
            return (gap, separator) if follows_note and is_inline else None

        source = self._source_of(head)
        if not (head and source):
            return None
        for comment in comments:
            is_above = source.data.rfind(comment, 0, head.start) >= 0
            if not is_above or source.comment_counts[comment] != 1:
                return None
        if not is_last:
            return gap, separator
        kept = gap.rstrip()
        return rules.glued([kept, separator]), gap[len(kept) :]

    def _with_comments(self, separator: bytes, comments: list[bytes]) -> bytes:
        line_break = separator[separator.rfind(b"\n") :] if b"\n" in separator else b""
        line_break = line_break.replace(b"\n", self._document.layout.newline)
        if not line_break and self._document.has_line_comments:
            return separator + b"".join(it + self._document.layout.newline for it in comments)
        return separator + b"".join(it + line_break for it in comments if not line_break.strip())

    def _between(self, item: Insertion, following: Insertion, separator: bytes) -> bytes:
        left, right = item.source, following.source
        if not right or not right.index or (gap := self._own_gap(right, 0, b"")) is None:
            return separator
        is_same_row = bool(left and left.parent is right.parent and left.index == right.index - 1)
        if not is_same_row:
            gap = gap.replace(self._rules.note_of(gap), b"", 1)
        if self._is_alike(right):
            return gap
        return self._with_comments(separator, self._rules.comments(gap))

    def _own_gap(self, part: TextPart, side: int, present: bytes) -> bytes | None:
        """Return an earlier part's gap, with the comments that went with it or are in `present`."""
        source = self._source_of(part)
        if source is None or part.parent is None:
            return None
        gap = source.data[slice(*gap_span(part.parent, part.index + side))]
        kept = self._rules.comments(present)
        return self._rules.without(gap, lambda it: it not in kept and not self._went(it, source))

    def _source_of(self, part: TextPart | None) -> RdfDocument | None:
        return next(
            (it for it in self._earlier.opened.values() if it and part and it.owns(part)), None
        )

    def _is_alike(self, part: TextPart | None) -> bool:
        source = self._source_of(part)
        return source is not None and self._document.layout.is_like(source.layout)

    def _separator(self, hole: _Hole) -> bytes:
        """Return the nearest gap between two children that state triples, without comments."""
        host, document = hole.host, self._document
        for index in (hole.first, hole.first - 1, hole.last + 1):
            if not 0 < index < len(host.children):
                continue
            is_top = host.kind is PartKind.BLOCKS
            if not is_top or host.children[index].kind is not PartKind.FIXED:
                gap = self._rules.plain(document.data[slice(*gap_span(host, index))])
                return gap if gap or not document.has_line_comments else b" "
        return document.usual_gap(host)


def _count(comment: bytes, document: RdfDocument) -> int:
    return document.comment_counts[comment]


def _has_note(part: TextPart) -> bool:
    return part.outer_end > part.end


def _is_last(part: TextPart) -> bool:
    return part.parent is not None and part.index == len(part.parent.children) - 1
