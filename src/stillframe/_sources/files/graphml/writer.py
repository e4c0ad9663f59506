"""Writing a GraphML document.

Keys come first in the file but are known last, and a nested node goes inside its parent. So each
element is first stored as a row, and the rows are sorted by graph, section and path of ids.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import IO, Any

from stillframe._records.keys import RELATIONSHIPS, id_of
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._records.spill import SpillList, SpillMap
from stillframe._sources.files.attributes import (
    DOCUMENT_ATTRIBUTES,
    AttributeWriter,
    graph_properties,
)
from stillframe._sources.files.graphml import vocabulary as words
from stillframe._sources.files.graphml.element_writer import ElementWriter
from stillframe._sources.files.interface import Content
from stillframe._sources.files.syntax.xml_text import quote
from stillframe._sources.files.text_output import to_json

# networkx numbers an edge that has no id, so those come after the edges that have one.
_HEADING, _NODES, _EDGES, _EDGES_WITHOUT_ID, _HYPEREDGES = range(5)


def _id_text(id: Any) -> str:
    return id if type(id) is str else to_json(id)


class GraphmlWriter:
    def __init__(self, content: Content, report_loss: Callable[[str], None]) -> None:
        self._content = content
        self._layout = layout = content.layout
        self._whole = graph_properties(content)
        self._attributes = AttributeWriter(words.CONVENTION, layout, report_loss)
        self._elements = ElementWriter(layout, self._whole.get(words.KEYS, {}))
        self._rows = SpillList(sort=True)
        self._directions: set[bool] = set()

        self._graph_count = 1
        while words.graph_key(self._graph_count + 1) in self._whole:
            self._graph_count += 1

    def write(self, stream: IO[bytes]) -> None:
        with closing(self._rows):
            self._add_nodes()
            self._add_edges()
            self._add_hyperedges()
            self._add_headings()
            for line in self._lines():
                stream.write(f"{line}\n".encode())

    def _add_nodes(self) -> None:
        """Add the nodes. `groups` maps each that holds a graph to its parent or graph number."""
        has_children = False
        with closing(SpillMap()) as groups:
            for record in self._content.records(ENTITIES):
                properties = record.value["properties"]
                parent = properties.get(words.PARENT)
                if type(properties.get(words.NESTED)) is dict:
                    place = parent if type(parent) is str else self._graph_number(dict(properties))
                    groups[_id_text(id_of(record.key))] = place

                if type(parent) is str:
                    has_children = True
                else:
                    self._add_node(record, groups)

            for record in self._content.records(ENTITIES) if has_children else ():
                if type(record.value["properties"].get(words.PARENT)) is str:
                    self._add_node(record, groups)

    def _add_node(self, record: Record, groups: SpillMap) -> None:
        id, fields = _id_text(id_of(record.key)), self._attributes.entity(record.value)

        path, place = [id], fields.get(words.PARENT)
        while type(place) is str and len(path) <= words.MAX_ELEMENT_NESTING:
            path.insert(0, place)
            place = groups.get(place)

        # A parent that is gone, or is its own ancestor, stays as plain data.
        if len(path) > 1 and type(place) is int:
            del fields[words.PARENT]
        else:
            path, place = [id], self._graph_number(fields)

        nested = fields.pop(words.NESTED) if type(fields.get(words.NESTED)) is dict else None
        attributes, children = self._elements.parts(fields, "node", ("id",))
        markup = f"<node id={quote(id)}{attributes}"
        if nested is None:
            markup += f">{children}</node>" if children else "/>"
            self._add((place, _NODES, path, False, markup, ""))
        else:
            self._add((place, _NODES, path, True, f"{markup}>{children}", self._heading(nested)))

    def _add_edges(self) -> None:
        with closing(SpillMap()) as used_ids:
            for record in self._content.records(RELATIONSHIPS):
                value, fields = record.value, self._attributes.relationship(record.value)
                source, target = quote(_id_text(value["source"])), quote(_id_text(value["target"]))
                opening, section = f" source={source} target={target}", _EDGES_WITHOUT_ID

                # networkx repeats ids across a file, and merges edges that share ends and id.
                if type(record.local_id) is str:
                    with_id = f" id={quote(record.local_id)}{opening}"
                    if used_ids.claim(with_id):
                        opening, section = with_id, _EDGES

                number, directed = self._graph_number(fields), value.get("directed", True)
                attributes, children = self._elements.parts(fields, "edge", words.EDGE_STRUCTURE)
                ending = f">{children}</edge>" if children else "/>"
                self._directions.add(directed)
                self._add(
                    (number, section, source, directed, f"<edge{opening}{attributes}", ending)
                )

    def _add_hyperedges(self) -> None:
        for record in self._content.records(words.HYPEREDGES):
            if type(record.value.get("properties")) is dict:
                fields = dict(record.value["properties"])
                number = self._graph_number(fields)
                attributes, children = self._elements.parts(fields, "hyperedge", ("id",))
                id = f" id={quote(record.local_id)}" if type(record.local_id) is str else ""
                markup = f"<hyperedge{id}{attributes}>{children}</hyperedge>"
                self._add((number, _HYPEREDGES, "", False, markup, ""))

    def _add_headings(self) -> None:
        for number in range(1, self._graph_count + 1):
            fields = self._whole.get(words.graph_key(number), {})
            if number == 1 and "graph_id" in self._layout:
                fields = {words.ATTRIBUTE + "id": self._layout["graph_id"]} | fields
            self._add((number, _HEADING, "", False, self._heading(fields), ""))

    def _heading(self, fields: Fields) -> str:
        """Return the markup of a <graph> from after `edgedefault` up to its first node."""
        attributes, children = self._elements.parts(fields, "graph", ("edgedefault",))
        return f"{attributes}>{children}"

    def _graph_number(self, fields: Fields) -> int:
        number = fields.get(words.GRAPH_NUMBER)
        if type(number) is int and 1 < number <= self._graph_count:
            del fields[words.GRAPH_NUMBER]
            return number
        return 1

    def _add(self, row: tuple[int, int, Any, bool, str, str]) -> None:
        self._rows.add(row, len(row[-2]) + len(row[-1]))

    def _lines(self) -> Iterator[str]:
        document = self._whole.get(DOCUMENT_ATTRIBUTES, {})
        attributes, children = self._elements.parts(document, "graphml")
        for prefix, uri in self._layout.get("namespaces", {}).items():
            if f" xmlns:{prefix}=" not in attributes:
                attributes += f" xmlns:{prefix}={quote(uri)}"

        yield '<?xml version="1.0" encoding="UTF-8"?>'
        yield f'<graphml xmlns="{words.NAMESPACE}"{attributes}>'
        yield from (f"  {key}" for key in self._elements.keys())  # noqa: SIM118
        yield from self._graph_lines()
        if children:
            yield f"  {children}"
        yield "</graphml>"

    def _graph_lines(self) -> Iterator[str]:
        directed = any(self._directions or [self._layout.get("directed", True)])
        graph = f'<graph edgedefault="{"directed" if directed else "undirected"}"'

        depth = 0
        for number, section, path, flag, markup, rest in self._rows:
            while depth > (len(path) - 1 if section == _NODES else 0):
                depth -= 1
                yield "    </graph></node>"

            if section == _HEADING:
                yield f"  {graph}{markup}" if number == 1 else f"  </graph>\n  {graph}{markup}"
            elif section == _NODES and flag:
                depth += 1
                yield f"    {markup}{graph}{rest}"
            elif section in (_EDGES, _EDGES_WITHOUT_ID) and flag != directed:
                yield f'    {markup} directed="false"{rest}'
            else:
                yield f"    {markup}{rest}"

        yield from ["    </graph></node>"] * depth
        yield "  </graph>"
