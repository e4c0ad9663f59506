"""What the splicer needs from a syntax, and the look-ups that all syntaxes share.

A document is cut into top-level blocks by one pass of a pattern. Only the blocks that a look-up
leads to are parsed, so the indexes here cover those blocks and no others.
"""

import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from operator import attrgetter
from typing import ClassVar
from urllib.parse import quote

from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.rdf.parsing import QuadSpeller
from stillframe._sources.files.rdf.splice.earlier_documents import EarlierDocuments
from stillframe._sources.files.rdf.splice.iri_index import IriIndex
from stillframe._sources.files.rdf.splice.layout import LineLayout, indent_at, reindented
from stillframe._sources.files.rdf.splice.parts import (
    LazyParts,
    NewTerm,
    PartChanges,
    PartKind,
    TextPart,
)
from stillframe._sources.files.rdf.splice.quads import Quad, iri_of, is_iri
from stillframe._sources.files.rdf.syntaxes import TURTLE, Syntax, oxigraph
from stillframe._sources.files.rdf.terms import is_absolute_iri, spell_iri
from stillframe._sources.files.splicing import CannotSplice, TextEdit
from stillframe._sources.files.syntax.position_index import PositionIndex
from stillframe._sources.files.syntax.source_text import SourceText

_serial_numbers = count()

# Gives the same part in the likeliest earlier version, with that version, if it has the part.
Twin = Callable[[], tuple["RdfDocument", TextPart] | None]


