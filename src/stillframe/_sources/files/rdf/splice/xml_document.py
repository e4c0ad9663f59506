"""A document in RDF/XML."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.rdf.splice.document import RdfDocument, Twin
from stillframe._sources.files.rdf.splice.layout import indent_at
from stillframe._sources.files.rdf.splice.parts import NewTerm, PartChanges, PartKind, TextPart
from stillframe._sources.files.rdf.splice.quads import is_iri
from stillframe._sources.files.rdf.splice.xml_names import XML_COMMENT, XmlNames
from stillframe._sources.files.rdf.splice.xml_parser import (
    ATTRIBUTE,
    ITEM,
    MEMBER,
    TAG,
    ElementParser,
    XmlScope,
    content_span,
)
from stillframe._sources.files.rdf.splice.xml_writer import RdfXmlWriter
from stillframe._sources.files.rdf.syntaxes import Syntax
from stillframe._sources.files.rdf.terms import RDF
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.source_text import SourceText
from stillframe._sources.files.syntax.xml_spans import XmlSpan, xml_encoding

# How many blocks are looked at for an example of the file's style.
_EXAMPLES = 20
_ASSIGNED = rb"""\s*+=\s*+("[^"]*+"|'[^']*+')"""

_subject_attributes = [re.compile(name + _ASSIGNED) for name in (b"about", b"ID")]
_find_labels = re.compile(b"odeID" + _ASSIGNED).finditer


