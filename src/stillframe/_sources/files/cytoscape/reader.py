"""Reading Cytoscape's elements as records.

Cytoscape treats every id as text. networkx, whose files have the flag `multigraph`, keeps a node's
real id in `value`, and uses that at the ends of edges.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from stillframe._records.record import Fields, Record
from stillframe._sources.files.attributes import (
    DISCRIMINATOR,
    DOCUMENT_ATTRIBUTES,
    GRAPH_ATTRIBUTES,
    AttributeReader,
    Convention,
    graph_record,
)
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_stream import ErrorSource, JsonStream, open_json
from stillframe._sources.files.networkx_json import FLAGS, may_have_flags

GROUPS = ("nodes", "edges")
# The prefix for properties that come from outside an element's `data`, such as `position`.
PREFIX = "cytoscape:"

# Where the elements are: the whole document, lists at its top, or a list or lists in `elements`.
BARE_LIST, BARE_GROUPS, LIST, GROUPED = "bare list", "bare groups", "list", "groups"


def convention(flags: Fields) -> Convention:
    edge = ("id", "source", "target", "directed")
    return Convention(
        relationship_types=("interaction", "type", "label"),
        entity_structure=("id", "value") if "multigraph" in flags else ("id",),
        relationship_structure=(*edge, "key") if flags.get("multigraph") else edge,
    )


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    for file in files:
        others: Fields = {}
        maker = CytoscapeRecordMaker(_flags(file), reading.layout)
        with open_json(file) as stream:
            for group, element in _elements(stream, others, reading.layout):
                yield maker.record(group, element, stream)

        reading.layout["flags"] = {name: others.pop(name) for name in FLAGS if name in others}
        if (graph := _as_map(others.get("data"))) is not None:
            reading.layout["has_data"] = True
            del others["data"]
            yield from graph_record(GRAPH_ATTRIBUTES, graph)
        yield from graph_record(DOCUMENT_ATTRIBUTES, others)


def _flags(file: InputFile) -> Fields:
    """Read the flags first, since they give the elements their meaning but may come after them."""
    others: Fields = {}
    if may_have_flags(file, {*FLAGS}):
        with open_json(file) as stream:
            for _ in _elements(stream, others, {}):
                if others.keys() >= {*FLAGS}:
                    break

    flags = {name: others[name] for name in FLAGS if name in others}
    for name, value in flags.items():
        if type(value) is not bool:
            raise file.error(f"`{name}` is {value!r:.40}, not true or false")
    return flags


def _elements(stream: JsonStream, others: Fields, layout: Fields) -> Iterator[tuple[Any, Any]]:
    """Yield each element with the name of its list. Put the document's other fields in `others`."""
    shape = None
    if stream.peek() == "[":
        shape = BARE_LIST
        yield from _listed(stream, None)
    else:
        for name in stream.names(others):
            if name in GROUPS and shape in (None, BARE_GROUPS):
                shape = BARE_GROUPS
                yield from _listed(stream, name)
            elif name != "elements":
                others[name] = stream.value()
            elif stream.peek() == "[":
                shape = LIST
                yield from _listed(stream, None)
            else:
                shape = GROUPED
                for group in stream.names():
                    yield from _listed(stream, group)

    stream.expect_end()
    if shape is None:
        raise stream.error("there are no `elements` at the top of the JSON")
    layout["shape"] = shape


def _listed(stream: JsonStream, group: str | None) -> Iterator[tuple[Any, Any]]:
    if group not in (None, *GROUPS) or stream.peek() != "[":
        raise stream.error(f"{group!r:.80} is not a list of `nodes` or `edges`")
    return ((group, element) for element in stream.items())


def _as_map(data: Any) -> Fields | None:
    """Return a graph's attributes as a dict, if possible. networkx writes them as pairs."""
    if type(data) is list and all(type(it) is list and len(it) == 2 for it in data):
        fields = {name: value for name, value in data if type(name) is str}
        return fields if len(fields) == len(data) else None
    return data if type(data) is dict else None


class CytoscapeRecordMaker:
    def __init__(self, flags: Fields, layout: Fields) -> None:
        self._flags = flags
        self._is_networkx = "multigraph" in flags
        self._attributes = AttributeReader(convention(flags), layout)

    def record(self, group: Any, element: Any, stream: ErrorSource) -> Record:
        if type(element) is not dict or type(element.get("data")) is not dict:
            raise stream.error(f"an element is an object with `data`, and {element!r:.40} is not")

        fields = element.pop("data")
        has_ends = "source" in fields and "target" in fields
        stated = element.pop("group", None)
        group = group or stated or GROUPS[has_ends]
        for name, value in element.items():
            if PREFIX + name in fields:
                raise stream.error(f"an element has both {name!r:.40} and {PREFIX + name!r:.50}")
            fields[PREFIX + name] = value

        if group == "nodes" and "id" in fields:
            return self._node(fields)
        if group == "edges" and has_ends:
            return self._edge(fields)
        raise stream.error("a node needs an `id`, and an edge a `source` and a `target`")

    def _node(self, fields: Fields) -> Record:
        id = self.id_for(fields.pop("id"))
        if self._is_networkx and "value" in fields and spelled_id(fields["value"]) == id:
            id = fields.pop("value")
        return self._attributes.entity(id, fields)

    def _edge(self, fields: Fields) -> Record:
        source, target = self.id_for(fields.pop("source")), self.id_for(fields.pop("target"))
        local = {"id": fields.pop("id")} if "id" in fields else {}
        if self._flags.get("multigraph") and (key := fields.get("key")) is not None:
            if type(key) is int:
                local["key"] = fields.pop("key")
            elif DISCRIMINATOR not in fields:
                fields[DISCRIMINATOR] = fields.pop("key")

        directed = self._flags.get("directed", True)
        if type(fields.get("directed")) is bool:
            directed = fields.pop("directed")
        return self._attributes.relationship(source, target, fields, directed, local or None)

    def id_for(self, id: Any) -> Any:
        """Return the id that a value in the file stands for."""
        return str(id) if type(id) is int and not self._is_networkx else id


def spelled_id(id: Any) -> str:
    """Return an id as networkx spells it. A list was a tuple there."""
    return str(tuple(id) if type(id) is list else id)
