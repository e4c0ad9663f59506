"""Where a GEXF document has its records and their fields, for `piece_splicer.py`."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from stillframe._sources.files.graph_languages.gexf import LIST_TAGS, GexfReader, tag_of
from stillframe._sources.files.in_place.piece_splicer import splice_pieces
from stillframe._sources.files.in_place.pieces import (
    Mention,
    Piece,
    Row,
    TextEntry,
    add_piece,
    with_roles,
)
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.splicing import SpliceRequest
from stillframe._sources.files.syntax.source_text import SourceText
from stillframe._sources.files.syntax.xml_spans import XmlSpan, xml_encoding


class _Places:
    """Where the elements of a parsed document are in its text."""

    def __init__(self, root: Any, text: SourceText) -> None:
        self._spans = {root: XmlSpan.root(text.data)}
        self._rows: dict[tuple[Any, bool], Row] = {}

    def span(self, element: Any) -> XmlSpan:
        if element not in self._spans:
            parent = element.getparent()
            self._spans |= zip(parent, self.span(parent).children, strict=False)
        return self._spans[element]

    def row(self, element: Any, *, of_attributes: bool = False) -> Row:
        if (element, of_attributes) not in self._rows:
            span, tag = self.span(element), tag_of(element)
            if of_attributes:
                row = Row("start tag", span.name_end, span.content_start)
            else:
                owner = element.getparent().get("id") if tag in LIST_TAGS else None
                name = (tag, owner, element.get("class"), element.get("mode"))
                row = Row(name, span.content_start, span.content_end, gap=b"")
                row.holder = self.piece(element) if tag in ("attributes", "attvalues") else None
                row.opened_with = span.set_content if span.is_self_closing else None
            self._rows[element, of_attributes] = row
        return self._rows[element, of_attributes]

    def piece(self, element: Any, attribute: str | None = None) -> Piece | None:
        span = self.span(element)
        if attribute is None:
            return Piece(span.start, span.end, self.row(element.getparent()))
        found = span.attributes.get(attribute)
        return found and Piece(found.start, found.end, self.row(element, of_attributes=True))


def _scan(file: InputFile, request: SpliceRequest) -> tuple[SourceText, Iterable[TextEntry]]:
    text = SourceText(file.path, xml_encoding(file.head))
    reader = GexfReader(file, Reading(), keeps_tree=True)
    found, entries = list(reader.found()), []
    places = _Places(reader.root, text)
    for record, element, attributes, fields in found:
        pieces: dict[str, Piece] = {}
        for name, place, attribute in fields:
            if piece := places.piece(place, attribute):
                add_piece(pieces, name, piece)
        own = None if element is None else places.piece(element)
        entries.append(TextEntry(record, own, with_roles(pieces, attributes, record)))
        if element is not None:
            entries[-1].content = places.row(element)
            entries[-1].holds = tuple(map(places.row, element.iterchildren("{*}nodes", "{*}edges")))
        entries[-1].mentions = [
            Mention(kind, meaning, piece)
            for kind, meaning, place, attribute in reader.ids_in(element, fields)
            if (piece := places.piece(place, attribute))
        ]

    # These hold fields or records, so no edit of the text around them may take them for a gap.
    for holder in reader.root.iter(
        "{*}graph", "{*}nodes", "{*}edges", "{*}attributes", "{*}attvalues"
    ):
        is_list = tag_of(holder) != "attvalues"
        holds = (places.row(holder),) if is_list else ()
        entries.append(
            TextEntry(None, None, {"": it} if (it := places.piece(holder)) else {}, holds=holds)
        )
    return text, entries


splice = partial(splice_pieces, scan=_scan)
