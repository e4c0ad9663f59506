"""One version of a file as the entries that its reader found, and the changes to make in it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable

from stillframe._sources.files.in_place.pieces import Piece, Row, TextEntry
from stillframe._sources.files.in_place.record_lists import ReadList
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import SpliceRequest, TextEdit
from stillframe._sources.files.syntax.siblings import NewItem, SiblingLines, Siblings
from stillframe._sources.files.syntax.source_text import SourceText, outermost

Scanner = Callable[[InputFile, SpliceRequest], tuple[SourceText, Iterable[TextEntry]]]


class Statements(ReadList[TextEntry]):
    """The entries of one row. With no row, those that have no piece."""

    def __init__(self, file: "ScannedFile", row: Row | None) -> None:
        super().__init__((file.name, row.name if row else None))
        self.file = file
        self.row = row


class ScannedFile:
    """One version of one file, and the changes that are to be made in it."""

    def __init__(self, source: InputFile, request: SpliceRequest, scan: Scanner) -> None:
        self.source = source
        self.name = source.name if len(request.files) > 1 else ""
        self.text, entries = scan(source, request)
        self.lists: dict[Row | None, Statements] = {None: Statements(self, None)}
        self.sharing: dict[Piece, list[TextEntry]] = defaultdict(list)
        self._spans: dict[Row, dict[int, int]] = defaultdict(dict)
        self.entries = sorted(entries, key=lambda it: it.piece.start if it.piece else 0)
        for entry in self.entries:
            self._add(entry)
        mentions = {it for entry in self.entries for it in entry.mentions}
        self.mentions = sorted(mentions, key=lambda it: it.piece.start)

        self.rows = {row.name: row for row in self.lists if row}
        self.replaced: set[TextEdit] = set()
        self.removed: dict[Row, set[int]] = defaultdict(set)
        self.inserted: dict[Row, list[tuple[int, NewItem]]] = defaultdict(list)
        self._siblings: dict[Row, Siblings] = {}

    def _add(self, entry: TextEntry) -> None:
        row = entry.piece.row if entry.piece else None
        for each in (row, *entry.holds):
            if each not in self.lists:
                self.lists[each] = Statements(self, each)
        self.lists[row].entries.append(entry)
        if entry.piece and entry.alone:
            self.sharing[entry.piece].append(entry)
        for piece in filter(None, (entry.piece, *entry.fields.values())):
            self._spans[piece.row][piece.start] = piece.end

    def text_of(self, piece: Piece) -> bytes:
        return self.text.data[piece.start : piece.end]

    def siblings(self, row: Row) -> Siblings:
        if row not in self._siblings:
            starts = sorted(self._spans[row])
            ends = [self._spans[row][start] for start in starts]
            parts = self.text.data, row.start, row.end, starts, ends, row.mark, row.gap
            self._siblings[row] = (
                SiblingLines(*parts, follows_header=True) if row.is_lines else Siblings(*parts)
            )
        return self._siblings[row]

    def copy_of(self, piece: Piece, text: bytes) -> NewItem:
        """Return a piece's new text, with the gaps that it has here."""
        siblings = self.siblings(piece.row)
        gaps = siblings.gaps_around(bisect_left(siblings.starts, piece.start))
        return NewItem(text, gaps)

    def edits(self) -> list[TextEdit]:
        edits = list(self.replaced)
        for row in {*self.removed, *self.inserted}:
            if row.opened_with:
                edits.append(row.opened_with(_in_own_gaps([it for _, it in self.inserted[row]])))
                continue
            siblings, inserted = self.siblings(row), defaultdict(list)
            for position, item in self.inserted[row]:
                inserted[bisect_left(siblings.starts, position)].append(item)
            removed = [bisect_left(siblings.starts, start) for start in self.removed[row]]
            edits += siblings.edits(removed, inserted)
        return outermost(edits)


def _in_own_gaps(items: list[NewItem]) -> bytes:
    """Return items side by side, with the blanks that they had around them."""
    gaps = [it.gaps.before if it.gaps else b"" for it in items]
    gaps.append(items[-1].gaps.after if items[-1].gaps else b"")
    blanks = [gap[len(gap.rstrip()) :] for gap in gaps]
    return b"".join(blanks[at] + it.text for at, it in enumerate(items)) + blanks[-1]
