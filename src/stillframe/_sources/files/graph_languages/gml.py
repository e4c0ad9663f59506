"""GML: nested lists of keys and values, as written by networkx, igraph, yEd and Gephi."""

import html
import re
from collections.abc import Iterator
from functools import partial
from html.entities import html5
from typing import Any

from stillframe._limits import MAX_NESTING
from stillframe._records.keys import key_of
from stillframe._records.record import Fields
from stillframe._sources.files.attributes import (
    DOCUMENT_ATTRIBUTES,
    GRAPH_ATTRIBUTES,
    Convention,
    graph_record,
)
from stillframe._sources.files.graph_languages.scanning import (
    TextScanner,
    add_value,
    number_or_text,
    numbered,
)
from stillframe._sources.files.in_place.piece_splicer import splice_pieces
from stillframe._sources.files.in_place.pieces import (
    MEMBER_MARK,
    NODE,
    Mention,
    Piece,
    Row,
    TextEntry,
    add_piece,
)

_GAP = rb"(?:\s++|#[^\r\n]*+)*+"
_match_member = re.compile(
    rb'%b(?:([^\s\[\]"#]++)%b(?:"((?:[^"\\]++|\\"(?![ \t]*+[\r\n\]])|\\)*+)"|(\[)|([^\s\[\]"]++))'
    rb"|(\])|\Z)" % (_GAP, _GAP)
).match
_match_gap = re.compile(_GAP).match
_replace_entities = re.compile(r"&(?:\w+|#\d{1,7}|#x[0-9a-fA-F]{1,6});").sub
_IGRAPH_FLOATS = ("NaN", "Inf", "-Inf")
_KEY, _STRING, _OPENING, _WORD, _CLOSING = range(1, 6)


class _GmlScanner(TextScanner):
    convention = Convention(relationship_types=("type", "label", "interaction"))

    def entries(self) -> Iterator[TextEntry]:
        self._position, graphs = self.start, 0
        top = Row("top", self.start)
        fields, pieces, repeated = Fields(), dict[str, Piece](), set[str]()
        for key, found in self._members(top, is_top=True):
            if key.lower() == "graph" and found[_OPENING]:
                graphs += 1
                yield from self._graph(found, top, graphs)
            else:
                add_value(fields, key, self._value(found), repeated)
                add_piece(pieces, key, Piece(found.start(_KEY), self._position, top))

        if not graphs:
            raise self.file.error("there is no `graph [ … ]` in it")
        yield from (TextEntry(it, None, pieces) for it in graph_record(DOCUMENT_ATTRIBUTES, fields))

    def _graph(self, opening: re.Match[bytes], top: Row, number: int) -> Iterator[TextEntry]:
        row = Row(("graph", number), self._position, gap=b"\n")
        fields, pieces, repeated = Fields(), dict[str, Piece](), set[str]()
        directed = self._is_directed()
        for key, found in self._members(row):
            kind = key.lower()
            if kind in ("node", "edge") and found[_OPENING]:
                attributes, own = self._list(depth=1)
                piece = Piece(found.start(_KEY), self._position, row)
                yield self._item(kind, attributes, piece, own, directed=directed)
            else:
                add_value(fields, key, self._value(found), repeated)
                add_piece(pieces, key, Piece(found.start(_KEY), self._position, row))

        yield TextEntry(None, Piece(opening.start(_KEY), self._position, top), holds=(row,))
        for record in graph_record(numbered(GRAPH_ATTRIBUTES, number), fields):
            yield TextEntry(record, None, pieces)

    def _is_directed(self) -> bool:
        """Look ahead for the graph's flag, which may come after its edges."""
        start, directed = self._position, False
        if self.data.find(b"directed", start) >= 0:
            for key, found in self._members(Row(None, start)):
                value = self._value(found)
                if key == "directed":
                    directed = _is_true(value)
                    break
        self._position = start
        return directed

    def _item(
        self, kind: str, attributes: Fields, piece: Piece, own: dict[str, Piece], *, directed: bool
    ) -> TextEntry:
        if kind == "node":
            id = attributes.pop("id", attributes.get("label", attributes.get("name")))
            if id is None:
                raise self.error("a node has no id", piece.start)
            entry = self.node(id, attributes, piece, own)
            entry.mentions = [Mention(NODE, key_of(id), own["id"])] if "id" in own else []
            return entry

        if not attributes.keys() >= {"source", "target"}:
            raise self.error("an edge needs a source and a target", piece.start)
        ends = attributes.pop("source"), attributes.pop("target")
        if "directed" in attributes:
            directed = _is_true(attributes.pop("directed"))
        # networkx numbers the parallel edges of a multigraph.
        name = "key" if type(attributes.get("key")) is int else "id"
        id, keys = attributes.pop(name, None), [*map(key_of, ends)]
        mentions = [Mention(NODE, keys[0], own["source"]), Mention(NODE, keys[1], own["target"])]
        if id is not None:
            mentions.append(Mention(frozenset(keys) if name == "key" else "edge", None, own[name]))
        entry = self.edge(ends, attributes, piece, own, directed=directed, id=id)
        entry.mentions = mentions
        return entry

    def _members(self, row: Row, *, is_top: bool = False) -> Iterator[tuple[str, re.Match[bytes]]]:
        """Yield each key up to the end of a list. The caller reads a value that is a list."""
        while found := _match_member(self.data, self._position):
            self._position = found.end()
            if found[_KEY]:
                yield found[_KEY].decode(), found
            elif bool(found[_CLOSING]) == is_top:
                cause = "a `]` closes nothing" if is_top else "the file ends before a `]`"
                raise self.error(cause, found.end())
            else:
                row.end = found.end() - (not is_top)
                return

        gap = _match_gap(self.data, self._position)
        raise self.error("expected a key and its value", gap.end() if gap else self._position)

    def _list(self, *, depth: int, name: str = "") -> tuple[Fields, dict[str, Piece]]:
        if depth > MAX_NESTING // 2:
            raise self.error("lists are nested too deeply", self._position)
        row = Row(("attributes", name), self._position)
        fields, pieces, repeated = Fields(), dict[str, Piece](), set[str]()
        for key, found in self._members(row):
            if found[_OPENING] and depth == 1:
                # One change to yEd's `graphics` may be a colour, and the next a position.
                value, members = self._list(depth=2, name=key)
                pieces |= {key + MEMBER_MARK + inner: it for inner, it in members.items()}
            else:
                value = self._value(found, depth)
            add_value(fields, key, value, repeated)
            add_piece(pieces, key, Piece(found.start(_KEY), self._position, row))
        return fields, pieces

    def _value(self, found: re.Match[bytes], depth: int = 1) -> Any:
        if found[_OPENING]:
            return self._list(depth=depth + 1)[0]
        if found[_WORD]:
            word = found[_WORD].decode()
            return float(word) if word in _IGRAPH_FLOATS else number_or_text(word)
        text = found[_STRING].decode().replace("\r\n", "\n")
        return _replace_entities(_character, text)


def _character(entity: re.Match[str]) -> str:
    """Decode an entity. `html.unescape` alone would also decode the start of `&notes;`."""
    is_known = entity[0][1] == "#" or entity[0][1:] in html5
    return html.unescape(entity[0]) if is_known else entity[0]


def _is_true(value: Any) -> bool:
    return str(value).lower() in ("1", "true")


read = _GmlScanner.read
splice = partial(splice_pieces, scan=_GmlScanner.scan)
