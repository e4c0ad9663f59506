"""A document in Turtle, TriG, N-Triples or N-Quads."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import islice

from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.rdf.splice import turtle_tokens as tokens
from stillframe._sources.files.rdf.splice.document import RdfDocument, Twin
from stillframe._sources.files.rdf.splice.layout import indent_at
from stillframe._sources.files.rdf.splice.parts import (
    NewTerm,
    PartChanges,
    PartKind,
    TextPart,
    gap_span,
)
from stillframe._sources.files.rdf.splice.turtle_parser import StatementParser, TurtleScope
from stillframe._sources.files.rdf.splice.turtle_prefixes import TurtlePrefixes
from stillframe._sources.files.rdf.splice.turtle_rows import earlier_layout
from stillframe._sources.files.rdf.splice.turtle_writer import TurtleWriter
from stillframe._sources.files.rdf.syntaxes import N_QUADS, N_TRIPLES, Syntax
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.position_index import occurrences
from stillframe._sources.files.syntax.source_text import SourceText

# How many blocks are looked at for an example of the file's style.
_EXAMPLES = 200
_USUAL_STEP = b"    "
_FEW_SEARCHES = 60

_is_plain_iri = re.compile(r"[!-\[\]-~]*").fullmatch
_find_labels = re.compile(b"_:(%b)" % tokens.LABEL).finditer


class TurtleDocument(RdfDocument):
    verbatim = re.compile(
        b"|".join((tokens.IRI, tokens.STRING, tokens.COMMENT, rb"\\.")), re.DOTALL
    )
    comment = re.compile(tokens.COMMENT)
    marks = b".,;"
    has_line_comments = True
    has_empty_nodes = False

    def __init__(self, syntax: Syntax, file: InputFile, base: str | None) -> None:
        super().__init__(syntax, file, SourceText(file.path, json.detect_encoding(file.head)), base)
        self._is_by_line = syntax in (N_TRIPLES, N_QUADS)
        self._searches = 0
        self._prefixes = TurtlePrefixes(self)

    def find_comments(self) -> list[bytes]:
        return [it for it in self.verbatim.findall(self.data) if it.startswith(b"#")]

    def scope_at(self, position: int) -> TurtleScope:
        starts, scopes = self._scopes
        return scopes[bisect_right(starts, position) - 1]

    def read_root(self) -> TextPart:
        span = self.text.start, len(self.data)
        root = TextPart(PartKind.BLOCKS, *span, inside=span, form="lines", stays=True)
        root.children = self.lazy_children(root, self._spans.starts, self._spans.ends, self._block)
        return root

    def subject_spellings(self) -> Iterator[tuple[bytes, int]]:
        data = self.data
        for spans in (self._spans, *(inner for _, inner in self._spans.graphs.values())):
            for start in spans.starts:
                if found := tokens.match_name(data, start):
                    yield found[0].strip(b"<>"), start
        if not self._is_by_line:
            yield from ((it[1].strip(b"<>"), it.start()) for it in tokens.find_reifiers(data))

    def subject_positions(self, iri: str) -> Iterable[int]:
        """Search N-Triples for the first few IRIs, which is quicker than making an index."""
        self._searches += 1
        if not self._is_by_line or self._searches > _FEW_SEARCHES or not _is_plain_iri(iri):
            return super().subject_positions(iri)
        found = occurrences(self.data, iri.encode())
        return [
            it for it in found if it == self._spans.starts[bisect_right(self._spans.starts, it) - 1]
        ]

    def label_spellings(self) -> Iterator[tuple[bytes, int]]:
        return ((found[1], found.start()) for found in _find_labels(self.data))

    def usual_gap(self, host: TextPart) -> bytes:
        newline = self._line_break
        if host.kind is PartKind.LIST:
            first = self.data[slice(*gap_span(host, 0))]
            return first if b"\n" in first and not first.strip() else b" "
        if host.kind is PartKind.BLOCKS:
            if host.parent:
                return b" ." + self._line(self.child_indent(host, 1))
            return (
                self.layout.newline if self._is_by_line else self._line(b"") + newline.strip(b" ")
            )

        mark = b"," if host.kind is PartKind.PREDICATE else b";"
        first = self.data[slice(*gap_span(host, 0))]
        example = self._example_gaps.get(host.kind, b", " if mark == b"," else b" ;\n")
        lead = example[: example.index(mark) + 1]
        if b"\n" in first and not first.strip() and host.children:
            return lead + first
        if b"\n" not in example[len(lead) :] or (host.stays and mark == b";"):
            return lead + (b" " if b"\n" in example else example[len(lead) :])
        return lead + self._line(self._deeper(host, is_object=mark == b","))

    def carried(
        self, text: bytes, source: RdfDocument, part: TextPart, host: TextPart, position: int
    ) -> bytes | None:
        assert isinstance(source, TurtleDocument)
        at = self._offset(host, position)
        old, new = source.scope_at(part.start), self.scope_at(at)
        if old != new:
            text = self._prefixes.respelled(text, source, old, self._writer(new), at)

        has_comments = any(it.startswith(b"#") for it in self.verbatim.findall(text))
        is_alike = self.layout.is_like(source.layout)
        indent = (
            indent_at(source.data, part.start) if is_alike else self.child_indent(host, position)
        )
        return self.fitted(text, source, part, indent, None if has_comments else b" ")

    def write_value(self, like: TextPart, position: int, value: NewTerm) -> bytes:
        text = self._writer(like.scope).value(value, indent_at(self.data, like.start).decode())
        return text.encode()

    def write_property(self, node: TextPart, predicate: str, values: list[NewTerm]) -> list[bytes]:
        indent = self.child_indent(node, len(node.children)) or self._deeper(node, is_object=False)
        return [self._writer(node.scope).property(predicate, values, indent.decode()).encode()]

    def write_block(self, host: TextPart, position: int, node: NewTerm, graph: str) -> list[bytes]:
        if self._is_by_line:
            ending = f" {graph} ." if graph else " ."
            pairs = ((name, it.term) for name, values in node.properties.items() for it in values)
            return [f"{node.term} {name} {term}{ending}".encode() for name, term in pairs]

        writer = self._writer(self.scope_at(self._offset(host, position)))
        opening, closing = (gap.decode() for gap in self._statement_style)
        indent = self.child_indent(host, position).decode() if host.parent else ""
        subject = writer.term(node.term) if node.term else "[]"
        text = f"{subject}{opening}{writer.properties(node, indent + writer.step)}"
        if graph:
            return [f"{writer.term(graph)} {{ {text} }}".encode()]
        return [(text if host.parent else text + closing).encode()]

    def reshaped(
        self, host: TextPart, edits: list[TextEdit], changes: PartChanges, twin: Twin
    ) -> list[TextEdit]:
        if host.kind is PartKind.PREDICATE:
            added = sum(map(len, changes.inserted.get(host, {}).values()))
            count = added + sum(it not in changes.removed for it in host.children)
            found = twin() if (count == 1) != (len(host.children) == 1) else None
            return (found and earlier_layout(self, host, changes, *found)) or edits

        # An annotation block cannot be empty, so only its reifier stays.
        is_emptied = host not in changes.inserted and host.kind is PartKind.NODE
        is_emptied = is_emptied and all(it in changes.removed for it in host.children)
        if not is_emptied or self.data[host.start : host.start + 2] != b"{|":
            return edits
        if host.about[0] == self.anonymous_term(host.start):
            return [TextEdit(host.start, host.end, b"~")]
        start = host.start - (self.data[host.start - 1 : host.start] == b" ")
        return [TextEdit(start, host.end, b"")]

    def declaration_edits(self) -> list[TextEdit]:
        if not self._is_by_line:
            self._prefixes.update()
        return []

    def finished(self, edits: list[TextEdit]) -> list[TextEdit]:
        return tokens.with_names_apart(self.data, edits)

    @cached_property
    def _spans(self) -> tokens.StatementSpans:
        find = tokens.line_spans if self._is_by_line else tokens.statement_spans
        return find(self.data, self.text.start)

    @cached_property
    def _scopes(self) -> tuple[list[int], list[TurtleScope]]:
        """Where each scope begins, and those scopes."""
        starts, scopes = [0], [TurtleScope({}, None if self._is_by_line else self.base)]
        for found in self._spans.directives:
            scope = scopes[-1]
            if found["base"]:
                scope = TurtleScope(scope.prefixes, scope.iri(self, found["value"]))
            elif found["prefix"] is not None:
                declared = {found["prefix"].decode(): scope.iri(self, found["value"])}
                scope = TurtleScope(scope.prefixes | declared, scope.base)
            if scope != scopes[-1]:
                starts.append(found.end())
                scopes.append(scope)
        return starts, scopes

    def declarations(self, prefix: str) -> list[TextPart]:
        found = (it for it in self._spans.directives if it["prefix"] == prefix.encode())
        return list(filter(None, (self.block_at(it.start("directive")) for it in found)))

    def _block(self, start: int, end: int, graph: str | None = None) -> TextPart:
        if graph is None and start in self._spans.graphs:
            return self._graph(start, end)

        if directive := tokens.match_directive(self.data, start):
            prefix = directive["prefix"]
            form = "" if prefix is None else f"prefix {prefix.decode()}"
            return TextPart(PartKind.FIXED, start, end, form=form)

        parser = StatementParser(self, start, end, self.scope_at(start), graph or "")
        try:
            return (
                parser.line() if self._is_by_line else parser.statement(has_full_stop=graph is None)
            )
        except (SyntaxError, ValueError):
            # The reader left this out too, when it salvaged the file.
            return TextPart(PartKind.FIXED, start, end)

    def _graph(self, start: int, end: int) -> TextPart:
        inside, spans = self._spans.graphs[start]
        name = StatementParser(self, start, inside, self.scope_at(start)).graph_name()
        part = TextPart(PartKind.BLOCKS, start, end, ("", "", name), inside=(inside, end - 1))
        read = partial(self._block, graph=name)
        part.children = self.lazy_children(part, spans.starts, spans.ends, read)
        return part

    def parse_graph_names(self) -> None:
        for start in self._spans.graphs:
            self.block_at(start)

    def _offset(self, host: TextPart, position: int) -> int:
        return host.start if host.parent else gap_span(host, position)[0]

    @cached_property
    def _line_break(self) -> bytes:
        is_minified = len(self.root.children) > max(3, 2 * self.layout.lines)
        return b" " if is_minified and not self.layout.step else self.layout.newline

    def _line(self, indent: bytes) -> bytes:
        return b" " if self._line_break == b" " else self._line_break + indent

    def _deeper(self, host: TextPart, *, is_object: bool) -> bytes:
        """Return the indentation of the lines that continue `host`."""
        step, indent = self.layout.step or _USUAL_STEP, indent_at(self.data, host.start)
        shares_line = is_object and host.index == 0 and host.parent is not None
        if shares_line and host.parent and b"\n" not in self.data[host.parent.start : host.start]:
            return indent + step * 2
        return indent + step

    def _writer(self, scope: TurtleScope) -> TurtleWriter:
        step = self.layout.step or _USUAL_STEP
        line_break = self._line_break.decode()
        return TurtleWriter(scope, line_break, step.decode(), self._is_by_line, self._types_strings)

    @cached_property
    def _types_strings(self) -> bool:
        """Whether most strings are written with their datatype, although they need none."""
        strings = (it for it in self._examples() if it.quads and it.quads[0].object.endswith('"'))
        is_typed = [self.data[it.end - 1] not in b"\"'" for it in strings]
        return 2 * sum(is_typed) > len(is_typed)

    def _examples(self) -> Iterator[TextPart]:
        for block in islice(self.root.children, _EXAMPLES):
            yield from islice(block.walk(), _EXAMPLES)

    @cached_property
    def _example_gaps(self) -> dict[PartKind, bytes]:
        """A gap between two predicates of a statement, and one between two objects."""
        gaps: dict[PartKind, bytes] = {}
        for part in self._examples():
            if part.kind in (PartKind.NODE, PartKind.PREDICATE) and len(part.children) > 1:
                gap = self.data[slice(*gap_span(part, 1))]
                if b"#" not in gap and not part.stays:
                    gaps.setdefault(part.kind, gap)
        return gaps

    @cached_property
    def _statement_style(self) -> tuple[bytes, bytes]:
        """What stands between a subject and its first predicate, and after the last object."""
        for part in self._examples():
            if part.kind is PartKind.NODE and part.parent is self.root and part.children:
                opening = self.data[slice(*gap_span(part, 0))]
                closing = self.data[part.children[len(part.children) - 1].end : part.end]
                if opening and b"#" not in opening + closing:
                    return opening, closing
        return b" ", b" ."
