"""Reading a JSON graph as records. A document is held in memory, and a sequence is streamed."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

from stillframe._records.keys import RELATIONSHIPS, id_of
from stillframe._records.record import ENTITIES, Record, entity_record
from stillframe._sources.files.attributes import (
    DOCUMENT_ATTRIBUTES,
    graph_record,
)
from stillframe._sources.files.implied_entities import DistinctEnds
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_graph.document import (
    DOCUMENTS,
    GraphDocument,
    ItemList,
    document_in,
    sequence_of,
)
from stillframe._sources.files.json_graph.vocabulary import EDGES_ONLY, Vocabulary
from stillframe._sources.files.json_stream import JsonStream, open_json
from stillframe._values.encoding import encode

LINE_SUFFIXES = (".jsonl", ".ndjson")


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    reader = _JsonGraphReader(reading)
    with closing(DistinctEnds()) as ends:
        for record in chain.from_iterable(map(reader.records, files)):
            if record.collection == RELATIONSHIPS and not reader.has_nodes:
                ends.add(record)
            yield record

        if not reader.has_nodes:
            reading.layout[EDGES_ONLY] = True
            yield from (entity_record(id_of(key)) for key in ends)


def top_values(file: InputFile, reading: Reading) -> Iterator[tuple[Any, bool]]:
    """Yield the file's one object, or the items of its sequence, each with whether it is alone."""
    with open_json(file) as stream:
        if not stream.peek():
            raise file.error("there is no JSON in it")
        if stream.peek() == "{" and file.suffix not in LINE_SUFFIXES:
            yield _large_object(stream), not stream.peek()
            if stream.peek() not in ("{", ""):
                stream.expect_end()
        elif stream.peek() == "[" and file.suffix in LINE_SUFFIXES:
            while stream.peek():
                value = stream.value()
                is_row = type(value) is not list or any(type(it) is str for it in value)
                yield from ((it, False) for it in ([value] if is_row else value))
        yield from ((it, False) for it in stream.lines(reading))


def _large_object(stream: JsonStream) -> dict[str, Any]:
    """Read an object's arrays item by item, so that the limit on a record applies to each."""
    members: dict[str, Any] = {}
    for name in stream.names(members):
        members[name] = list(stream.items()) if stream.peek() == "[" else stream.value()
    return members


def as_document(
    value: Any, is_alone: bool, sequence: ItemList, names: Vocabulary, reading: Reading
) -> GraphDocument | None:
    """Return one of `top_values` as a document, unless it is a node or an edge."""
    parsed = sequence.parse(value, None)
    if parsed and parsed.record.collection == RELATIONSHIPS:
        return None
    if not is_alone:
        return document_in(value, names, reading)
    document = GraphDocument(value, names, reading)
    return document if document.lists or document.parts or not parsed else None


class _JsonGraphReader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._names = Vocabulary(reading.options)
        self._nodes_of_parts: set[bytes] = set()
        self.has_nodes = False

    def records(self, file: InputFile) -> Iterator[Record]:
        sequence = sequence_of([], self._names)
        for value, is_alone in top_values(file, self._reading):
            document = as_document(value, is_alone, sequence, self._names, self._reading)
            if document is None:
                yield self._record(sequence, None, value)
            elif is_alone and not (document.lists or document.parts):
                raise file.error(
                    "no list of nodes, edges or triples was found in it",
                    hint="If its edges have unusual fields, name them:"
                    " `options={'source': FIELD, 'target': FIELD}`.",
                )
            else:
                yield from self._document(document, is_part=not is_alone)

    def _document(self, document: GraphDocument, *, is_part: bool) -> Iterator[Record]:
        for found in document.lists:
            self.has_nodes |= found.collection == ENTITIES
            for place, item in found.places():
                record = self._record(found, place, item)
                if not (is_part and self._is_copy(record)):
                    yield record

        for _, _, part in document.parts:
            yield from self._document(part, is_part=True)
        if is_part and document.remainder:
            yield Record(DOCUMENTS, document.key, {"properties": document.remainder})
        elif not is_part:
            yield from graph_record(DOCUMENT_ATTRIBUTES, document.remainder)

    def _record(self, found: ItemList, place: Any, item: Any) -> Record:
        record, roles, _ = found.read(place, item, self._reading)
        self.has_nodes |= record.collection == ENTITIES
        if roles.get("type") == (1,):
            self._reading.warn("Lists of three are read as subject, predicate and object.")
        return record

    def _is_copy(self, record: Record) -> bool:
        """Return whether a node is just as an earlier document of the source gave it."""
        if record.collection != ENTITIES:
            return False
        count = len(self._nodes_of_parts)
        self._nodes_of_parts.add(encode([record.key, record.value]))
        return len(self._nodes_of_parts) == count
