"""Parsing one statement of the Turtle family into parts."""

import re
from dataclasses import dataclass, field
from typing import Any

from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import ANNOTATED, PartKind, TextPart, link_cells
from stillframe._sources.files.rdf.splice.quads import FIRST, NIL, REIFIES, Quad
from stillframe._sources.files.rdf.splice.turtle_tokens import COMMENT, find_tokens
from stillframe._sources.files.rdf.syntaxes import TURTLE, oxigraph
from stillframe._sources.files.rdf.terms import RDF_TYPE, spell_iri

_ENDS_OF_PROPERTIES = (b".", b"]", b"|}", b"")
_match_note = re.compile(rb"[ \t]*+%b" % COMMENT).match
_name_escape = re.compile(r"\\(.)")


@dataclass
class TurtleScope:
    """The prefixes and the base in force at some point of a document."""

    prefixes: dict[str, str]
    base: str | None
    _terms: dict[bytes, str] = field(default_factory=dict, compare=False)

    def iri(self, document: RdfDocument, token: bytes) -> str:
        """Return the IRI that a prefixed name, or a reference in angle brackets, stands for."""
        text = token.decode()
        if text.startswith("<"):
            reference = _read_term(text).value if "\\" in text else text[1:-1]
            return document.resolved(reference, self.base)

        prefix, colon, local = text.partition(":")
        if not colon or prefix not in self.prefixes:
            raise SyntaxError("a prefix is not declared")
        return self.prefixes[prefix] + _name_escape.sub(r"\1", local)

    def term(self, document: RdfDocument, token: bytes) -> str:
        if token not in self._terms:
            self._terms[token] = spell_iri(self.iri(document, token))
        return self._terms[token]


def _read_term(text: str) -> Any:
    return next(oxigraph().parse(f"<a:> <a:> {text} .", TURTLE.parser_format, lenient=True)).object


