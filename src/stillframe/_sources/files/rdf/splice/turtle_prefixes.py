"""The prefixes that returning Turtle needs, and those that only removed text used."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from stillframe._sources.files.rdf.splice.counterparts import Counterparts
from stillframe._sources.files.rdf.splice.document import RdfDocument
from stillframe._sources.files.rdf.splice.parts import Insertion, LazyParts, TextPart
from stillframe._sources.files.rdf.splice.turtle_parser import TurtleScope
from stillframe._sources.files.rdf.splice.turtle_tokens import find_tokens, match_directive
from stillframe._sources.files.rdf.splice.turtle_writer import TurtleWriter
from stillframe._sources.files.rdf.terms import spell_iri
from stillframe._sources.files.splicing import TextEdit
from stillframe._sources.files.syntax.source_text import edited

_match_name = re.compile(rb"(?!_:)([\w\x80-\xff.-]*+):|<(?!<)").match


class TurtlePrefixes:
    """Keeps the declarations of one document in step with the text that comes and goes."""

    def __init__(self, document: RdfDocument) -> None:
        self._document = document
        # For each prefix to declare: its namespace, its earlier version, and its first use here.
        self._needed: dict[str, tuple[str, RdfDocument, int]] = {}

    def respelled(
        self, text: bytes, source: RdfDocument, old: TurtleScope, writer: TurtleWriter, offset: int
    ) -> bytes:
        """Return earlier text, with other names only where its own would mean something else."""
        new, edits = writer.scope, []
        for found, prefix in _names(text):
            iri = old.iri(source, found[1])
            if prefix is None or prefix in new.prefixes:
                is_usable = new.iri(self._document, found[1]) == iri
            else:
                is_new = (namespace := old.prefixes[prefix]) not in new.prefixes.values()
                is_usable = is_new and self._declare(prefix, namespace, source, offset)
            if not is_usable:
                edits.append(TextEdit(*found.span(1), writer.iri(spell_iri(iri)).encode()))
        return edited(text, edits)

    def update(self) -> None:
        """Add the declarations that return, and remove those that came with removed text."""
        document, changes = self._document, self._document.changes
        blocks = document.root.children
        assert isinstance(blocks, LazyParts)

        places: dict[TextPart, int] = {}
        needed = [(it.declarations(p)[0], it, at) for p, (_, it, at) in self._needed.items()]
        for part, source, offset in sorted(needed, key=lambda each: each[0].start):
            left = source.root.children[part.index - 1] if part.index else None
            back = Counterparts(document, source)
            position = Counterparts(source, document).position_for(part, document.root, back)
            first_use = bisect_right(blocks.ends, offset)
            places[part] = min(places.get(left, position) if left else position, first_use)
            text = source.data[part.start : part.end]
            changes.insert(document.root, places[part], Insertion(text, part.start, part))

        gone = [*changes.removed, *changes.replaced]
        texts = (document.data[part.start : part.end] for part in gone)
        for prefix in sorted({it for text in texts for _, it in _names(text) if it is not None}):
            if not self._is_used(prefix) and self._came(prefix):
                changes.removed.update(dict.fromkeys(document.declarations(prefix)))

    def _declare(self, prefix: str, namespace: str, source: RdfDocument, offset: int) -> bool:
        """Plan to copy a declaration, and return whether that gives the prefix this namespace."""
        found = match_directive(source.data, source.declarations(prefix)[0].start)
        if not found or found["value"] != spell_iri(namespace).encode():
            return False
        planned, first_source, first = self._needed.get(prefix, (namespace, source, offset))
        if planned == namespace:
            self._needed[prefix] = namespace, first_source, min(first, offset)
        return planned == namespace

    def _came(self, prefix: str) -> bool:
        def count_in(document: RdfDocument) -> int:
            return bool(document.declarations(prefix))

        return self._document.earlier.came_with_change(count_in, self._document)

    def _is_used(self, prefix: str) -> bool:
        name = re.escape(prefix.encode()) + b":"
        # The pattern starts with the name, which makes the search fast.
        use = rb"%b(?<![\w\x80-\xff:-]%b)" % (name, name)
        return self._document.still_has(use, besides=self._document.declarations(prefix))


def _names(text: bytes) -> Iterator[tuple[re.Match[bytes], str | None]]:
    """Yield the token of each IRI, and its prefix if it has one."""
    for found in find_tokens(text):
        if name := _match_name(found[1]):
            yield found, None if name[1] is None else name[1].decode()
