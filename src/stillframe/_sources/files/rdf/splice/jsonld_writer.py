"""Writing values and nodes of JSON-LD as compactly as a document's context allows.

Each short form is tried by reading it back, so nothing here has to know when it is allowed.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.jsonld_context import STAND_IN, JsonLdContext
from stillframe._sources.files.rdf.splice.jsonld_parser import JsonLdKey, NodeObjectParser
from stillframe._sources.files.rdf.splice.parts import NewTerm
from stillframe._sources.files.rdf.splice.quads import iri_of, is_blank, is_iri, split_literal
from stillframe._sources.files.rdf.terms import RDF_TYPE, XSD
from stillframe._sources.files.splicing import CannotSplice

_NATIVE_TYPES = {XSD + name for name in ("boolean", "integer", "double")}
_is_native = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,15})(?:\.[0-9]+E-?[0-9]{1,2})?").fullmatch


class NotInThisMember(Exception):
    """A value cannot be written under a given key."""


class JsonLdWriter:
    """Makes JSON values of terms. With `is_expanded`, every value is an object in an array."""

    def __init__(self, document: RdfDocument, parser: NodeObjectParser, is_expanded: bool) -> None:
        self._document = document
        self._parser = parser
        self._is_expanded = is_expanded

    def node(self, context: JsonLdContext, node: NewTerm) -> dict[str, Any]:
        context = context.for_nodes
        members = self.reference(context, node.term) if node.term else {}
        for predicate, values in node.properties.items():
            members |= self.members(context, predicate, values, members)
        return members

    def members(
        self, context: JsonLdContext, predicate: str, values: list[NewTerm], taken: Collection[str]
    ) -> dict[str, Any]:
        """Return one member that holds the values, under a key that is not `taken`."""
        for name in self._keys(context, predicate):
            if name not in taken and (not self._is_list(context, name) or len(values) == 1):
                key = JsonLdKey(context.scoped(name), name)
                try:
                    items = [self.value(key, value) for value in values]
                except NotInThisMember:
                    continue
                is_array = self._is_expanded or "@set" in context.containers(name)
                return {name: items if is_array or len(items) > 1 else items[0]}
        raise CannotSplice("a value cannot be written with this @context")

    def value(self, key: JsonLdKey, value: NewTerm, *, is_item: bool = False) -> Any:
        context = key.context
        is_list = self._is_list(context, key.name) and not is_item
        holds_only_terms = key.language is not None or context.keyword(key.name)
        if (
            key.is_reverse
            or (is_list and value.items is None)
            or (holds_only_terms and not value.term)
        ):
            raise NotInThisMember
        if context.definition(key.name).get("@type") == "@json":
            raise NotInThisMember

        if value.items is not None:
            items = [self.value(key, item, is_item=True) for item in value.items]
            return items if is_list else {self.alias(context, "@list"): items}
        if not value.term:
            return self.node(context, value)

        term = value.term
        meant = self._document.blank_term(term[2:]) if is_blank(term) else term
        for form in self._forms(key, term):
            if holds_only_terms and type(form) is not str:
                continue
            if self._parser.term(key, json.dumps(form)) == meant:
                return form
        raise NotInThisMember

    def reference(self, context: JsonLdContext, term: str) -> dict[str, Any]:
        if is_blank(term):
            return {self.alias(context, "@id"): term}
        for name in self._names(context, term):
            if self._parser.term(JsonLdKey(context, STAND_IN), json.dumps({"@id": name})) == term:
                return {self.alias(context, "@id"): name}
        raise CannotSplice("an IRI cannot be written with this @context")

    @staticmethod
    def alias(context: JsonLdContext, keyword: str) -> str:
        return next(iter(context.terms_for(keyword)), keyword)

    def _forms(self, key: JsonLdKey, term: str) -> Iterator[Any]:
        """Yield the ways to write a term, the shortest first."""
        context = key.context
        if is_blank(term) or is_iri(term):
            names = [term] if is_blank(term) else self._names(context, term)
            # A type with a context of its own would change what its node says.
            yield from (name for name in names if "@context" not in context.definition(name))
            yield self.reference(context, term)
            return

        text, language, datatype = split_literal(term)
        if not self._is_expanded:
            yield text
            if datatype in _NATIVE_TYPES and _is_native(text):
                yield json.loads(text)

        plain = {self.alias(context, "@value"): text}
        if datatype:
            names = self._names(context, f"<{datatype}>")
            yield from (plain | {self.alias(context, "@type"): name} for name in names)
        elif language:
            tag, _, direction = language.partition("--")
            yield plain | {
                self.alias(context, "@language"): tag,
                **({"@direction": direction} if direction else {}),
            }
        else:
            yield plain

    def _keys(self, context: JsonLdContext, predicate: str) -> Iterator[str]:
        if predicate == RDF_TYPE:
            yield self.alias(context, "@type")
        for name in self._names(context, predicate):
            if context.containers(name) <= {"@set", "@list"}:
                found = self._parser.meaning(context, name, f'{{"@id":"{STAND_IN}/o"}}')
                if found and found[0] == predicate and not found[2]:
                    yield name

    def _names(self, context: JsonLdContext, term: str) -> list[str]:
        """Return the names that may stand for an IRI: terms, compact IRIs, then the IRI itself."""
        iri = iri_of(term)
        compact = [
            f"{prefix}:{iri[len(namespace) :]}"
            for prefix, namespace in context.prefixes.items()
            if iri.startswith(namespace) and iri != namespace
        ]
        spellings = [*sorted(compact, key=len), iri]
        terms = [name for spelling in spellings for name in context.terms_for(spelling)]
        if type(vocabulary := context.entries.get("@vocab")) is str and iri.startswith(vocabulary):
            terms.append(iri.removeprefix(vocabulary))
        return [name for name in (*terms, *spellings) if name and not name.startswith("@")]

    @staticmethod
    def _is_list(context: JsonLdContext, name: str) -> bool:
        return "@list" in context.containers(name)