class RdfXmlDocument(RdfDocument):
    # Comments, XML literals, and elements that hold only text.
    verbatim = re.compile(
        rb"%b|<!\[CDATA\[.*?\]\]>|<([^\s<>/]++)[^<>]*?parseType=.Literal.*?</\1\s*>"
        rb"|<[^<>/!][^<>]*+(?<!/)>[^<]*+(?=</|<!\[)|\"[^\"<]*+\"" % XML_COMMENT,
        re.DOTALL,
    )
    comment = re.compile(XML_COMMENT, re.DOTALL)
    has_literal_items = False

    def __init__(self, syntax: Syntax, file: InputFile, base: str | None) -> None:
        text = SourceText(file.path, xml_encoding(file.head), errors="xmlcharrefreplace")
        super().__init__(syntax, file, text, base)
        self._element = XmlSpan.root(self.data)
        doctype = self._element.prolog
        self._parser = ElementParser(self, doctype if b"<!DOCTYPE" in doctype else b"")
        self._names = XmlNames(self, self._element, self._parser)

    def read_root(self) -> TextPart:
        element, outer = self._element, XmlScope({}, self.base)
        scope, _ = self._parser.enter(element, outer)
        root = TextPart(PartKind.BLOCKS, element.start, len(self.data), scope=scope, stays=True)

        def read_block(start: int, end: int) -> TextPart:
            node = self._parser.block(XmlSpan(self.data, start, end), root.scope)
            node.stays = not root.is_open
            return node

        if scope.iri(element.name) == f"{RDF}RDF":
            starts, ends = element.siblings.starts, element.siblings.ends
            root.inside = content_span(element)
        else:
            starts, ends = [element.start], [element.end]
            root.scope, root.is_open, root.form = outer, False, "one node"
        root.children = self.lazy_children(root, starts, ends, read_block)
        return root

    def subject_spellings(self) -> Iterator[tuple[bytes, int]]:
        for pattern in _subject_attributes:
            yield from ((it[1][1:-1], it.start()) for it in pattern.finditer(self.data))

    def label_spellings(self) -> Iterator[tuple[bytes, int]]:
        return ((found[1][1:-1], found.start()) for found in _find_labels(self.data))

    def usual_gap(self, host: TextPart) -> bytes:
        if host.kind is PartKind.PREDICATE:
            return b" "
        return self._line(host, len(host.children))

    def carried(
        self, text: bytes, source: RdfDocument, part: TextPart, host: TextPart, position: int
    ) -> bytes | None:
        assert isinstance(source, RdfXmlDocument) and part.parent is not None
        if not host.is_open and part.form != TAG:
            return None

        # A name or an attribute is respelled as part of a tag.
        opening = {TAG: b"<", ATTRIBUTE: b"<xml:x "}.get(part.form, b"")
        whole = opening + text + b"/>" if opening else text
        moved = self._names.respelled(whole, source._names, part.parent.scope, host.scope)
        if moved is None or opening:
            return moved and self._unless_repeated(moved[len(opening) : -2], part, host)

        is_alike = self.layout.is_like(source.layout)
        indent = indent_at(source.data, part.start)
        if not is_alike or len(list(part.lineage())) != len(list(host.lineage())) + 1:
            indent = self.child_indent(host, position)
        return self.fitted(moved, source, part, indent, b"")

    def write_value(self, like: TextPart, position: int, value: NewTerm) -> bytes | None:
        assert like.parent is not None
        writer, predicate = self._writer(like.parent, position), like.about[1]
        is_replacement = position == like.index

        text: str | None = None
        if like.form == ITEM:
            text = None if value.term.startswith(('"', "<<")) else writer.node(value)
        elif like.form == TAG:
            text = writer.name(value.term) if is_iri(value.term) else None
        elif like.form == ATTRIBUTE:
            name = self.data[like.start : like.end].partition(b"=")[0].decode()
            quoted = writer.attribute_value(predicate, value) if is_replacement else None
            text = quoted and f"{name}={quoted}"
        else:
            is_member = like.form == MEMBER and is_replacement
            text = writer.element(
                predicate, value, like.scope.rdf_name("li") if is_member else None
            )
        return None if text is None else text.encode()

    def write_property(self, node: TextPart, predicate: str, values: list[NewTerm]) -> list[bytes]:
        writer = self._writer(node, len(node.children))
        return [writer.element(predicate, value).encode() for value in values]

    def write_block(self, host: TextPart, position: int, node: NewTerm, graph: str) -> list[bytes]:
        if not host.is_open:
            raise CannotSplice("the document has no rdf:RDF element to hold another subject")
        return [self._writer(host, position).node(node).encode()]

    def replacement_edits(self, part: TextPart, text: bytes | None) -> list[TextEdit]:
        if part.form != TAG or part.parent is None:
            return super().replacement_edits(part, text)

        name = text or part.scope.rdf_name("Description").encode()
        edits = [TextEdit(part.start, part.end, name)]
        if end_tag := part.parent.inside[1]:
            edits.append(TextEdit(end_tag + 2, end_tag + 2 + part.end - part.start, name))
        return edits

    def reshaped(
        self, host: TextPart, edits: list[TextEdit], changes: PartChanges, twin: Twin
    ) -> list[TextEdit]:
        """Give an element an end tag with its first child, and perhaps drop it with its last."""
        if host.kind is PartKind.PREDICATE or len(edits) != 1:
            return edits

        element, [(start, end, content)] = XmlSpan(self.data, host.start), edits
        tag = next((part for part in host.nested if part.form == TAG), None)
        name = element.name.encode()
        if tag in changes.removed or tag in changes.replaced:
            name = self.replacement_edits(tag, changes.replaced.get(tag))[0].text

        if element.is_self_closing:
            if content.startswith((b"\r", b"\n")) and content.endswith(b">"):
                content += self.layout.newline + indent_at(self.data, host.start)
            return [TextEdit(element.attributes_end, element.end, b">%b</%b>" % (content, name))]

        if (start, end) != host.inside or content.strip() or name != element.name.encode():
            return edits
        ending = b"/>"
        if found := twin():
            old = XmlSpan(found[0].data, found[1].start)
            ending = old.data[old.attributes_end : old.content_start]
        is_closed = ending.endswith(b"/>") and host.parent is not None
        return [TextEdit(element.attributes_end, host.end, ending)] if is_closed else edits

    def declaration_edits(self) -> list[TextEdit]:
        return self._names.root_edits()

    def _unless_repeated(self, text: bytes, part: TextPart, host: TextPart) -> bytes | None:
        """Return an attribute, unless the element has another with its predicate."""
        if part.form == ATTRIBUTE:
            namesakes = [it for it in host.children if it.about[1] == part.about[1]]
            if any(it not in self.changes.removed for it in namesakes):
                return None
        return text

    def _line(self, host: TextPart, position: int) -> bytes:
        """Return what starts the line of a new child, which is nothing in a minified file."""
        around = host.children[max(0, position - 1)] if len(host.children) else host
        starts_line = XmlSpan(self.data, around.start).indentation
        if not starts_line and (around is not host or host.parent is not None):
            return b""
        return self.layout.newline + self.child_indent(host, position)

    def _writer(self, host: TextPart, position: int) -> RdfXmlWriter:
        is_in_tag = host.kind is PartKind.PREDICATE
        line = "" if is_in_tag else self._line(host, position).decode()
        return RdfXmlWriter(host.scope, line, self.layout.step.decode(), self._types_tags)

    @cached_property
    def _types_tags(self) -> bool:
        blocks = list(islice(self.root.children, _EXAMPLES))
        return not blocks or any(block.nested[0].quads for block in blocks)