class StatementParser:
    """Parses the text from `start` up to `end`, and raises SyntaxError if that is damaged."""

    def __init__(
        self, document: RdfDocument, start: int, end: int, scope: TurtleScope, graph: str = ""
    ) -> None:
        self._document = document
        self._scope = scope
        self._graph = graph
        self._span = start, end
        self._tokens = [(it[1], it.start(1)) for it in find_tokens(document.data, start, end)]
        self._tokens.append((b"", end))
        self._next = 0
        self._end = start

    def statement(self, *, has_full_stop: bool) -> TextPart:
        head = self._part(PartKind.NODE, self._position)
        subject = self._term(head)
        head.about = subject, "", self._graph
        self._read_properties(head)

        head.end = self._span[1]
        head.inside = head.inside[0], self._note_end(head.end) if has_full_stop else head.end
        return head

    def line(self) -> TextPart:
        """Parse a statement of N-Triples or N-Quads, which holds one quad and cannot grow."""
        node = self._part(PartKind.NODE, self._position)
        subject, predicate = self._term(node), self._term(node)
        value = self._part(PartKind.VALUE, self._position)
        object = self._term(value)
        value.end = self._end
        graph = "" if self._peek == b"." else self._term(node)
        self._expect(b".")

        value.quads = (Quad(subject, predicate, object, graph),)
        value.about = subject, predicate, graph
        node.about, node.children, node.is_open = (subject, "", graph), [value], False
        node.end, node.inside = self._end, (node.start, self._note_end(self._end))
        return node

    def graph_name(self) -> str:
        if self._peek.upper() == b"GRAPH":
            self._take()
        return "" if self._peek == b"{" else self._term(self._part(PartKind.FIXED, 0))

    @property
    def _peek(self) -> bytes:
        return self._tokens[self._next][0]

    @property
    def _position(self) -> int:
        return self._tokens[self._next][1]

    def _take(self) -> bytes:
        token, start = self._tokens[self._next]
        if not token:
            raise SyntaxError("the statement is cut short")
        self._next, self._end = self._next + 1, start + len(token)
        return token

    def _expect(self, token: bytes) -> None:
        if self._take() != token:
            raise SyntaxError("the statement is damaged")

    def _note_end(self, end: int) -> int:
        """Return where the comment that follows a statement on its line ends."""
        note = _match_note(self._document.data, end)
        return note.end() if note else end

    def _part(self, kind: PartKind, start: int, subject: str = "", predicate: str = "") -> TextPart:
        return TextPart(kind, start, start, (subject, predicate, self._graph), scope=self._scope)

    def _read_properties(self, node: TextPart) -> None:
        start, groups = self._end, []
        while self._peek not in _ENDS_OF_PROPERTIES:
            if self._peek == b";":
                self._take()
            else:
                groups.append(self._predicate(node.about[0]))
        node.children, node.inside = groups, (start, self._position)

    def _predicate(self, subject: str) -> TextPart:
        start, predicate = self._position, self._verb()
        group = self._part(PartKind.PREDICATE, start, subject, predicate)
        inside_start = self._end
        values = [self._value(subject, predicate)]
        while self._peek == b",":
            self._take()
            values.append(self._value(subject, predicate))

        group.children, group.end, group.inside = values, self._end, (inside_start, self._end)
        return group

    def _verb(self) -> str:
        token = self._take()
        return RDF_TYPE if token == b"a" else self._scope.term(self._document, token)

    def _value(self, subject: str, predicate: str) -> TextPart:
        value = self._part(PartKind.VALUE, self._position, subject, predicate)
        object = self._term(value)
        value.quads = (Quad(subject, predicate, object, self._graph), *value.quads)

        if self._peek in (b"~", b"{|") and len(value.quads) == 1 and not value.nested:
            bare = TextPart(PartKind.VALUE, value.start, self._end, value.about, value.quads)
            bare.scope, bare.form = self._scope, ANNOTATED
            value.nested = (bare,)

        triple, reifier = value.quads[0].triple_term, None
        while self._peek in (b"~", b"{|"):
            if self._peek == b"~" or reifier is None:
                reifier = self._reifier(value, triple)
            if self._peek == b"{|":
                self._brackets(value, reifier, b"|}")
                reifier = None
        value.end = self._end
        return value

    def _reifier(self, owner: TextPart, triple: str) -> str:
        reifier = self._document.anonymous_term(self._position)
        if self._peek == b"~":
            self._take()
            if self._peek not in (*_ENDS_OF_PROPERTIES, b"{|", b">>", b",", b";", b"~"):
                reifier = self._term(owner)
        owner.quads += (Quad(reifier, REIFIES, triple, self._graph),)
        return reifier

    def _term(self, owner: TextPart) -> str:
        """Read a subject or an object. What it states or holds is added to `owner`."""
        document, token = self._document, self._peek
        if token == b"[":
            return self._brackets(owner, document.anonymous_term(self._position), b"]")
        if token == b"(":
            return self._collection(owner)

        self._take()
        if token in (b"<<(", b"<<"):
            triple = f"<<( {self._term(owner)} {self._verb()} {self._term(owner)} )>>"
            term = self._reifier(owner, triple) if token == b"<<" else triple
            self._expect(b">>" if token == b"<<" else b")>>")
            return term
        if token.startswith(b"_:"):
            return document.blank_term(token[2:].decode())
        if token[0] in b"\"'+-.0123456789" or token in (b"true", b"false"):
            return self._literal(token.decode())
        return self._scope.term(document, token)

    def _literal(self, text: str) -> str:
        if self._peek.startswith(b"@"):
            text += self._take().decode()
        elif self._peek == b"^^":
            self._take()
            text += f"^^{self._scope.term(self._document, self._take())}"
        return self._document.spell(_read_term(text))

    def _brackets(self, owner: TextPart, subject: str, closing: bytes) -> str:
        node = self._part(PartKind.NODE, self._position, subject)
        self._take()
        self._read_properties(node)
        self._expect(closing)
        node.end, node.stays = self._end, True
        # An empty `[]` before a list of predicates is only a name for the subject.
        node.is_open = bool(node.children) or owner.kind is PartKind.VALUE
        owner.nested = (*owner.nested, node)
        return subject

    def _collection(self, owner: TextPart) -> str:
        part = self._part(PartKind.LIST, self._position)
        self._take()
        start, items = self._end, []
        while self._peek != b")":
            cell = f"{self._document.anonymous_term(self._position)}cell"
            items.append(self._value(cell, FIRST))
        part.inside = start, self._position
        self._take()
        part.end = self._end
        return link_cells(owner, part, items) if items else NIL
