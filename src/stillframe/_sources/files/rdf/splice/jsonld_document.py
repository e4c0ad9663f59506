"""A document in JSON-LD."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.rdf.splice.document import RdfDocument, Twin
from stillframe._sources.files.rdf.splice.jsonld_arrays import reshaped_values
from stillframe._sources.files.rdf.splice.jsonld_context import JsonLdContext
from stillframe._sources.files.rdf.splice.jsonld_parser import JsonLdKey, NodeObjectParser
from stillframe._sources.files.rdf.splice.jsonld_terms import JsonLdTerms
from stillframe._sources.files.rdf.splice.jsonld_writer import JsonLdWriter, NotInThisMember
from stillframe._sources.files.rdf.splice.layout import indent_at
from stillframe._sources.files.rdf.splice.parts import NewTerm, PartChanges, PartKind, TextPart
from stillframe._sources.files.rdf.syntaxes import Syntax
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.json_spans import STRING, JsonSpan
from stillframe._sources.files.syntax.source_text import SourceText

_SAMPLE_BYTES = 64 * 1024

_find_labels = re.compile(rb'"_:([^"]*+)"').finditer
_find_colon = re.compile(rb'"(\s*+:\s*+)["\[{]').search
_blanks_outside_strings = re.compile(rb"(%b)|\s++" % STRING)


class JsonLdDocument(RdfDocument):
    verbatim = re.compile(STRING)
    marks = b","
    has_unique_predicates = True
    has_reverse_properties = True

    def __init__(self, syntax: Syntax, file: InputFile, base: str | None) -> None:
        super().__init__(syntax, file, SourceText(file.path, json.detect_encoding(file.head)), base)
        self._top = JsonSpan.at(self.data, self.text.start)
        self._parser = NodeObjectParser(self)
        self._terms = JsonLdTerms(self)
        self._new_keys: dict[TextPart, set[str]] = defaultdict(set)

    def read_root(self) -> TextPart:
        top, root = self._top, TextPart(PartKind.BLOCKS, 0, len(self.data), stays=True)
        members = top.list_members(depth=1)
        others = [member for member in members if member.name != "@context"]
        if len(others) != 1 or self._context.keyword(others[0].name) != "@graph":
            return self._parser.blocks(root, top, JsonLdContext((), self.base), stays=top.is_object)

        root.nested = [self._parser.context_part(it) for it in members if it is not others[0]]
        return self._parser.blocks(root, others[0].value, self._context)

    def subject_spellings(self) -> Iterator[tuple[bytes, int]]:
        for name in self._spellings_of("@id"):
            for found in re.finditer(rb"%b\s*+:\s*+(%b)(\s*+\})?" % (name, STRING), self.data):
                # An object that holds nothing else only points at its subject.
                before = found[2] and self.data[max(0, found.start() - 80) : found.start()].rstrip()
                if not before or not before.endswith(b"{"):
                    yield found[1][1:-1], found.start()

    def label_spellings(self) -> Iterator[tuple[bytes, int]]:
        return ((found[1], found.start()) for found in _find_labels(self.data))

    def parse_graph_names(self) -> None:
        for name in self._spellings_of("@graph"):
            for found in re.finditer(name, self.data):
                self.block_at(found.start())

    def usual_gap(self, host: TextPart) -> bytes:
        start = host.children[0].start if len(host.children) else host.inside[0]
        if b"\n" in (first := self.data[host.inside[0] : start]):
            return b"," + first
        if not len(host.children) and self.layout.step:
            return b"," + self.layout.newline + self.child_indent(host, 0)
        return self._comma

    def carried(
        self, text: bytes, source: RdfDocument, part: TextPart, host: TextPart, position: int
    ) -> bytes | None:
        assert part.parent is not None
        is_member = part.kind is not PartKind.VALUE and part.parent.kind is not PartKind.BLOCKS
        value = b"{%b}" % text if is_member else text
        if (moved := self._terms.respelled(value, source, part, host.scope.context)) is None:
            return None

        text = moved[1:-1] if is_member else moved
        if is_member:
            if (name := JsonSpan(text, 0).value) in self._keys_of(host):
                return None
            self._new_keys[host].add(name)

        if self.layout.is_minified_from(source.layout):
            text = _blanks_outside_strings.sub(lambda it: it[1] or b"", text)
            separators = {b",": self._comma, b":": self._colon}
            return re.sub(STRING + b"|[,:]", lambda it: separators.get(it[0], it[0]), text)
        return self.fitted(text, source, part, self._indent(source, part, host, position), None)

    def write_value(self, like: TextPart, position: int, value: NewTerm) -> bytes | None:
        host = like.parent
        assert host is not None
        try:
            written = self._writer.value(like.scope, value, is_item=host.kind is PartKind.LIST)
        except NotInThisMember:
            return None
        return self._dumped(written, like.start)

    def write_property(self, node: TextPart, predicate: str, values: list[NewTerm]) -> list[bytes]:
        members = self._writer.members(node.scope.context, predicate, values, self._keys_of(node))
        self._new_keys[node].update(members)
        return [
            self._dumped(name, node.start)
            + self._colon
            + self._child(value, node, len(node.children))
            for name, value in members.items()
        ]

    def write_block(self, host: TextPart, position: int, node: NewTerm, graph: str) -> list[bytes]:
        writer, context = self._writer, host.scope.context
        written = writer.node(context, node)
        if graph:
            written = writer.reference(context, graph) | {
                writer.alias(context, "@graph"): [written]
            }
        return [self._child(written, host, position)]

    def reshaped(
        self, host: TextPart, edits: list[TextEdit], changes: PartChanges, twin: Twin
    ) -> list[TextEdit]:
        if isinstance(host.scope, JsonLdKey) and host.scope.values is not None:
            return reshaped_values(self, host, changes, twin, self._comma) or edits
        return edits

    def declaration_edits(self) -> list[TextEdit]:
        self._terms.update()
        return []

    @cached_property
    def _context(self) -> JsonLdContext:
        """The context of the top-level object, or of the first of several."""
        first = JsonSpan.at(self.data, self._top.start + 1) if self._top.is_array else self._top
        own = first.get("@context")
        context = JsonLdContext((), self.base)
        return context if own is None else context.extended(own.value)

    def _spellings_of(self, keyword: str) -> list[bytes]:
        assert self.root
        names = (keyword, *self._context.terms_for(keyword))
        return [re.escape(json.dumps(name, ensure_ascii=False).encode()) for name in names]

    def _keys_of(self, host: TextPart) -> set[str]:
        """Return the names of an object's members, with those that it has been given."""
        kept = (it for it in host.children if it not in self.changes.removed)
        return {JsonSpan(self.data, it.start).value for it in kept} | self._new_keys[host]

    def _indent(self, source: RdfDocument, part: TextPart, host: TextPart, position: int) -> bytes:
        assert part.parent is not None
        own, outer = indent_at(source.data, part.start), indent_at(source.data, part.parent.start)
        if self.layout.is_like(source.layout) and outer == indent_at(self.data, host.start):
            return own
        return self.child_indent(host, position)

    @cached_property
    def _writer(self) -> JsonLdWriter:
        is_expanded = self._top.is_array and not self._context.layers
        return JsonLdWriter(self, self._parser, is_expanded)

    @cached_property
    def _colon(self) -> bytes:
        found = _find_colon(self.data, 0, _SAMPLE_BYTES)
        return found[1] if found and b"\n" not in found[1] else b": "

    @property
    def _comma(self) -> bytes:
        return b"," if self._colon == b":" else b", "

    def _child(self, value: Any, host: TextPart, position: int) -> bytes:
        beside = host.children[max(0, position - 1)] if len(host.children) else None
        has_lines = b"\n" in self.usual_gap(host)
        if beside and host.kind is PartKind.BLOCKS:
            has_lines = self.data.find(b"\n", beside.start, beside.end) >= 0
        return self._text(value, self.child_indent(host, position) if has_lines else None)

    def _dumped(self, value: Any, position: int) -> bytes:
        return self._text(value, indent_at(self.data, position))

    def _text(self, value: Any, indent: bytes | None) -> bytes:
        """Return JSON whose lines begin with `indent`, or with None, JSON on one line."""
        step = self.layout.step.decode() if indent is not None else ""
        separators = "," if step else self._comma.decode(), self._colon.decode()
        text = json.dumps(value, ensure_ascii=False, indent=step or None, separators=separators)
        return text.encode().replace(b"\n", self.layout.newline + (indent or b""))
