"""GEXF 1.1 to 1.3, as written by Gephi, networkx and graphology. It is read as a stream."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from lxml import etree

from stillframe._records.keys import key_of
from stillframe._records.record import Fields, Record
from stillframe._sources.files.attributes import (
    DOCUMENT_ATTRIBUTES,
    GRAPH_ATTRIBUTES,
    AttributeReader,
    Convention,
    graph_record,
)
from stillframe._sources.files.graph_languages.gexf_declarations import DECLARATIONS
from stillframe._sources.files.graph_languages.scanning import add_value, number_or_text
from stillframe._sources.files.graphml.markup import PARSER_OPTIONS, malformed
from stillframe._sources.files.in_place.pieces import (
    NODE,
)
from stillframe._sources.files.interface import InputFile, Reading

_CONVENTION = Convention(relationship_types=("kind", "type", "label"))
LIST_TAGS = ("nodes", "edges")
_INTEGERS = ("integer", "long", "short", "byte", "biginteger", "int")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}"


class _Found(NamedTuple):
    """A record, with the element and the attributes that it was made from.

    `places` has, for each attribute, its name, its element, and its XML attribute if it is one.
    """

    record: Record
    element: Any
    attributes: Fields
    places: list[tuple[str, Any, str | None]]


class GexfReader:
    """Reads one file. With `keeps_tree`, the elements that have been read stay in `root`."""

    def __init__(self, file: InputFile, reading: Reading, *, keeps_tree: bool = False) -> None:
        self._file = file
        self._keeps_tree = keeps_tree
        self._attributes = AttributeReader(_CONVENTION, reading.layout)
        self._declared: dict[tuple[str, str], tuple[str, str]] = {}
        self._declarations: Fields = {}
        self._declaration_places: list[tuple[str, Any, str | None]] = []
        self.root: Any = None

    def found(self) -> Iterator[_Found]:
        try:
            with self._file.open() as stream:
                tags = ("{*}node", "{*}edge", "{*}attribute")
                events: Any = etree.iterparse(stream, tag=tags, **PARSER_OPTIONS)
                for _, element in events:
                    yield from self._element(element)
        except etree.XMLSyntaxError as error:
            raise malformed(self._file, error) from None

        self.root = root = events.root
        if tag_of(root) != "gexf":
            raise self._file.error(f"the document is <{tag_of(root)}>, not <gexf>")
        for record in graph_record(DECLARATIONS, self._declarations):
            yield _Found(record, None, {}, self._declaration_places)
        for key, element in (
            (DOCUMENT_ATTRIBUTES, root),
            *((GRAPH_ATTRIBUTES, graph) for graph in root.iterchildren("{*}graph")),
        ):
            fields, places = self._fields(element, "graph")
            yield from (_Found(it, None, {}, places) for it in graph_record(key, fields))

    def _element(self, element: Any) -> Iterator[_Found]:
        kind, holder = tag_of(element), element.getparent()
        if holder is None:
            return
        if kind == "attribute":
            self._declare(element, holder)
            return

        yield self._node(element) if kind == "node" else self._edge(element)
        if not self._keeps_tree:
            element.clear()
            # The parser may still add text after the element itself.
            previous = element.getprevious()
            if previous is not None and tag_of(previous) in ("node", "edge"):
                holder.remove(previous)

    def _declare(self, element: Any, holder: Any) -> None:
        declaration = _as_value(element)
        kind, id = holder.get("class", "node"), element.get("id", "")
        title = element.get("title", id)
        self._declared[kind, id] = title, element.get("type", "string").lower()
        if type(declaration) is dict:
            declaration = {
                name: it for name, it in declaration.items() if name not in ("id", "title")
            }
            declaration |= {name: it for name, it in holder.items() if name != "class"}
        self._declarations[f"{kind}.{title}"] = declaration
        self._declaration_places.append((f"{kind}.{title}", element, None))

    def _node(self, element: Any) -> _Found:
        fields, places = self._fields(element, "node")
        if "id" not in element.attrib:
            raise self._file.error("a node has no id", line=element.sourceline)
        if (parent := next(element.iterancestors("{*}node"), None)) is not None:
            fields.setdefault("pid", parent.get("id"))
        id = fields.pop("id")
        return _Found(self._attributes.entity(id, dict(fields)), element, fields, places)

    def _edge(self, element: Any) -> _Found:
        if not {"source", "target"} <= {*element.attrib}:
            raise self._file.error("an edge needs a source and a target", line=element.sourceline)
        fields, places = self._fields(element, "edge")
        graph = next(element.iterancestors("{*}graph"), element)
        direction = graph.get("defaultedgetype", "undirected").lower()
        if element.get("type", "").lower() in ("directed", "undirected", "mutual", "dir"):
            direction = fields.pop("type").lower()
            if "attvalue:type" in fields:
                fields["type"] = fields.pop("attvalue:type")
        if direction == "mutual":
            fields["gexf:mutual"] = True
        if "weight" in element.attrib:
            fields["weight"] = _typed(fields["weight"], "double")

        id = fields.pop("id") if "id" in element.attrib else None
        ends, directed = (fields.pop("source"), fields.pop("target")), direction.startswith("dir")
        record = self._attributes.relationship(*ends, dict(fields), directed, id)
        return _Found(record, element, fields, places)

    def _fields(self, element: Any, kind: str) -> tuple[Fields, list[tuple[str, Any, str | None]]]:
        """Return an element's XML attributes, its values, and all else in it but other records."""
        own = {name: it for name, it in element.items() if not name.startswith(_SCHEMA)}
        fields, repeated = dict[str, Any](own), set[str]()
        places: list[tuple[str, Any, str | None]] = [(name, element, name) for name in own]
        for child in element:
            tag = tag_of(child)
            if tag == "attvalues":
                values = [(*self._value(it, kind), it) for it in child]
            elif tag in LIST_TAGS:
                values = [
                    (tag_of(it), _as_value(it), it)
                    for it in child
                    if tag_of(it) + "s" not in LIST_TAGS
                ]
            elif tag in ("graph", "attributes", "node", "edge"):
                continue
            else:
                is_viz = "viz" in child.tag[: -len(tag)]
                values = [(f"viz:{tag}" if is_viz else tag, _as_value(child, is_viz), child)]

            for name, value, place in values:
                free = f"attvalue:{name}" if name in own else name
                add_value(fields, free, value, repeated)
                places.append((free, place, None))
        if element.text and element.text.strip():
            fields["gexf:text"] = element.text.strip()
        return fields, places

    def ids_in(
        self, element: Any, places: list[tuple[str, Any, str | None]]
    ) -> Iterator[tuple[Hashable, str | None, Any, str]]:
        """Yield the kind and meaning of each `Mention`, with its element and XML attribute."""
        owner = "" if element is None else tag_of(element)
        for name, place, attribute in places:
            if attribute and attribute in (("id",) if owner == "node" else ("source", "target")):
                yield NODE, key_of(place.get(attribute)), place, attribute
            elif attribute == "id" and owner == "edge":
                yield "edge", None, place, attribute
            elif tag_of(place) == "attribute":
                kind, _, title = name.partition(".")
                yield ("attribute", kind), title, place, "id"
            elif tag_of(place) == "attvalue":
                reference = "for" if "for" in place.attrib else "id"
                yield ("attribute", owner), self._value(place, owner)[0], place, reference

    def _value(self, element: Any, kind: str) -> tuple[str, Any]:
        """Return an attribute's title and value. One that holds only for a time is a map."""
        rest = dict(element.attrib)
        id = rest.pop("for" if "for" in rest else "id", "")
        title, value_type = self._declared.get((kind, id), (id or tag_of(element), "string"))
        value = _typed(rest.pop("value", element.text or ""), value_type)
        return title, {"value": value, **rest} if rest else value


def tag_of(element: Any) -> str:
    """Return an element's tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def _typed(text: str, value_type: str) -> Any:
    """Return a value as its declared type, or as text if it is not of that type."""
    try:
        if value_type in _INTEGERS:
            return int(text)
        if value_type in ("float", "double"):
            return float(text)
    except ValueError:
        return text
    return _BOOLEANS.get(text.lower(), text) if value_type == "boolean" else text


def _as_value(element: Any, has_numbers: bool = False) -> Any:
    """Return any element as a map of its attributes and children, or else as its text."""
    fields: Fields = {
        name: number_or_text(it) if has_numbers and name != "hex" else it
        for name, it in element.items()
    }
    repeated, text = set[str](), element.text or ""
    for child in element:
        add_value(fields, tag_of(child), _as_value(child, has_numbers), repeated)
        text += child.tail or ""
    if fields and text.strip():
        add_value(fields, "text", text.strip(), repeated)
    return fields or text.strip()


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    for file in files:
        yield from (found.record for found in GexfReader(file, reading).found())