class RdfDocument(ABC):
    """One version of one file.

    Its blank nodes get terms that no other document has: `_:7=label` for one that is labelled in
    the text, and `_:7@offset` for an anonymous one.
    """

    # Text in which line breaks are content, and comments. `marks` stand between children.
    verbatim: ClassVar[re.Pattern[bytes]]
    comment: ClassVar[re.Pattern[bytes] | None] = None
    marks: ClassVar[bytes] = b""
    has_line_comments: ClassVar[bool] = False
    has_unique_predicates: ClassVar[bool] = False
    has_empty_nodes: ClassVar[bool] = True
    has_literal_items: ClassVar[bool] = True
    has_reverse_properties: ClassVar[bool] = False

    def __init__(self, syntax: Syntax, file: InputFile, text: SourceText, base: str | None) -> None:
        self.syntax = syntax
        self.name = file.name
        self.text = text
        self.data = text.data
        self.base = base
        self.changes = PartChanges()
        self.earlier: EarlierDocuments[RdfDocument] = EarlierDocuments(0, lambda _: None)
        self.spell = QuadSpeller(file, Reading()).term
        self.by_quad: dict[Quad, list[TextPart]] = defaultdict(list)
        self.by_about: dict[tuple[str, str, str], list[TextPart]] = defaultdict(list)
        self.by_blank: dict[str, list[TextPart]] = defaultdict(list)
        self._blank_prefix = f"_:{next(_serial_numbers)}"
        self._described: dict[str, list[TextPart]] = {}

    @cached_property
    def root(self) -> TextPart:
        root = self.read_root()
        self.adopt(root, None, -1)
        return root

    @cached_property
    def layout(self) -> LineLayout:
        return LineLayout.of(self.data, self.verbatim)

    @cached_property
    def comment_counts(self) -> Counter[bytes]:
        return Counter(self.find_comments())

    def owns(self, part: TextPart) -> bool:
        return "root" in vars(self) and any(each is self.root for each in part.lineage())

    def adopt(self, top: TextPart, parent: TextPart | None, index: int) -> TextPart:
        """Link a newly parsed part to its parent, index all that is in it, and return it."""
        top.parent, top.index = parent, index
        pending = [top]
        while pending:
            part = pending.pop()
            if part.kind is not PartKind.FIXED:
                self.by_about[part.about].append(part)
            for quad in part.quads:
                self.by_quad[quad].append(part)
                for blank in quad.blanks:
                    self.by_blank[blank].append(part)

            children = () if isinstance(part.children, LazyParts) else part.children
            for position, child in enumerate(children):
                child.index = position
            for child in reversed((*part.nested, *children)):
                child.parent = part
                pending.append(child)
        return top

    def lazy_children(
        self,
        parent: TextPart,
        starts: Sequence[int],
        ends: Sequence[int],
        read_block: Callable[[int, int], TextPart],
    ) -> LazyParts:
        def parse(index: int) -> TextPart:
            return self.adopt(read_block(starts[index], ends[index]), parent, index)

        return LazyParts(starts, ends, parse)

    def block_at(self, position: int) -> TextPart | None:
        """Parse and return the block that holds this position."""
        part: TextPart | None = self.root
        while part and isinstance(part.children, LazyParts):
            part = part.children.at(position)
            if part and not isinstance(part.children, LazyParts):
                # In JSON-LD, a named graph is a member of a node.
                graphs = (it for it in part.children if it.kind is PartKind.BLOCKS)
                part = next((it for it in graphs if it.inside[0] <= position < it.end), part)
        return part

    def still_has(self, pattern: bytes, besides: Sequence[TextPart] = ()) -> bool:
        """Return whether a pattern matches anywhere after the changes, apart from some parts."""
        search, changes = re.compile(pattern).search, self.changes
        added = (it.text for row in changes.inserted.values() for at in row.values() for it in at)
        if any(search(b" " + text) for text in (*added, *changes.replaced.values())):
            return True

        position = 0
        for part in sorted(
            (*changes.removed, *changes.replaced, *besides), key=attrgetter("start")
        ):
            if position < part.start and search(self.data, position, part.start):
                return True
            position = max(position, part.end)
        return search(self.data, position) is not None

    def parse_all(self) -> None:
        for _ in self.root.walk():
            pass

    def describing(self, iri: str) -> list[TextPart]:
        """Parse and return the blocks that may have this term as a subject."""
        if iri not in self._described:
            self._described[iri] = self._blocks(self.subject_positions(iri))
        return self._described[iri]

    def subject_positions(self, iri: str) -> Iterable[int]:
        return self._subjects.positions(iri_of(iri))

    def find(self, quad: Quad) -> None:
        """Parse the blocks that may state a quad: its subject's, or else its object's."""
        if is_iri(quad.subject):
            self.describing(quad.subject)
        if self.has_reverse_properties and is_iri(quad.object) and quad not in self.by_quad:
            self.describing(quad.object)

    def mentioning(self, label: str) -> list[TextPart]:
        """Parse and return the blocks that may hold a blank node with this label."""
        return self._blocks(self._labels.positions(label.encode()))

    def blank_term(self, label: str) -> str:
        return f"{self._blank_prefix}={quote(label)}"

    def anonymous_term(self, position: int) -> str:
        return f"{self._blank_prefix}@{position}"

    def resolved(self, reference: str, base: str | None) -> str:
        """Return the IRI that a reference stands for."""
        if base is None or is_absolute_iri(reference):
            return reference
        text = f"@base {spell_iri(base)} . <a:> <a:> {spell_iri(reference)} ."
        try:
            return str(
                next(oxigraph().parse(text, TURTLE.parser_format, lenient=True)).object.value
            )
        except SyntaxError:
            raise CannotSplice("an IRI cannot be resolved") from None

    def fitted(
        self,
        text: bytes,
        source: "RdfDocument",
        part: TextPart,
        indent: bytes,
        joiner: bytes | None,
    ) -> bytes:
        """Return the text of an earlier part in this document's line endings and indentation."""
        old = source.layout, indent_at(source.data, part.start)
        return reindented(text, self.verbatim, old, (self.layout, indent), joiner)

    def child_indent(self, host: TextPart, position: int) -> bytes:
        """Return the indentation for a new child of `host`."""
        if len(host.children):
            return indent_at(self.data, host.children[max(0, position - 1)].start)
        return indent_at(self.data, host.start) + self.layout.step

    def _blocks(self, positions: Iterable[int]) -> list[TextPart]:
        return list(dict.fromkeys(filter(None, map(self.block_at, sorted(positions)))))

    @cached_property
    def _subjects(self) -> IriIndex:
        return IriIndex(self.subject_spellings())

    @cached_property
    def _labels(self) -> PositionIndex:
        return PositionIndex(self.label_spellings())

    @abstractmethod
    def read_root(self) -> TextPart:
        """Return the part for the whole document."""

    @abstractmethod
    def subject_spellings(self) -> Iterator[tuple[bytes, int]]:
        """Yield each name that may be a subject's, without quotes or brackets, and its position."""

    @abstractmethod
    def label_spellings(self) -> Iterator[tuple[bytes, int]]:
        """Yield whatever may be a blank node's label, without `_:`, and its position."""

    @abstractmethod
    def usual_gap(self, host: TextPart) -> bytes:
        """Return the text to put between two children, where `host` shows no example."""

    @abstractmethod
    def carried(
        self, text: bytes, source: "RdfDocument", part: TextPart, host: TextPart, position: int
    ) -> bytes | None:
        """Return the text of an earlier part so that it means the same as a child of `host`."""

    @abstractmethod
    def write_value(self, like: TextPart, position: int, value: NewTerm) -> bytes | None:
        """Return a value in the form of the value `like`, to stand among its siblings."""

    @abstractmethod
    def write_property(self, node: TextPart, predicate: str, values: list[NewTerm]) -> list[bytes]:
        """Return the new children that give `node` these objects."""

    @abstractmethod
    def write_block(self, host: TextPart, position: int, node: NewTerm, graph: str) -> list[bytes]:
        """Return the new children that describe `node`. `host` is the root, or that graph."""

    def find_comments(self) -> list[bytes]:
        return self.comment.findall(self.data) if self.comment else []

    def declarations(self, prefix: str) -> list[TextPart]:
        """Return the blocks that declare a prefix, in a syntax that has such blocks."""
        return []

    def parse_graph_names(self) -> None:
        """Parse the names of the graphs that have blocks of their own."""
        return

    def replacement_edits(self, part: TextPart, text: bytes | None) -> list[TextEdit]:
        """Return the edits that replace a value, or with None, that remove a nested one."""
        return [TextEdit(part.start, part.end, text or b"")]

    def reshaped(
        self, host: TextPart, edits: list[TextEdit], changes: PartChanges, twin: Twin
    ) -> list[TextEdit]:
        """Adjust the edits of `host`'s children, where their number decides how it is written."""
        return edits

    def declaration_edits(self) -> list[TextEdit]:
        """Declare the prefixes that copied text needs, and remove those that came with what goes.

        This may add to `self.changes` instead of returning edits.
        """
        return []

    def finished(self, edits: list[TextEdit]) -> list[TextEdit]:
        """Return all the edits of this document, which are in order, after a last adjustment."""
        return edits
