"""Graphviz's DOT. As in Graphviz, a default applies to what is first mentioned after it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

from stillframe._records.keys import key_of
from stillframe._records.record import Fields, Record
from stillframe._sources.files.attributes import GRAPH_ATTRIBUTES, graph_record
from stillframe._sources.files.graph_languages.dot_tokens import END, ID, DotTokens
from stillframe._sources.files.graph_languages.scanning import TextScanner, numbered
from stillframe._sources.files.in_place.piece_splicer import splice_pieces
from stillframe._sources.files.in_place.pieces import NODE, Mention, Piece, Row, TextEntry
from stillframe._sources.files.interface import InputFile

SUBGRAPHS = "subgraphs"

_MAX_NAME_CHARACTERS = 200
# Braces, chains and defaults multiply, so a small file can stand for a vast graph.
_VALUES_ALWAYS_ALLOWED = 1_000_000
_MAX_VALUES_FOR_A_BYTE = 20
_PORTS = ("tailport", "headport")

_declares_latin_1 = re.compile(rb'(?i)\bcharset\s*=\s*"?(?:latin-?1|l1|iso[-_]?8859-1)\b').search


@dataclass
class _Attributes:
    """The attributes of a node, an edge or a graph, with its own statement if it has one."""

    values: Fields
    pieces: dict[str, Piece] = field(default_factory=dict)
    piece: Piece | None = None
    alone: bytes | None = None
    mentions: Sequence[Mention] = ()

    def update(self, other: "_Attributes") -> None:
        self.values |= other.values
        self.pieces |= other.pieces


@dataclass
class _Scope:
    """A graph or a subgraph, which may be opened several times. `defaults` are those set in it."""

    name: str
    parent: "_Scope | None"
    number: int = 0
    own: _Attributes = field(default_factory=lambda: _Attributes({}))
    defaults: dict[str, Fields] = field(default_factory=lambda: {"node": {}, "edge": {}})
    nodes: dict[str, None] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    children: dict[str | int, "_Scope"] = field(default_factory=dict)

    def inherited(self, kind: str) -> Fields:
        return (self.parent.inherited(kind) if self.parent else {}) | self.defaults[kind]


class _End(NamedTuple):
    id: str
    port: str | None
    text: bytes
    mentions: tuple[Mention, ...] = ()


class _DotScanner(TextScanner):
    @classmethod
    def encoding(cls, file: InputFile, options: Mapping[str, str]) -> str:
        declared = {"encoding": "latin-1"} if _declares_latin_1(file.head) else {}
        return super().encoding(file, {**declared, **options})

    def entries(self) -> Iterator[TextEntry]:
        self._tokens = tokens = DotTokens(self.data, self.start, self.error)
        self._nodes: dict[str, _Attributes] = {}
        self._found: list[TextEntry] = []
        self._room = max(_VALUES_ALWAYS_ALLOWED, _MAX_VALUES_FOR_A_BYTE * len(self.data))
        number = 0
        while tokens.kind != END or not number:
            number += 1
            yield from self._graph(number)
            tokens.skip(";")

        for id, node in self._nodes.items():
            # This is what Graphviz itself writes for "the node's id".
            if node.values.get("label") == r"\N":
                del node.values["label"]
            entry = self.node(id, node.values, node.piece, node.pieces)
            entry.alone, entry.mentions = node.alone, node.mentions
            yield entry

    def _expand(self, values: int) -> None:
        """Count nodes, edges and values that are about to be made, and refuse too many."""
        self._room -= values
        if self._room < 0:
            raise self.error(
                f"its braces, chains and defaults stand for over {_VALUES_ALWAYS_ALLOWED:,} edges"
                f" and values, and over {_MAX_VALUES_FOR_A_BYTE} for each of its bytes",
                self._tokens.last_end,
            )

    def _graph(self, number: int) -> Iterator[TextEntry]:
        tokens, top = self._tokens, _Scope(str(number), None)
        self._is_strict = tokens.skip("strict")
        self._directed = tokens.expect("digraph", "graph").lower() == "digraph"
        self._strict_edges: dict[tuple[str, ...], tuple[str, str, _Attributes]] = {}
        self._subgraphs: list[_Scope] = []
        self._has_edges = False
        if tokens.kind == ID:
            top.own.values["dot:name"] = tokens.take()
        if self._is_strict:
            top.own.values["dot:strict"] = True

        for _ in self._statements(top):
            yield from self._found
            self._found.clear()
        yield from (self._edge(*it) for it in self._strict_edges.values())
        yield from map(_subgraph_entry, self._subgraphs)
        yield TextEntry(None, None, holds=tuple(top.rows))
        for record in graph_record(numbered(GRAPH_ATTRIBUTES, number), top.own.values):
            yield TextEntry(record, None, top.own.pieces)

    def _statements(self, scope: _Scope) -> Iterator[None]:
        """Read a body in braces, and pause after each statement."""
        tokens = self._tokens
        tokens.expect("{")
        above = scope.parent.rows[-1].name if scope.parent else None
        row = Row((above, scope.name or scope.number, len(scope.rows)), tokens.last_end)
        scope.rows.append(row)
        while tokens.kind != "}":
            if not (tokens.skip(";") or tokens.skip(",")):
                self._statement(scope, row)
                yield
        row.end = tokens.start
        tokens.take()

    def _statement(self, scope: _Scope, row: Row) -> None:
        tokens, start = self._tokens, self._tokens.start
        if tokens.kind in ("graph", "node", "edge"):
            kind = tokens.take().lower()
            given = self._attribute_lists()
            self._set(scope, kind, given, self._close(start, row))
            return

        first = tokens.take() if tokens.kind == ID else None
        if first is not None and tokens.skip("="):
            given = _Attributes({first: tokens.expect(ID)})
            self._set(scope, "graph", given, self._close(start, row))
            return

        subgraph = self._subgraph(scope) if first is None else None
        if subgraph is None:
            groups = [self._node_list(scope, first or "", start)]
        else:
            groups = [_ends_in(subgraph)] if tokens.kind in ("->", "--") else []
        while tokens.kind in ("->", "--"):
            tokens.take()
            if tokens.kind == ID:
                at = tokens.start
                groups.append(self._node_list(scope, tokens.take(), at))
            else:
                groups.append(_ends_in(self._subgraph(scope)))

        ends_end = tokens.last_end
        given = self._attribute_lists()
        piece = self._close(start, row)
        tail = self.data[ends_end : piece.end]
        if len(groups) > 1:
            for node in (self._nodes[end.id] for ends in groups for end in ends):
                # In `a -> {b c}`, the names in braces only say where the edges go.
                if node.piece and node.piece.start > start and not node.pieces:
                    node.piece = node.alone = None
            self._edges(scope, groups, given, piece, tail)
        elif subgraph and subgraph.own.piece is None:
            subgraph.own.piece = piece
        else:
            self._declare([] if subgraph else groups[0], given, piece, tail)

    def _close(self, start: int, row: Row) -> Piece:
        self._tokens.skip(";")
        return Piece(start, self._tokens.last_end, row)

    def _set(self, scope: _Scope, kind: str, given: _Attributes, piece: Piece) -> None:
        """Note a graph's attributes, or defaults. Each setting of a default is kept.

        One that comes before all nodes or edges is only the graph's, so changing it is one change.
        """
        self._found.append(TextEntry(None, piece))
        is_for_all = not scope.parent and not (self._nodes if kind == "node" else self._has_edges)
        for name, value in given.values.items():
            field_name, count = name, 1 if is_for_all or scope.parent else 2
            if kind != "graph":
                if not is_for_all:
                    scope.defaults[kind][name] = value
                while (field_name := numbered(f"{kind}.{name}", count)) in scope.own.values:
                    count += 1
            scope.own.values[field_name] = value
            scope.own.pieces[field_name] = given.pieces[name] if len(given.values) > 1 else piece

    def _declare(self, ends: list[_End], given: _Attributes, piece: Piece, tail: bytes) -> None:
        self._expand(len(ends) * len(given.values))
        if all(self._nodes[end.id].piece for end in ends):
            self._found.append(TextEntry(None, piece))
        for end in ends:
            node = self._nodes[end.id]
            node.update(given)
            if node.piece is None:
                node.piece, node.alone = piece, end.text + tail if len(ends) > 1 else None
                node.mentions = end.mentions

    def _edges(
        self, scope: _Scope, groups: list[list[_End]], given: _Attributes, piece: Piece, tail: bytes
    ) -> None:
        count = sum(len(sources) * len(targets) for sources, targets in pairwise(groups))
        values = len(scope.inherited("edge")) + len(given.values)
        self._expand(sum(map(len, groups)) + count * (1 + values))

        pairs = [pair for sides in pairwise(groups) for pair in product(*sides)]
        self._has_edges = True
        arrow = b" -> " if self._directed else b" -- "
        for source, target in pairs:
            is_shared = len(pairs) > 1
            alone = source.text + arrow + target.text + tail if is_shared else None
            edge = _Attributes(
                scope.inherited("edge"), {}, piece, alone, source.mentions + target.mentions
            )
            ports = zip(_PORTS, (source.port, target.port), strict=True)
            own = _Attributes({name: it for name, it in ports if it} | given.values, given.pieces)
            edge.update(own)
            if not self._is_strict:
                self._found.append(self._edge(source.id, target.id, edge))
                continue

            ends = (source.id, target.id)
            first = self._strict_edges.setdefault(
                ends if self._directed else tuple(sorted(ends)), (*ends, edge)
            )
            first[2].update(own)

    def _edge(self, source: str, target: str, edge: _Attributes) -> TextEntry:
        values, pieces = edge.values, edge.pieces
        if not self._directed and key_of(target) < key_of(source):
            # The record has its ends the other way round, and each port belongs to its end.
            swapped = dict(zip(_PORTS, reversed(_PORTS), strict=True))
            values = {swapped.get(name, name): it for name, it in values.items()}
            pieces = {swapped.get(name, name): it for name, it in pieces.items()}
        entry = self.edge((source, target), values, edge.piece, pieces, directed=self._directed)
        entry.alone, entry.mentions = edge.alone, edge.mentions
        return entry

    def _node_list(self, scope: _Scope, id: str, start: int) -> list[_End]:
        """Read the rest of `a:port, b`, whose first id has been taken."""
        tokens, ends = self._tokens, []
        while True:
            port = []
            mention = Mention(NODE, key_of(id), Piece(start, tokens.last_end, scope.rows[-1]))
            while tokens.skip(":"):
                port.append(tokens.expect(ID))
            text = self.data[start : tokens.last_end]
            ends.append(_End(id, ":".join(port) or None, text, (mention,)))
            if id not in self._nodes:
                self._nodes[id] = _Attributes(scope.inherited("node"))
                self._expand(len(self._nodes[id].values))
            inner = scope
            while inner.parent:
                inner.nodes[id], inner = None, inner.parent

            if not tokens.skip(",") or tokens.kind != ID:
                return ends
            start, id = tokens.start, tokens.take()

    def _subgraph(self, parent: _Scope) -> _Scope:
        tokens = self._tokens
        if tokens.kind not in ("subgraph", "{"):
            tokens.expect(ID)
        name = tokens.take() if tokens.skip("subgraph") and tokens.kind == ID else ""
        number = len(parent.children)
        if (scope := parent.children.get(name)) is None:
            scope = parent.children[name or number] = _Scope(name, parent, number)
            self._subgraphs.append(scope)
        if tokens.kind == "{":
            for _ in self._statements(scope):
                pass
        return scope

    def _attribute_lists(self) -> _Attributes:
        tokens, given = self._tokens, _Attributes({})
        while tokens.skip("["):
            row = Row("attributes", tokens.last_end, gap=b", ", mark=b",")
            while tokens.kind != "]":
                start, name = tokens.start, tokens.expect(ID)
                given.values[name] = tokens.expect(ID) if tokens.skip("=") else "true"
                given.pieces[name] = Piece(start, tokens.last_end, row)
                if tokens.kind in (",", ";"):
                    tokens.take()
            row.end = tokens.start
            tokens.take()
        return given


def _ends_in(subgraph: _Scope) -> list[_End]:
    return [_End(id, None, b'"%b"' % id.replace('"', r"\"").encode()) for id in subgraph.nodes]


def _subgraph_entry(scope: _Scope) -> TextEntry:
    """Return a subgraph's entry.

    One with no name is keyed by its nodes, and is a record only if it has attributes.
    """
    own, nodes, record = scope.own, sorted(scope.nodes), None
    if scope.name or own.values:
        name = scope.name or f"{{{' '.join(nodes)[:_MAX_NAME_CHARACTERS]}}}"
        properties = own.values | {"dot:nodes": dict.fromkeys(nodes, True)}
        if scope.parent and scope.parent.parent and scope.parent.name:
            properties["dot:parent"] = scope.parent.name
        record = Record(SUBGRAPHS, key_of(name), {"properties": properties})
    return TextEntry(record, own.piece, own.pieces, holds=tuple(scope.rows))


read = _DotScanner.read
splice = partial(splice_pieces, scan=_DotScanner.scan)
