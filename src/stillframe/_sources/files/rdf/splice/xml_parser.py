"""Parsing a node element of RDF/XML into parts."""

import tempfile
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from xml.parsers import expat
from xml.sax.saxutils import quoteattr

from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.rdf.blank_nodes import SLOT
from stillframe._sources.files.rdf.parsing import parse_lines
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import PartKind, TextPart, link_cells
from stillframe._sources.files.rdf.splice.quads import FIRST, NIL, Quad, is_anonymous
from stillframe._sources.files.rdf.syntaxes import RDF_XML
from stillframe._sources.files.rdf.terms import RDF, RDF_TYPE, XSD, spell_iri, spell_string
from stillframe._sources.files.syntax.xml_spans import XmlSpan

# The forms of a value: where in the XML it is written.
TAG, ATTRIBUTE, ELEMENT, MEMBER, ITEM = "tag", "attribute", "element", "rdf:li", "item"

_ITS = "http://www.w3.org/2005/11/its"
_XML = "http://www.w3.org/XML/1998/namespace"
_SYNTAX_NAMES = "about ID nodeID resource datatype parseType annotation annotationNodeID version"
_SYNTAX_ATTRIBUTES = {RDF + name for name in _SYNTAX_NAMES.split()}
_REIFYING_ATTRIBUTES = {f"{RDF}ID", f"{RDF}annotation", f"{RDF}annotationNodeID"}
_STAND_IN = "stillframe-subject"


@dataclass(frozen=True)
class XmlScope:
    """What an element inherits. `rdf_1_2` holds the attributes that give version and direction."""

    namespaces: dict[str, str]
    base: str | None
    language: str = ""
    rdf_1_2: dict[str, str] = field(default_factory=dict)

    def iri(self, name: str) -> str:
        prefix, _, local = name.rpartition(":")
        return (_XML if prefix == "xml" else self.namespaces.get(prefix, "")) + local

    def rdf_name(self, local: str) -> str:
        """Return the name of one of RDF's own elements or attributes."""
        prefixes = (it for it, namespace in self.namespaces.items() if it and namespace == RDF)
        if (prefix := next(prefixes, None)) is None:
            raise SyntaxError("RDF's namespace has no prefix")
        return f"{prefix}:{local}"


