"""Pajek's networks: sections of lines, each under a heading such as `*Vertices 4` or `*Arcs`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from stillframe._records.keys import key_of
from stillframe._records.record import ENTITIES, Fields
from stillframe._sources.files.attributes import GRAPH_ATTRIBUTES, Convention, graph_record
from stillframe._sources.files.graph_languages.scanning import (
    TextScanner,
    add_value,
    number_or_text,
    numbered,
)
from stillframe._sources.files.in_place.piece_splicer import splice_pieces
from stillframe._sources.files.in_place.pieces import NODE, Mention, Piece, Row, TextEntry
from stillframe._sources.files.in_place.scanned_files import ScannedFile
from stillframe._sources.files.interface import Reading
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit
from stillframe._sources.files.syntax.source_text import edited, newline_of

_MAX_UNLISTED_VERTICES = 10_000_000
_SHAPES = (
    b"ellipse",
    b"box",
    b"diamond",
    b"triangle",
    b"cross",
    b"empty",
    b"house",
    b"man",
    b"woman",
)
_EDGE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix", "links")
_COMMENT_MARKS = (b"%", b"/*", b"#", b"\x1a")  # The last ends a file from DOS.
_OTHER_DATA = ("partition", "vector", "permutation", "cluster", "hierarchy", "description")

_find_lines = re.compile(rb"\S(?:[^\r\n]*\S)?").finditer
_find_words = re.compile(rb'"(?:[^"\\]|\\"(?=[^"]*")|\\)*+"|\[[^\[\]]*+\]|\S+').finditer
_find_count = re.compile(rb"\*vertices[ \t]+(\d+)(?:[ \t]+(\d+))?", re.IGNORECASE).search
_find_placed_section = re.compile(
    rb"(?im)^[^\S\n]*+\*(?:matrix|partition|vector|permutation|cluster)"
).search
# A label of several words that lacks its quotes. Attributes would have a number or a keyword.
_match_plain_words = re.compile(rb'(?!.*\s(?:ic|bc|lc|font)\s)[^"\d\[]+').fullmatch

_Word = re.Match[bytes]


class _PajekScanner(TextScanner):
    convention = Convention(relationship_types=("pajek:relation", "type", "label", "l"))

    def entries(self) -> Iterator[TextEntry]:
        self._document: Fields = {}
        self._seen = Counter[str]()
        self._network, self._count, self._first_mode = 0, 0, 0
        self._listed: set[Any] = set()
        self._unlisted_count = 0
        self._by_label: dict[str, Any] = {}
        self._relations: dict[str, str] = {}
        self._other: list[str] | None = None
        self._section, row = "", None

        for line in _find_lines(self.data, self.start):
            if line[0].startswith(_COMMENT_MARKS):
                continue
            words = list(_find_words(self.data, *line.span()))
            if line[0].startswith(b"*"):
                if row:
                    row.end = line.start()
                yield from self._heading(line, words)
                self._seen[name := f"{self._section} {self._relation}"] += 1
                newline = newline_of(self.data)
                row = Row((name, self._seen[name]), line.end(), len(self.data), newline, b"", True)
                yield TextEntry(None, None, holds=(row,))
            elif self._other is not None:
                self._other.append(line[0].decode())
            elif row is None or self._section == "network":
                raise self.error("expected a heading such as `*Vertices`", line.start())
            else:
                yield from self._line(words, Piece(*line.span(), row))

        if not self._network:
            raise self.file.error("there is no `*Vertices` in it")
        yield from self._unlisted()
        yield from (TextEntry(it, None) for it in graph_record(GRAPH_ATTRIBUTES, self._document))

    def _heading(self, line: _Word, words: list[_Word]) -> Iterator[TextEntry]:
        title, colon, relation = _text(words[0])[1:].partition(":")
        self._section, self._relation = title.lower(), None
        rest = ([colon + relation] if colon else []) + [_text(word) for word in words[1:]]
        if self._section in _EDGE_SECTIONS:
            self._other, self._cell = None, 0
            if rest and rest[0].startswith(":"):
                number, *label = " ".join(rest)[1:].split(maxsplit=1) or [""]
                self._relation = self._relations[number] = label[0] if label else number
        elif self._section == "vertices" and not (self._network and self._other is not None):
            self._other = None
            yield from self._unlisted()
            if not (rest and all(it.isdecimal() and len(it) < 20 for it in rest[:2])):
                raise self.error("`*Vertices` needs their number", line.start())
            self._network += 1
            self._count, self._first_mode = int(rest[0]), int(rest[1]) if rest[1:] else 0
            self._listed, self._by_label = set(), {}
            if self._first_mode:
                self._document[numbered("first mode", self._network)] = self._first_mode
        elif self._section == "network":
            self._other = None
            self._document[numbered("name", self._network + 1)] = " ".join(rest)
        elif self._section != "vertices":
            # A project file also has partitions and vectors, each with a `*Vertices` of its own.
            self._seen[title := line[0].decode()] += 1
            self._other = self._document[numbered(title, self._seen[title])] = []
            if self._section not in _OTHER_DATA:
                self.reading.warn(
                    f"{self.file.name}: the section {_text(words[0])!r:.40} is kept as lines,"
                    " and not as vertices or edges."
                )

    def _unlisted(self) -> Iterator[TextEntry]:
        self._unlisted_count += max(self._count - len(self._listed), 0)
        if self._unlisted_count > _MAX_UNLISTED_VERTICES:
            raise self.file.error(f"it counts {self._count:,} vertices, and lists few of them")
        # Some programs count from 0, or have ids of their own.
        if len(self._listed) < self._count:
            first = 0 if 0 in self._listed else 1
            missing = (it for it in range(first, first + self._count) if it not in self._listed)
            yield from (self.node(self._id(number), {}, None, {}) for number in missing)

    def _id(self, number: Any) -> Any:
        return number if self._network <= 1 else f"{self._network}:{number}"

    def _end(self, word: _Word) -> Any:
        id = number_or_text(_text(word))
        return self._id(self._by_label.get(id, id) if type(id) is str else id)

    def _line(self, words: list[_Word], piece: Piece) -> Iterator[TextEntry]:
        if self._section == "vertices":
            yield self._vertex(words, piece)
            return

        relation, directed = self._relation, not self._section.startswith("edges")
        if words[0][0].endswith(b":") and len(words) > 1:
            number = _text(words[0])[:-1]
            relation, words = self._relations.get(number, number), words[1:]
        kind = {"pajek:relation": relation} if relation else {}

        if self._section == "matrix":
            yield from self._cells(words, kind)
        elif self._section.endswith("list"):
            for word in words[1:]:
                ends = self._end(words[0]), self._end(word)
                entry = self.edge(ends, kind, piece, {}, directed=directed)
                entry.alone = self.data[piece.start : words[0].end()] + b" " + word[0]
                entry.mentions = _mentions(ends, (words[0], word), piece)
                yield entry
        elif len(words) < 2:
            raise self.error("an edge needs two vertices", piece.start)
        else:
            fields, pieces = _attributes(words, 2, ("weight",))
            ends = self._end(words[0]), self._end(words[1])
            entry = self.edge(ends, kind | fields, piece, pieces, directed=directed)
            entry.mentions = _mentions(ends, words, piece)
            yield entry

    def _vertex(self, words: list[_Word], piece: Piece) -> TextEntry:
        number = number_or_text(_text(words[0]))
        self._listed.add(number)
        if words[2:] and (whole := _match_plain_words(self.data, words[1].start(), piece.end)):
            words = words if any(it[0].lower() in _SHAPES for it in words) else [words[0], whole]
        fields, pieces = _attributes(words, 2, ("x", "y", "z"))
        if len(words) > 1:
            name = "label" if "label" not in fields else "pajek:label"
            fields[name], pieces[name] = _text(words[1]), pieces.pop("\0word 1")
            self._by_label[fields[name]] = number
        entry = self.node(self._id(number), fields, piece, pieces)
        entry.mentions = _mentions([self._id(number)], words, piece)
        return entry

    def _cells(self, words: list[_Word], kind: Fields) -> Iterator[TextEntry]:
        """Read a part of a matrix, whose rows may be wrapped. Its columns are the second mode."""
        width = max(self._count - self._first_mode, 1)
        for word in words:
            source, column = divmod(self._cell, width)
            self._cell += 1
            if type(weight := number_or_text(_text(word))) is str:
                raise self.error(f"{weight!r:.40} in a matrix is no number", word.start())
            if weight:
                ends = self._id(source + 1), self._id(self._first_mode + column + 1)
                yield self.edge(ends, kind | {"weight": weight}, None, {}, directed=True)


def _mentions(ids: Sequence[Any], words: Sequence[_Word], line: Piece) -> list[Mention]:
    """Return where a line names vertices by number. A label is never renumbered."""
    pairs = (it for it in zip(ids, words, strict=False) if it[1][0].isdigit())
    return [Mention(NODE, key_of(id), Piece(*word.span(), line.row)) for id, word in pairs]


def _attributes(
    words: list[_Word], skipped: int, numbers: tuple[str, ...]
) -> tuple[Fields, dict[str, Piece]]:
    """Read what follows a line's first words: some `numbers`, a shape, and then pairs."""
    row = Row("words", words[0].start(), words[-1].end(), mark=b" ")
    pieces = {f"\0word {at}": Piece(*it.span(), row) for at, it in enumerate(words[:skipped])}
    fields, repeated, unused, at = Fields(), set[str](), list(numbers), skipped
    while at < len(words):
        word = last = words[at]
        value = _value(word)
        if type(value) is not str and unused:
            name = unused.pop(0)
        elif word[0].startswith(b"["):
            name = "time"
        elif word[0].lower() in _SHAPES:
            name, unused = "shape", []
        elif at + 1 < len(words):
            last, at, unused = words[at + 1], at + 1, []
            name, value = _text(word), _value(last)
        else:
            name = "pajek:rest"
        add_value(fields, name, value, repeated)
        pieces[name], at = Piece(word.start(), last.end(), row), at + 1
    return fields, pieces


