"""Writing elements of RDF/XML with a document's own prefixes and indentation."""

import re
from dataclasses import dataclass, replace
from xml.sax.saxutils import quoteattr

from stillframe._sources.files.rdf.splice.parts import NewTerm
from stillframe._sources.files.rdf.splice.quads import (
    FIRST,
    NIL,
    REST,
    iri_of,
    is_blank,
    is_iri,
    split_literal,
)
from stillframe._sources.files.rdf.splice.xml_parser import XmlScope
from stillframe._sources.files.rdf.terms import RDF_TYPE, XSD
from stillframe._sources.files.splicing import CannotSplice
from stillframe._sources.files.syntax.xml_text import escape, find_illegal

_LOCAL_NAME = r"[^\W\d][\w.-]*"
_is_local_name = re.compile(_LOCAL_NAME).fullmatch
_find_local_name = re.compile(rf"{_LOCAL_NAME}\Z").search


@dataclass(frozen=True)
class RdfXmlWriter:
    """Spells elements with the namespaces of one scope.

    `line` starts a line at the depth of what is written, and is empty in a minified file.
    With `types_tags`, a node's first type names its element.
    """

    scope: XmlScope
    line: str
    step: str
    types_tags: bool

    def name(self, term: str) -> str | None:
        """Return the name that an IRI has with the prefixes in scope, if it has one."""
        iri = iri_of(term)
        names = [
            f"{prefix}:{iri[len(namespace) :]}".lstrip(":")
            for prefix, namespace in self.scope.namespaces.items()
            if namespace and iri.startswith(namespace) and _is_local_name(iri[len(namespace) :])
        ]
        return min(names, key=len, default=None)

    def attribute_value(self, predicate: str, value: NewTerm) -> str | None:
        """Return a value with its quotes, if an attribute can hold it."""
        if predicate == RDF_TYPE:
            return quoteattr(iri_of(value.term)) if is_iri(value.term) else None
        if not value.term.startswith('"'):
            return None
        text, language, datatype = _literal(value.term)
        return quoteattr(text) if language == self.scope.language and not datatype else None

    def node(self, node: NewTerm) -> str:
        if node.items is not None:
            return self.node(_as_cells(node.items))

        properties = [(name, it) for name, values in node.properties.items() for it in values]
        name = self.scope.rdf_name("Description")
        for predicate, value in properties if self.types_tags else ():
            if predicate == RDF_TYPE and is_iri(value.term) and (typed := self.name(value.term)):
                name = typed
                properties.remove((predicate, value))
                break

        identity = self._reference("about", node.term) if node.term else ""
        return self._tagged(name, identity, [self._inner.element(*it) for it in properties])

    def element(self, predicate: str, value: NewTerm, name: str | None = None) -> str:
        name, attributes = (name, "") if name else self._property_name(predicate)
        if value.items is not None and not any(it.term.startswith('"') for it in value.items):
            attributes += f' {self.scope.rdf_name("parseType")}="Collection"'
            return self._tagged(name, attributes, [self._inner.node(it) for it in value.items])
        if not value.term:
            return self._tagged(name, attributes, [self._inner.node(value)])
        if not value.term.startswith('"'):
            return self._tagged(name, attributes + self._reference("resource", value.term), [])

        text, language, datatype = _literal(value.term)
        if self.scope.language and not language:
            datatype = datatype or f"{XSD}string"
        if datatype:
            attributes += f" {self.scope.rdf_name('datatype')}={quoteattr(datatype)}"
        elif language != self.scope.language:
            attributes += f' xml:lang="{language}"'
        return f"<{name}{attributes}>{escape(text)}</{name}>"

    @property
    def _inner(self) -> "RdfXmlWriter":
        return replace(self, line=self.line and self.line + self.step)

    def _tagged(self, name: str, attributes: str, children: list[str]) -> str:
        if not children:
            return f"<{name}{attributes}/>"
        content = "".join(self._inner.line + child for child in children)
        return f"<{name}{attributes}>{content}{self.line}</{name}>"

    def _reference(self, attribute: str, term: str) -> str:
        if is_blank(term):
            return f" {self.scope.rdf_name('nodeID')}={quoteattr(term[2:])}"
        if not is_iri(term):
            raise CannotSplice("RDF/XML cannot be given this term in place")
        return f" {self.scope.rdf_name(attribute)}={quoteattr(iri_of(term))}"

    def _property_name(self, predicate: str) -> tuple[str, str]:
        """Return an element's name, and the declaration that it needs."""
        if name := self.name(predicate):
            return name, ""

        iri, prefix = iri_of(predicate), "ns"
        if (local := _find_local_name(iri)) is None:
            raise CannotSplice("a predicate does not end in an XML name")
        while prefix in self.scope.namespaces:
            prefix += "1"
        return f"{prefix}:{local[0]}", f" xmlns:{prefix}={quoteattr(iri[: local.start()])}"


def _as_cells(items: list[NewTerm]) -> NewTerm:
    """Return a list as nested nodes, since only those can hold a literal."""
    rest = NewTerm(NIL)
    for item in reversed(items):
        rest = NewTerm("", {FIRST: [item], REST: [rest]})
    return rest


def _literal(term: str) -> tuple[str, str, str]:
    """Return a literal's text, language and datatype."""
    text, language, datatype = split_literal(term)
    if "--" in language or find_illegal(text):
        raise CannotSplice("RDF/XML cannot be given this literal in place")
    return text, language, datatype