class ElementParser:
    """Parses elements into parts. `doctype` is the declaration that defines the entities."""

    def __init__(self, document: RdfDocument, doctype: bytes) -> None:
        self._document = document
        self._doctype = doctype
        self._unread: list[tuple[XmlSpan, TextPart]] = []

    def unescaped(self, text: bytes, *, is_attribute: bool) -> str:
        """Return what the content of an element, or an attribute with its quotes, stands for."""
        if len(text.translate(None, b"&<\r\n\t" if is_attribute else b"&<\r")) == len(text):
            return (text[1:-1] if is_attribute else text).decode()

        pieces: list[str] = []
        parser = expat.ParserCreate("utf-8")
        parser.StartElementHandler = lambda _, attributes: pieces.extend(attributes.values())
        parser.CharacterDataHandler = pieces.append
        try:
            element = b"<_ _=%b/>" % text if is_attribute else b"<_>%b</_>" % text
            parser.Parse(self._doctype + element, True)
        except expat.ExpatError as error:
            raise SyntaxError("the XML is damaged") from error
        return "".join(pieces)

    def enter(self, element: XmlSpan, outer: XmlScope) -> tuple[XmlScope, dict[str, str]]:
        """Return the scope in an element, and its attributes that say something, by their IRIs."""
        values = {
            name: self.unescaped(element.data[it.value_start - 1 : it.end], is_attribute=True)
            for name, it in element.attributes.items()
        }
        scope = outer
        if declared := {it[6:]: values[it] for it in values if it.partition(":")[0] == "xmlns"}:
            scope = replace(scope, namespaces=scope.namespaces | declared)
        if "xml:base" in values:
            scope = replace(scope, base=self._document.resolved(values["xml:base"], scope.base))
        if "xml:lang" in values:
            scope = replace(scope, language=values["xml:lang"].lower())

        attributes = {}
        for name, value in values.items():
            if (iri := scope.iri(name)).startswith(_ITS) or iri == f"{RDF}version":
                scope = replace(scope, rdf_1_2=scope.rdf_1_2 | {name: value})
            elif not name.lower().startswith("xml"):
                attributes[iri] = value
        return scope, attributes

    def block(self, element: XmlSpan, outer: XmlScope) -> TextPart:
        """Parse a node element without recursion, since a list may nest thousands deep."""
        node = self._node(element, outer)
        while self._unread:
            self._read_properties(*self._unread.pop())
        return node

    def _node(self, element: XmlSpan, outer: XmlScope) -> TextPart:
        scope, attributes = self.enter(element, outer)
        subject = self._resource(attributes, scope, element.start)
        node = self._described(element, subject, scope)

        tag = TextPart(PartKind.FIXED, element.start + 1, element.name_end, scope=scope, form=TAG)
        if (name := scope.iri(element.name)) != f"{RDF}Description":
            tag.kind, tag.about = PartKind.VALUE, (subject, RDF_TYPE, "")
            tag.quads = (Quad(subject, RDF_TYPE, spell_iri(name), ""),)
        node.nested = tag, self._attributes(element, subject, scope, attributes)
        return node

    def _resource(self, attributes: dict[str, str], scope: XmlScope, position: int) -> str:
        if (label := attributes.get(f"{RDF}nodeID")) is not None:
            return self._document.blank_term(label)
        reference = attributes.get(f"{RDF}about", attributes.get(f"{RDF}resource"))
        if reference is None and f"{RDF}ID" in attributes:
            reference = "#" + attributes[f"{RDF}ID"]
        if reference is None:
            return self._document.anonymous_term(position)
        return self._iri(reference, scope)

    def _iri(self, reference: str, scope: XmlScope) -> str:
        return spell_iri(self._document.resolved(reference, scope.base))

    def _described(self, element: XmlSpan, subject: str, scope: XmlScope) -> TextPart:
        node = TextPart(PartKind.NODE, element.start, element.end, (subject, "", ""), scope=scope)
        node.inside = content_span(element)
        if element.children:
            self._unread.append((element, node))
        return node

    def _read_properties(self, element: XmlSpan, node: TextPart) -> None:
        subject, scope = node.about[0], node.scope
        numbers, values = count(1), []
        for child in element.children:
            inner, attributes = self.enter(child, scope)
            name, form = inner.iri(child.name), ELEMENT
            if name == f"{RDF}li":
                name, form = f"{RDF}_{next(numbers)}", MEMBER

            about = subject, spell_iri(name), ""
            value = TextPart(PartKind.VALUE, child.start, child.end, about, scope=inner, form=form)
            if self._is_unusual(inner, attributes):
                value.quads = self._quads_by_reader(child, about, scope)
            else:
                value.quads = (Quad(subject, about[1], self._object(child, value, attributes), ""),)
            values.append(value)
        node.children = values

    def _attributes(
        self, element: XmlSpan, subject: str, scope: XmlScope, attributes: dict[str, str]
    ) -> TextPart:
        children = []
        for name, span in element.attributes.items():
            part = TextPart(PartKind.FIXED, span.start, span.end, scope=scope, form=name)
            iri = scope.iri(name)
            if iri in attributes and iri not in _SYNTAX_ATTRIBUTES:
                predicate, text = spell_iri(iri), attributes[iri]
                object = self._iri(text, scope) if predicate == RDF_TYPE else _plain(text, scope)
                part.kind, part.about, part.form = (
                    PartKind.VALUE,
                    (subject, predicate, ""),
                    ATTRIBUTE,
                )
                part.quads = (Quad(subject, predicate, object, ""),)
            children.append(part)

        inside = element.name_end, children[-1].end if children else element.name_end
        row = TextPart(PartKind.PREDICATE, *inside, (subject, "attributes", ""), inside=inside)
        row.children, row.scope, row.form, row.stays = children, scope, "attributes", True
        return row

    def _object(self, element: XmlSpan, value: TextPart, attributes: dict[str, str]) -> str:
        """Return the object of a property element, and nest in `value` what describes it."""
        scope, parse_type = value.scope, attributes.get(f"{RDF}parseType")
        if parse_type == "Collection":
            return self._collection(element, value)
        if parse_type == "Resource":
            node = self._described(element, self._document.anonymous_term(element.start), scope)
        elif element.children:
            node = self._node(element.children[0], scope)
        elif attributes.keys() - {f"{RDF}datatype"}:
            subject = self._resource(attributes, scope, element.start)
            node = TextPart(PartKind.NODE, value.start, value.end, (subject, "", ""), is_open=False)
            node.nested = (self._attributes(element, subject, scope, attributes),)
        else:
            text = self.unescaped(element.content, is_attribute=False)
            if (datatype := attributes.get(f"{RDF}datatype")) is None:
                return _plain(text, scope)
            typed = f"{spell_string(text)}^^{self._iri(datatype, scope)}"
            return typed.removesuffix(f"^^<{XSD}string>")
        return self._nest(value, node)

    def _collection(self, element: XmlSpan, value: TextPart) -> str:
        items = []
        for child in element.children:
            cell = f"{self._document.anonymous_term(child.start)}cell"
            item = TextPart(PartKind.VALUE, child.start, child.end, (cell, FIRST, ""), form=ITEM)
            item.quads = (Quad(cell, FIRST, self._nest(item, self._node(child, value.scope)), ""),)
            items.append(item)
        if not items:
            return NIL

        row = TextPart(PartKind.LIST, value.start, value.end, inside=content_span(element))
        row.scope = value.scope
        return link_cells(value, row, items)

    def _nest(self, value: TextPart, node: TextPart) -> str:
        """Make a node that was just parsed the description of a value, unless it only names one."""
        has_properties = bool(self._unread) and self._unread[-1][1] is node
        if has_properties or is_anonymous(node.about[0]) or next(node.all_quads(), None):
            node.stays, value.nested = True, (node,)
        return node.about[0]

    def _is_unusual(self, scope: XmlScope, attributes: dict[str, str]) -> bool:
        parse_type = attributes.get(f"{RDF}parseType", "Resource")
        is_reified = not _REIFYING_ATTRIBUTES.isdisjoint(attributes)
        has_direction = any(name.endswith(":dir") for name in scope.rdf_1_2)
        return is_reified or has_direction or parse_type not in ("Resource", "Collection")

    def _quads_by_reader(
        self, element: XmlSpan, about: tuple[str, str, str], scope: XmlScope
    ) -> tuple[Quad, ...]:
        """Return the quads of a property element, by reading it as a document of its own.

        That serves XML literals, triple terms, directions and reified statements.
        """
        settings = {f"xmlns:{it}".rstrip(":"): iri for it, iri in scope.namespaces.items()}
        settings |= {"xml:base": scope.base or "", "xml:lang": scope.language, **scope.rdf_1_2}
        declared = "".join(f" {name}={quoteattr(it)}" for name, it in settings.items() if it)
        root, node, label = map(scope.rdf_name, ("RDF", "Description", "nodeID"))
        opening, closing = (
            f'<{root}{declared}><{node} {label}="{_STAND_IN}">',
            f"</{node}></{root}>",
        )

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "element.rdf")
            path.write_bytes(self._doctype + opening.encode() + element.text + closing.encode())
            lines = list(parse_lines(RDF_XML, InputFile(path.name, path), Reading()))

        terms = {_STAND_IN: about[0]}
        quads = []
        for line, labels in lines:
            for label in labels:
                anonymous = f"{self._document.anonymous_term(element.start)}.{len(terms)}"
                is_labelled = label.encode() in element.text
                terms.setdefault(
                    label, self._document.blank_term(label) if is_labelled else anonymous
                )
                line = line.replace(SLOT, terms[label], 1)
            subject, predicate, object = line.split("\t")
            quads.append(Quad(subject, predicate, object, ""))

        own = next((quad for quad in quads if quad.subject == about[0]), None)
        if own is None:
            raise SyntaxError("a property element states nothing")
        return own._replace(predicate=about[1]), *(quad for quad in quads if quad is not own)


def content_span(element: XmlSpan) -> tuple[int, int]:
    return (0, 0) if element.is_self_closing else (element.content_start, element.content_end)


def _plain(text: str, scope: XmlScope) -> str:
    return spell_string(text) + (f"@{scope.language}" if scope.language else "")
