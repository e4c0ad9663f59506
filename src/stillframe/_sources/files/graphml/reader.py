"""Reading a GraphML document as records.

The parser is fed one chunk at a time. An element that has a following sibling is complete, so it is
turned into records and removed from the tree. That is much faster than an event for each element.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lxml import etree

from stillframe._errors import SourceError
from stillframe._limits import MAX_RECORD_BYTES
from stillframe._records.keys import key_of
from stillframe._records.record import Fields, Record
from stillframe._sources.files.attributes import (
    DOCUMENT_ATTRIBUTES,
    GRAPH,
    AttributeReader,
    graph_record,
)
from stillframe._sources.files.graphml import vocabulary as words
from stillframe._sources.files.graphml.element_reader import ElementReader
from stillframe._sources.files.graphml.markup import PARSER_OPTIONS, malformed
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.salvage import Omissions, stop_at

_CHUNK_BYTES = 32 * 1024
_EDGE_DEFAULTS = {"directed": True, "undirected": False}


@dataclass
class _OpenGraph:
    """A <graph> that is being read, the node that it is in, and its own attributes so far."""

    element: Any
    number: int
    directed: bool
    fields: Fields
    parent: str | None = None
    depth: int = 0


class GraphmlReader:
    _elements: ElementReader

    def __init__(self, file: InputFile, reading: Reading) -> None:
        self._file = file
        self._reading = reading
        self._attributes = AttributeReader(words.CONVENTION, reading.layout)
        self._omissions = Omissions(reading, "Elements")
        self._root: Any = None
        self._document: Fields = {}
        self._graph: _OpenGraph | None = None
        self._graph_count = 0
        self._held_bytes = 0
        self._has_records = False

    def records(self) -> Iterator[Record]:
        parser: Any = etree.XMLPullParser(("start",), tag="{*}graphml", **PARSER_OPTIONS)
        try:
            with self._file.open() as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    self._count(chunk)
                    parser.feed(chunk)
                    yield from self._drain_parsed(parser)
            last = parser.close()
        except etree.XMLSyntaxError as error:
            yield from self._drain_before(error, parser)
        else:
            if self._root is None:
                raise self._file.error(f"the document is <{last.tag}>, not <graphml>")

        yield from self._drain_root(self._root, is_complete=True)
        self._elements.add_text(self._document, self._root.text)
        yield from graph_record(DOCUMENT_ATTRIBUTES, self._document)
        yield from graph_record(words.KEYS, self._elements.key_notes)
        self._omissions.report()

    def _drain_parsed(self, parser: Any) -> Iterator[Record]:
        for _, element in parser.read_events():
            if self._root is None and element.getparent() is None:
                self._root = self._start(element)
        if self._root is not None:
            yield from self._drain_root(self._root, is_complete=False)

    def _drain_before(self, error: Any, parser: Any) -> Iterator[Record]:
        """Yield the complete records before a syntax error, and drop the element that it cut."""
        yield from self._drain_parsed(parser)
        stop_at(malformed(self._file, error), self._reading, has_records=self._has_records)

        parent = self._graph.element if self._graph else self._root
        # Text after an element shows that its end was seen.
        if len(parent) and parent[-1].tail is None:
            del parent[-1]
        elif len(parent):
            parent[-1].tail = None

    def _count(self, chunk: bytes) -> None:
        self._held_bytes += len(chunk)
        if self._held_bytes > MAX_RECORD_BYTES:
            raise self._file.error(f"one element is larger than {MAX_RECORD_BYTES // 2**20} MB")

    def _start(self, root: Any) -> Any:
        self._elements = ElementReader(self._file, self._reading, root)
        self._document = self._elements.xml_attributes(root)
        self._reading.layout["namespaces"] = {name: uri for name, uri in root.nsmap.items() if name}
        return root

    def _drain_root(self, root: Any, *, is_complete: bool) -> Iterator[Record]:
        children = root[:]
        for child in children:
            is_closed = is_complete or child is not children[-1]
            tag = self._elements.name_of(child)
            if tag == "graph":
                yield from self._drain_graph(child, is_closed=is_closed)
            elif tag in ("node", "edge"):
                raise self._elements.error(child, f"a <{tag}> stands outside any <graph>")
            elif is_closed and tag == "key":
                self._elements.declare(child)
            elif is_closed:
                self._elements.add_child(self._document, child, "graphml")

            if is_closed:
                root.remove(child)
                self._held_bytes = 0

    def _drain_graph(self, element: Any, *, is_closed: bool) -> Iterator[Record]:
        if self._graph is None:
            self._graph_count += 1
            self._graph = self._open_graph(element, self._graph_count, directed=True)
            if self._graph_count == 1:
                self._reading.layout["directed"] = self._graph.directed
                if element.get("id") == words.USUAL_GRAPH_ID:
                    self._reading.layout["graph_id"] = self._graph.fields.pop("graphml:@id")

        graph, records = self._graph, list[Record]()
        complete = slice(None) if is_closed else slice(-1)
        self._read_children(graph, element[complete], records)
        if is_closed or len(element) > 1:
            self._held_bytes = 0
        del element[complete]
        self._has_records |= bool(records)
        yield from records

        if is_closed:
            self._graph = None
            self._elements.add_text(graph.fields, element.text)
            self._elements.add_text(self._document, element.tail)
            if graph.fields or graph.number > 1:
                yield Record(GRAPH, words.graph_key(graph.number), {"properties": graph.fields})

    def _open_graph(self, element: Any, number: int, *, directed: bool) -> _OpenGraph:
        directed = self._direction(element, "edgedefault", _EDGE_DEFAULTS, directed)
        fields = self._elements.xml_attributes(element, ("edgedefault",))
        return _OpenGraph(element, number, directed, fields)

    def _read_children(self, graph: _OpenGraph, children: list[Any], records: list[Record]) -> None:
        namespace = graph.element.tag.removesuffix("graph")
        node_tag, edge_tag = namespace + "node", namespace + "edge"
        # One search of the whole batch is far quicker than one in each node.
        may_nest = next(graph.element.iterdescendants(graph.element.tag), None) is not None

        for child in children:
            tag = child.tag
            try:
                if tag == edge_tag:
                    records.append(self._edge(child, graph))
                elif tag == node_tag:
                    self._read_node(child, graph, records, may_nest)
                elif tag == namespace + "hyperedge":
                    records.append(self._hyperedge(child, graph))
                else:
                    self._elements.add_child(graph.fields, child, "graph", graph.depth)
                    continue
            except SourceError as error:
                self._omissions.add(error)

            if (text := child.tail) and not text.isspace():
                self._elements.add_text(graph.fields, text)

    def _read_node(
        self, element: Any, graph: _OpenGraph, records: list[Record], may_nest: bool
    ) -> None:
        id = element.get("id")
        if id is None:
            raise self._elements.error(element, "a <node> has no id")

        nested = next(element.iterchildren(graph.element.tag), None) if may_nest else None
        if nested is not None:
            nested_fields = self._read_nested(nested, id, graph, records)
            element.remove(nested)

        fields = self._elements.fields(element, "node", graph.depth)
        if len(element.keys()) > 1:
            fields |= self._elements.xml_attributes(element, ("id",))
        if nested is not None:
            fields[words.NESTED] = nested_fields
        if graph.parent is not None:
            fields[words.PARENT] = graph.parent
        elif graph.number > 1:
            fields[words.GRAPH_NUMBER] = graph.number
        records.append(self._attributes.entity(id, fields))

    def _read_nested(
        self, element: Any, id: str, outer: _OpenGraph, records: list[Record]
    ) -> Fields:
        if outer.depth >= words.MAX_ELEMENT_NESTING:
            cause = f"graphs are nested over {words.MAX_ELEMENT_NESTING} deep"
            raise self._elements.error(element, cause)

        graph = self._open_graph(element, outer.number, directed=outer.directed)
        graph.parent, graph.depth = id, outer.depth + 1
        self._read_children(graph, element[:], records)
        self._elements.add_text(graph.fields, element.text)
        self._elements.add_text(graph.fields, element.tail)
        return graph.fields

    def _edge(self, element: Any, graph: _OpenGraph) -> Record:
        given = dict(element.items())
        try:
            source, target = given.pop("source"), given.pop("target")
        except KeyError as missing:
            raise self._elements.error(element, f"an <edge> has no {missing.args[0]}") from None

        id, directed = given.pop("id", None), graph.directed
        fields = self._elements.fields(element, "edge", graph.depth)
        if given:
            directed = self._direction(element, "directed", words.BOOLEANS, directed)
            extra = self._elements.xml_attributes(element, words.EDGE_STRUCTURE)
            # The record has its ends in key order, and each port stays with its end.
            if not directed and key_of(target) < key_of(source):
                extra = words.with_ports_swapped(extra)
            fields |= extra
        if graph.number > 1:
            fields[words.GRAPH_NUMBER] = graph.number
        return self._attributes.relationship(source, target, fields, directed, id)

    def _hyperedge(self, element: Any, graph: _OpenGraph) -> Record:
        fields = self._elements.xml_attributes(element, ("id",))
        fields |= self._elements.fields(element, "hyperedge", graph.depth)
        if graph.number > 1:
            fields[words.GRAPH_NUMBER] = graph.number

        endpoints = (child for child in element if self._elements.name_of(child) == "endpoint")
        key = key_of(sorted(endpoint.get("node", "") for endpoint in endpoints))
        return Record(words.HYPEREDGES, key, {"properties": fields}, element.get("id"))

    def _direction(self, element: Any, name: str, values: dict[str, bool], default: bool) -> bool:
        text = element.get(name)
        if text is None:
            return default
        if text.strip().lower() not in values:
            raise self._elements.error(element, f"{name} is {text!r}, not {' or '.join(values)}")
        return values[text.strip().lower()]