def _text(word: _Word) -> str:
    text = word[0].decode()
    return text[1:-1].replace('\\"', '"') if text[0] == text[-1] == '"' and text[1:] else text


def _value(word: _Word) -> Any:
    return _text(word) if word[0].startswith(b'"') else number_or_text(_text(word))


def _finish(file: ScannedFile, request: SpliceRequest) -> list[TextEdit]:
    """If vertices come or go, count them again. Pajek also needs them numbered without a gap."""
    edits, data = file.edits(), file.text.data
    entities = [it for it in request.changes if it.record.collection == ENTITIES]
    if all(old and new for old, new in entities) or not (count := _find_count(data)):
        return edits

    total = int(count[1]) + sum(bool(new) - bool(old) for old, new in entities)
    data = edited(data, [*edits, TextEdit(*count.span(1), b"%d" % total)])
    entries = list(_PajekScanner(file.source, Reading(), data, file.text.start).entries())
    had, vertices = set(_listed_keys(file.entries)), _listed_keys(entries)
    first = 0 if key_of(0) in had else 1
    numbers = {key: number for number, key in enumerate(vertices, first)}

    # Other sections go by the vertices' places, and so does the border between two modes.
    is_placed = bool(count[2] or _find_placed_section(data))
    was_counted = len(vertices) == total and had == {*map(key_of, range(first, first + len(had)))}
    has_gaps = numbers.keys() != {*map(key_of, numbers.values())}
    if was_counted and (has_gaps or request.former_ids):
        if is_placed:
            raise CannotSplice("its vertices would have to be renumbered")
        mentions = {it for entry in entries for it in entry.mentions if it.meaning in numbers}
        data = edited(
            data, (TextEdit(*it.piece[:2], b"%d" % numbers[it.meaning or ""]) for it in mentions)
        )
    return [TextEdit(0, len(file.text.data), data)]


def _listed_keys(entries: Sequence[TextEntry]) -> list[str]:
    records = (it.record for it in entries if it.record and it.piece)
    return [it.key for it in records if it.collection == ENTITIES]


read = _PajekScanner.read
splice = partial(splice_pieces, scan=_PajekScanner.scan, finish=_finish)
