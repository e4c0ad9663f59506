"""Parsing a node object of JSON-LD into parts."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.jsonld_context import STAND_IN, JsonLdContext
from stillframe._sources.files.rdf.splice.parts import PartKind, TextPart, link_cells
from stillframe._sources.files.rdf.splice.quads import FIRST, NIL, Quad
from stillframe._sources.files.rdf.syntaxes import oxigraph
from stillframe._sources.files.rdf.terms import RDF_TYPE
from stillframe._sources.files.syntax.json_spans import JsonMember, JsonSpan

_REMEMBERED_TERMS = 8192


class JsonLdKey(NamedTuple):
    """How the values of a member are read. It is the `scope` of the parts that hold them.

    `language` is their key in a language map. `values` is the JSON value that holds them.
    """

    context: JsonLdContext
    name: str
    is_reverse: bool = False
    language: str | None = None
    values: JsonSpan | None = None

    @property
    def form(self) -> str:
        """What decides how a value is read here, apart from the context."""
        definition = self.context.definition(self.name)
        coercion = [definition.get(it, "") for it in ("@type", "@language", "@direction")]
        shape = (
            self.context.keyword(self.name),
            sorted(self.context.containers(self.name) - {"@set"}),
        )
        return str((coercion, shape, self.language, self.is_reverse))


class NodeObjectParser:
    def __init__(self, document: RdfDocument) -> None:
        self._document = document
        self.meaning = lru_cache(_REMEMBERED_TERMS)(self._meaning)

    def term(self, key: JsonLdKey, text: str) -> str | None:
        """Return the term that a scalar, a value object or a reference stands for, if any."""
        if key.language is not None and text != "null":
            tag = "" if key.context.keyword(key.language) else key.language
            text = f'{{"@value":{text}' + (f',"@language":{json.dumps(tag)}}}' if tag else "}")
        found = self.meaning(key.context, key.name, text)
        return found[1] if found else None

    def blocks(
        self, part: TextPart, values: JsonSpan, context: JsonLdContext, *, stays: bool = False
    ) -> TextPart:
        """Make the node objects in `values` the children of `part`, to be parsed when needed."""

        def read_block(start: int, end: int) -> TextPart:
            span = JsonSpan(values.data, start, end)
            if not span.is_object:
                return TextPart(PartKind.FIXED, start, end)
            node = self.node(span, context, part.about[2])
            node.stays = stays
            return node

        part.scope, part.inside = JsonLdKey(context, "@graph", values=values), inside_of(values)
        starts, ends = [values.start], [values.end]
        spans = (
            (values.siblings.starts, values.siblings.ends) if values.is_array else (starts, ends)
        )
        part.children = self._document.lazy_children(part, *spans, read_block)
        return part

    def node(self, span: JsonSpan, outer: JsonLdContext, graph: str) -> TextPart:
        context = outer.for_nodes
        if (own := span.get("@context")) is not None:
            context = context.extended(own.value)
        untyped = context
        if types := self._keyword_value(span, context, "@type"):
            names = types.value if types.is_array else [types.value]
            for name in sorted(it for it in names if type(it) is str):
                if "@context" in (definition := untyped.definition(name)):
                    context = context.extended(definition["@context"], propagates=False)

        subject = self._document.anonymous_term(span.start)
        if (identity := self._keyword_value(span, context, "@id")) is not None:
            found = self.meaning(context, STAND_IN, f'{{"@id":{identity.text.decode()}}}')
            subject = found[1] if found else subject

        node = TextPart(PartKind.NODE, span.start, span.end, (subject, "", graph))
        node.scope, node.inside = JsonLdKey(context, ""), (span.start + 1, span.end - 1)
        node.children = [
            self._member(it, node, untyped if context.keyword(it.name) == "@type" else context)
            for it in span.members
        ]
        return node

    def context_part(self, member: JsonMember) -> TextPart:
        """Return the part for a `@context`, whose children are its entries."""
        span = member.value
        part = TextPart(PartKind.FIXED, member.start, span.end, form="@context", stays=True)
        if span.is_object:
            part.inside = span.start + 1, span.end - 1
            part.children = [
                TextPart(PartKind.FIXED, it.start, it.value.end, form=it.name)
                for it in span.members
            ]
        return part

    def _member(
        self,
        member: JsonMember,
        node: TextPart,
        context: JsonLdContext,
        *,
        is_reverse: bool = False,
    ) -> TextPart:
        (subject, _, graph), name, span = node.about, member.name, member.value
        keyword = context.keyword(name)
        part = TextPart(PartKind.PREDICATE, member.start, span.end, (subject, name, graph))

        if keyword == "@context":
            return self.context_part(member)
        if keyword == "@graph":
            part.kind, part.about = PartKind.BLOCKS, ("", "", subject)
            return self.blocks(part, span, context)
        if keyword in ("@reverse", "@nest") and span.is_object:
            inner = context.scoped(name)
            part.scope, part.inside = JsonLdKey(inner, ""), (span.start + 1, span.end - 1)
            part.children = [
                self._member(it, node, inner, is_reverse=keyword == "@reverse")
                for it in span.members
            ]
            return part

        key = JsonLdKey(context if keyword else context.scoped(name), name, is_reverse)
        if keyword in ("@included", "@nest") or self._is_unusual(key, span):
            return self._read_whole(part, member, context)

        predicate = RDF_TYPE if keyword == "@type" else None
        if not keyword and (found := self.meaning(key.context, name, f'{{"@id":"{STAND_IN}/o"}}')):
            predicate, key = found[0], key._replace(is_reverse=is_reverse != found[2])
        if predicate is None:
            return TextPart(PartKind.FIXED, member.start, span.end, form=keyword or name)

        part.about = subject, predicate, graph
        containers = context.containers(name)
        if not (span.is_object and containers & {"@language", "@index"}):
            return self._values(part, span, key)

        rows = []
        for entry in span.members:
            row = TextPart(PartKind.PREDICATE, entry.start, entry.value.end, part.about)
            language = entry.name if "@language" in containers else None
            rows.append(self._values(row, entry.value, key._replace(language=language)))
            row.form += f" {entry.name}"
        part.children, part.inside = rows, (span.start + 1, span.end - 1)
        part.scope, part.form = key, f"{key.form} map"
        return part

    def _values(self, part: TextPart, span: JsonSpan, key: JsonLdKey) -> TextPart:
        context = key.context
        is_list = "@list" in context.containers(key.name)
        is_json = context.definition(key.name).get("@type") == "@json"
        if not is_json:
            span = self._keyword_value(span, context, "@set") or span

        is_one = is_list or is_json or not span.is_array
        items = [span] if is_one else span.items
        part.scope, part.form = key._replace(values=span), key.form
        part.children = [self._value(it, part.about, key, is_list=is_list) for it in items]
        part.inside = (span.start, span.end) if is_one else inside_of(span)
        part.is_open = not (is_list or is_json)
        return part

    def _value(
        self, span: JsonSpan, about: tuple[str, str, str], key: JsonLdKey, *, is_list: bool
    ) -> TextPart:
        context = key.context
        value = TextPart(PartKind.VALUE, span.start, span.end, about, scope=key, form=key.form)
        is_json = context.definition(key.name).get("@type") == "@json"
        items = None if is_json else self._keyword_value(span, context, "@list")

        term: str | None
        if items or (is_list and span.text != b"null"):
            term = self._list(value, items or span, key)
        elif is_json or not span.is_object or self._is_leaf(span, context):
            term = self.term(key, span.text.decode())
        else:
            node = self.node(span, context, about[2])
            node.stays, value.nested, term = True, (node,), node.about[0]

        if term is None:
            return TextPart(PartKind.FIXED, span.start, span.end)
        subject, predicate, graph = about
        if key.is_reverse:
            subject, term = term, subject
        value.about, value.quads = (
            (subject, predicate, graph),
            (Quad(subject, predicate, term, graph),),
        )
        return value

    def _list(self, value: TextPart, span: JsonSpan, key: JsonLdKey) -> str:
        graph, items = value.about[2], []
        for item in span.items if span.is_array else [span]:
            cell = f"{self._document.anonymous_term(item.start)}cell"
            items.append(self._value(item, (cell, FIRST, graph), key, is_list=item.is_array))
        if not any(item.quads for item in items):
            return NIL

        row = TextPart(PartKind.LIST, span.start, span.end, inside=inside_of(span))
        row.scope = key._replace(values=span)
        return link_cells(value, row, items)

    def _is_leaf(self, span: JsonSpan, context: JsonLdContext) -> bool:
        keywords = {context.keyword(member.name) for member in span.members}
        return "@value" in keywords or keywords == {"@id"}

    def _is_unusual(self, key: JsonLdKey, span: JsonSpan) -> bool:
        """Return whether keys or arrays in a member's value say more than this parser follows."""
        containers, definition = key.context.containers(key.name), key.context.definition(key.name)
        if containers & {"@id", "@type", "@graph"} or "@index" in definition:
            return True
        is_row = "@list" not in containers and definition.get("@type") != "@json"
        return is_row and any(item.is_array for item in span.items)

    def _read_whole(self, part: TextPart, member: JsonMember, context: JsonLdContext) -> TextPart:
        """Give a member its quads, but no children. To change one, the member is written anew."""
        text = self._document.data[member.start : member.value.end].decode()
        subject, _, graph = part.about
        terms = {f"<{STAND_IN}>": subject}

        def spelled(term: Any) -> str:
            if type(term) is not oxigraph().BlankNode:
                return terms.get(plain := self._document.spell(term), plain)
            if f'"_:{term.value}"' in text:
                return self._document.blank_term(term.value)
            anonymous = f"{self._document.anonymous_term(member.start)}.{len(terms)}"
            return terms.setdefault(term.value, anonymous)

        for quad in context.quads(f'"@id":"{STAND_IN}",{text}', keeps_shapes=True):
            is_named = type(quad.graph_name) is not oxigraph().DefaultGraph
            name = spelled(quad.graph_name) if is_named else graph
            part.quads += (
                Quad(spelled(quad.subject), spelled(quad.predicate), spelled(quad.object), name),
            )
        part.is_open = False
        return part

    def _meaning(
        self, context: JsonLdContext, name: str, text: str
    ) -> tuple[str, str, bool] | None:
        """Return the predicate and the object of one member, and whether it points backwards."""
        for quad in context.quads(f'"@id":"{STAND_IN}",{json.dumps(name)}:{text}'):
            is_reverse = quad.subject.value != STAND_IN
            term = quad.subject if is_reverse else quad.object
            is_blank = type(term) is oxigraph().BlankNode
            spelled = (
                self._document.blank_term(term.value) if is_blank else self._document.spell(term)
            )
            return self._document.spell(quad.predicate), spelled, is_reverse
        return None

    @staticmethod
    def _keyword_value(span: JsonSpan, context: JsonLdContext, keyword: str) -> JsonSpan | None:
        return next((it.value for it in span.members if context.keyword(it.name) == keyword), None)


def inside_of(values: JsonSpan) -> tuple[int, int]:
    """Return where the items of an array are. A lone value counts as a row of one."""
    if values.is_array:
        return values.siblings.start, values.siblings.end
    return values.start, values.end
