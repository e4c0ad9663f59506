"""GEXF 1.1 to 1.3, as written by Gephi, networkx and graphology. It is read as a stream."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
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
from stillframe._sources.files.in_place.piece_splicer import splice_pieces
from stillframe._sources.files.in_place.pieces import (
    NODE,
    Mention,
    Piece,
    Row,
    TextEntry,
    add_piece,
    with_roles,
)
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.splicing import SpliceRequest
from stillframe._sources.files.syntax.source_text import SourceText
from stillframe._sources.files.syntax.xml_spans import XmlSpan, xml_encoding

_CONVENTION = Convention(relationship_types=("kind", "type", "label"))
_LISTS = ("nodes", "edges")
_INTEGERS = ("integer", "long", "short", "byte", "biginteger", "int")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}"


class _Found(NamedTuple):
    """`places` has the element of each of the `attributes`, and the XML attribute if it is one."""

    record: Record
    element: Any
    attributes: Fields
    places: list[tuple[str, Any, str | None]]


class _GexfReader:
    """With `keeps_tree`, the elements that have been read stay in `root`."""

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
        if _name(root) != "gexf":
            raise self._file.error(f"the document is <{_name(root)}>, not <gexf>")
        for record in graph_record(DECLARATIONS, self._declarations):
            yield _Found(record, None, {}, self._declaration_places)
        for key, element in (
            (DOCUMENT_ATTRIBUTES, root),
            *((GRAPH_ATTRIBUTES, graph) for graph in root.iterchildren("{*}graph")),
        ):
            fields, places = self._fields(element, "graph")
            yield from (_Found(it, None, {}, places) for it in graph_record(key, fields))

    def _element(self, element: Any) -> Iterator[_Found]:
        kind, holder = _name(element), element.getparent()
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
            if previous is not None and _name(previous) in ("node", "edge"):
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
            tag = _name(child)
            if tag == "attvalues":
                values = [(*self._value(it, kind), it) for it in child]
            elif tag in _LISTS:
                values = [
                    (_name(it), _as_value(it), it) for it in child if _name(it) + "s" not in _LISTS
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
        owner = "" if element is None else _name(element)
        for name, place, attribute in places:
            if attribute and attribute in (("id",) if owner == "node" else ("source", "target")):
                yield NODE, key_of(place.get(attribute)), place, attribute
            elif attribute == "id" and owner == "edge":
                yield "edge", None, place, attribute
            elif _name(place) == "attribute":
                kind, _, title = name.partition(".")
                yield ("attribute", kind), title, place, "id"
            elif _name(place) == "attvalue":
                reference = "for" if "for" in place.attrib else "id"
                yield ("attribute", owner), self._value(place, owner)[0], place, reference

    def _value(self, element: Any, kind: str) -> tuple[str, Any]:
        """Return an attribute's title and value. One that holds only for a time is a map."""
        rest = dict(element.attrib)
        id = rest.pop("for" if "for" in rest else "id", "")
        title, value_type = self._declared.get((kind, id), (id or _name(element), "string"))
        value = _typed(rest.pop("value", element.text or ""), value_type)
        return title, {"value": value, **rest} if rest else value


def _name(element: Any) -> str:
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
        add_value(fields, _name(child), _as_value(child, has_numbers), repeated)
        text += child.tail or ""
    if fields and text.strip():
        add_value(fields, "text", text.strip(), repeated)
    return fields or text.strip()


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    for file in files:
        yield from (found.record for found in _GexfReader(file, reading).found())


class _Places:
    """Where the elements of a parsed document are in its text."""

    def __init__(self, root: Any, text: SourceText) -> None:
        self._spans = {root: XmlSpan.root(text.data)}
        self._rows: dict[tuple[Any, bool], Row] = {}

    def span(self, element: Any) -> XmlSpan:
        if element not in self._spans:
            parent = element.getparent()
            self._spans |= zip(parent, self.span(parent).children, strict=False)
        return self._spans[element]

    def row(self, element: Any, *, of_attributes: bool = False) -> Row:
        if (element, of_attributes) not in self._rows:
            span, tag = self.span(element), _name(element)
            if of_attributes:
                row = Row("start tag", span.name_end, span.content_start)
            else:
                owner = element.getparent().get("id") if tag in _LISTS else None
                name = (tag, owner, element.get("class"), element.get("mode"))
                row = Row(name, span.content_start, span.content_end, gap=b"")
                row.holder = self.piece(element) if tag in ("attributes", "attvalues") else None
                row.opened_with = span.set_content if span.is_self_closing else None
            self._rows[element, of_attributes] = row
        return self._rows[element, of_attributes]

    def piece(self, element: Any, attribute: str | None = None) -> Piece | None:
        span = self.span(element)
        if attribute is None:
            return Piece(span.start, span.end, self.row(element.getparent()))
        found = span.attributes.get(attribute)
        return found and Piece(found.start, found.end, self.row(element, of_attributes=True))


def _scan(file: InputFile, request: SpliceRequest) -> tuple[SourceText, Iterable[TextEntry]]:
    text = SourceText(file.path, xml_encoding(file.head))
    reader = _GexfReader(file, Reading(), keeps_tree=True)
    found, entries = list(reader.found()), []
    places = _Places(reader.root, text)
    for record, element, attributes, fields in found:
        pieces: dict[str, Piece] = {}
        for name, place, attribute in fields:
            if piece := places.piece(place, attribute):
                add_piece(pieces, name, piece)
        own = None if element is None else places.piece(element)
        entries.append(TextEntry(record, own, with_roles(pieces, attributes, record)))
        if element is not None:
            entries[-1].content = places.row(element)
            entries[-1].holds = tuple(map(places.row, element.iterchildren("{*}nodes", "{*}edges")))
        entries[-1].mentions = [
            Mention(kind, meaning, piece)
            for kind, meaning, place, attribute in reader.ids_in(element, fields)
            if (piece := places.piece(place, attribute))
        ]

    # These hold fields or records, so no edit of the text around them may take them for a gap.
    for holder in reader.root.iter(
        "{*}graph", "{*}nodes", "{*}edges", "{*}attributes", "{*}attvalues"
    ):
        is_list = _name(holder) != "attvalues"
        holds = (places.row(holder),) if is_list else ()
        entries.append(
            TextEntry(None, None, {"": it} if (it := places.piece(holder)) else {}, holds=holds)
        )
    return text, entries


splice = partial(splice_pieces, scan=_scan)
