"""One version of a GraphML document, as spans that are parsed one at a time."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

from lxml import etree

from stillframe._errors import StillframeError
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._sources.files.attributes import AttributeReader
from stillframe._sources.files.graphml import vocabulary as words
from stillframe._sources.files.graphml.element_reader import ElementReader
from stillframe._sources.files.graphml.markup import PARSER_OPTIONS
from stillframe._sources.files.in_place.record_lists import Spellings, TextList
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.siblings import Siblings
from stillframe._sources.files.syntax.source_text import SourceText
from stillframe._sources.files.syntax.xml_spans import XmlSpan, xml_encoding
from stillframe._sources.files.syntax.xml_text import escape

TAGS = {ENTITIES: "node", RELATIONSHIPS: "edge", words.HYPEREDGES: "hyperedge"}
ID, SOURCE, TARGET, DIRECTED = (words.ATTRIBUTE + name for name in words.EDGE_STRUCTURE)

# The children that are not fields of their parent.
_OWN_RECORDS = {"graphml": ("key", "graph"), "graph": tuple(TAGS.values())}
_SAMPLE_ITEMS = 20

_match_local_name = re.compile(rb"<(?:[^\s<>/:]+:)?([^\s<>/]+)").match


class DeclaredKey(NamedTuple):
    """A <key>, which is child number `position` of the root."""

    id: str
    domain: str
    name: str
    kind: str
    position: int


class GraphmlDocument:
    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.text = SourceText(file.path, xml_encoding(file.head), errors="xmlcharrefreplace")
        self.root = root = XmlSpan.root(self.text.data)
        self.prefix = root.name.removesuffix("graphml")
        self.graphs = [child for child in root.list_children() if child.local_name == "graph"]
        self.namespaces = {
            name: span.attribute_text(name) or b""
            for span in (root, *self.graphs[:1])
            for name in span.attributes
            if name.partition(":")[0] == "xmlns"
        }

        declarations = b"".join(
            b' %b="%b"' % (it.encode(), uri) for it, uri in self.namespaces.items()
        )
        self._opening = b"%b<%b%b>" % (root.prolog, root.name.encode(), declarations)
        self._closing = b"</%b>" % root.name.encode()
        self._parser = etree.XMLParser(**PARSER_OPTIONS)

        reading = Reading()
        self.reader = ElementReader(file, reading, self.parse(b"<empty/>").getparent())
        self.keys: list[DeclaredKey] = []
        for position, child in enumerate(root.children):
            if child.local_name == "key":
                self.reader.declare(self.parse(child.text))
                domain, name, declared = reading.layout["keys"][-1]
                kind = words.kind_of_key(declared)
                self.keys.append(DeclaredKey(declared["id"], domain, name, kind, position))

        self.lists = [
            each
            for number, graph in enumerate(self.graphs, 1)
            for each in ElementList(self, graph, number, None, None).with_nested()
        ]

    def parse(self, markup: bytes) -> Any:
        """Parse one element as if it stood in this document."""
        try:
            return etree.fromstring(self._opening + markup + self._closing, self._parser)[0]
        except etree.LxmlError:
            raise CannotSplice(f"a part of {self.file.name} cannot be read on its own") from None

    def key(self, id: str | None, domain: str) -> DeclaredKey | None:
        """Return the key that a <data> in this kind of element means by an id."""
        keys = self._keys_by_id.get(id or "", [])
        return next((key for key in keys if key.domain == domain), keys[0] if keys else None)

    @cached_property
    def indent(self) -> bytes | None:
        """How much deeper than a node its children stand, or None if they are on its line."""
        parents = [span for span in self._sample if span.children]
        for span in parents or [self.root]:
            if span.children and (inner := span.children[-1].indentation):
                return inner.removeprefix(span.indentation).lstrip(b"\r\n")
        return None

    def is_formatted_like(self, other: "GraphmlDocument") -> bool:
        """Return whether the two have an indentation in common at each depth that both show."""
        pairs = zip(self._indentations, other._indentations, strict=True)
        return all(ours & theirs for ours, theirs in pairs if ours and theirs)

    @cached_property
    def _indentations(self) -> list[set[bytes]]:
        """The indentations of graphs, of their children, and of the children of those."""
        children = [child for span in self._sample for child in span.children[:1]]
        return [{it.indentation for it in spans} for spans in (self.graphs, self._sample, children)]

    @cached_property
    def _sample(self) -> list[XmlSpan]:
        """The first and the last children of the first graph."""
        indexes = range(len(self.lists[0]) if self.lists else 0)
        ends = {*indexes[:_SAMPLE_ITEMS], *indexes[-_SAMPLE_ITEMS:]}
        return [self.lists[0].graph.child(index) for index in sorted(ends)]

    @cached_property
    def _keys_by_id(self) -> dict[str, list[DeclaredKey]]:
        keys: dict[str, list[DeclaredKey]] = {}
        for key in self.keys:
            keys.setdefault(key.id, []).append(key)
        return keys


class ParsedElement:
    """An element's `fields`, with all its XML attributes, and the field that each child is in.

    `children` maps the name of a field to the indexes of the children that hold it.
    """

    def __init__(self, document: GraphmlDocument, span: XmlSpan) -> None:
        self.document = document
        self.span = span
        self.domain = domain = span.local_name
        self.nested: ParsedElement | None = None

        self._own: list[int] | None = None
        markup = span.text if domain not in _OWN_RECORDS else b""
        if domain in _OWN_RECORDS or (domain == "node" and b"graph" in markup):
            markup = self._without(_OWN_RECORDS.get(domain, ("graph",))) or markup or span.text

        self._element = document.parse(markup)
        self.fields: Fields = document.reader.xml_attributes(self._element)
        self.fields |= document.reader.fields(self._element, domain)
        if self.nested:
            self.fields[words.NESTED] = dict(self.nested.fields)
            self.fields[words.NESTED].pop(words.ATTRIBUTE + "edgedefault", None)

    def moved_to(self, span: XmlSpan) -> "ParsedElement":
        """Return this element as it is in a copy that has the same children."""
        moved = copy(self)
        moved.span = span
        if self.nested:
            graph = next(child for child in span.children if child.local_name == "graph")
            moved.nested = self.nested.moved_to(graph)
        return moved

    @cached_property
    def children(self) -> dict[str, list[int]]:
        indexes = range(len(self.span.siblings)) if self._own is None else self._own
        if len(indexes) != len(self._element):
            raise CannotSplice("an entity of the document type stands for elements")

        children: dict[str, list[int]] = {}
        for index, child in zip(indexes, self._element, strict=True):
            name = words.PREFIX + self.document.reader.name_of(child)
            if name == words.PREFIX + "data":
                # The reader takes a lone attribute for the key, whatever it is called.
                id = child.get("key", next(iter(child.values()), None))
                key = self.document.key(id, self.domain)
                name = key.name if key else id
                name = words.REPEATED if name in children else name
            children.setdefault(name, []).append(index)
        return children

    def _without(self, tags: tuple[str, ...]) -> bytes | None:
        """Return the element without its children that have these tags, or None if it has none."""
        span, siblings = self.span, self.span.siblings
        skipped = {tag.encode() for tag in tags}
        names = (_match_local_name(span.data, start) for start in siblings.starts)
        own = [index for index, name in enumerate(names) if name and name[1] not in skipped]
        if len(own) == len(siblings):
            return None

        if self.domain == "node":
            graph = next(child for child in span.children if child.local_name == "graph")
            self.nested = ParsedElement(self.document, graph)
        self._own = own
        return b"%b%b</%b>" % (
            span.start_tag,
            b"".join(map(siblings.text, own)),
            span.name.encode(),
        )


class ElementList(TextList):
    """The children of a <graph>. A nested one is in the node `parent`, which is item `holder`."""

    def __init__(
        self,
        document: GraphmlDocument,
        graph: XmlSpan,
        number: int,
        parent: str | None,
        holder: "tuple[ElementList, int] | None",
    ) -> None:
        super().__init__((number, parent))
        self.document = document
        self.graph = graph
        self.number = number
        self.parent = parent
        self.holder = holder
        self._attributes = AttributeReader(words.CONVENTION, {})

        stated = (graph.attribute_text("edgedefault") or b"").strip().lower()
        self.directed: bool = (
            stated == b"directed" if stated else holder is None or holder[0].directed
        )

    def with_nested(self) -> Iterator["ElementList"]:
        yield self
        siblings, tag = self.siblings, b"<" + self.graph.name.encode()
        position = siblings.start
        while (found := siblings.data.find(tag, position, siblings.end)) >= 0:
            index = bisect_right(siblings.starts, found) - 1
            position = max(found + 1, siblings.ends[index] if index >= 0 else 0)
            if index < 0 or found >= siblings.ends[index]:
                continue

            node = self.graph.child(index)
            graph = next((child for child in node.children if child.name == self.graph.name), None)
            if graph and node.local_name == "node":
                id = self.document.parse(node.start_tag[:-1] + b"/>").get("id")
                yield from ElementList(
                    self.document, graph, self.number, id, (self, index)
                ).with_nested()

    def list_items(self) -> Siblings:
        return self.graph.siblings

    def element(self, index: int) -> ParsedElement:
        return ParsedElement(self.document, self.graph.child(index))

    def record(self, index: int) -> Record | None:
        try:
            element = self.element(index)
            return self.read(element.domain, element.fields, directed=self.directed)
        except (StillframeError, CannotSplice):
            return None

    def read(self, tag: str, fields: Fields, *, directed: bool) -> Record | None:
        """Return the record of an element with these fields. `directed` is the graph's default."""
        fields = dict(fields)
        id = fields.pop(ID, None)
        if tag == "node" and self.parent is not None:
            fields[words.PARENT] = self.parent
        elif self.number > 1:
            fields[words.GRAPH_NUMBER] = self.number

        if tag == "node" and id is not None:
            return self._attributes.entity(id, fields)
        if tag == "hyperedge":
            endpoints = fields.get(words.PREFIX + "endpoint", [])
            key = key_of(sorted(each.get(words.ATTRIBUTE + "node", "") for each in endpoints))
            return Record(words.HYPEREDGES, key, {"properties": fields}, id)

        source, target = fields.pop(SOURCE, None), fields.pop(TARGET, None)
        stated = words.BOOLEANS.get(fields.pop(DIRECTED, str(directed)).strip().lower())
        if tag != "edge" or source is None or target is None or stated is None:
            return None
        if not stated and key_of(target) < key_of(source):
            fields = words.with_ports_swapped(fields)
        return self._attributes.relationship(source, target, fields, stated, id)

    def may_hold(self, record: Record) -> bool:
        return record.collection in TAGS

    def spellings(self, id: Any) -> Spellings:
        if type(id) is not str or not id:
            return ()
        escaped = escape(id)
        texts = {id, escaped, escaped.replace('"', "&quot;")}
        return list({*map(str.encode, texts), escaped.encode("ascii", "xmlcharrefreplace")})
