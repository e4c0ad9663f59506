"""Reading an APOC export as records.

Each relationship holds a copy of both of its nodes. A copy that matches its node is dropped. One
whose node is missing from the export, or differs from it, goes in the collection `endpoints`.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from hashlib import blake2b
from typing import Any

from stillframe._records.keys import key_of
from stillframe._records.record import Fields, Record, entity_record, relationship_record
from stillframe._records.spill import SpillList, SpillMap
from stillframe._sources.files.attributes import DISCRIMINATOR, DOCUMENT_ATTRIBUTES, graph_record
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_stream import ErrorSource, JsonStream, first_fields, open_json
from stillframe._sources.files.unknown_records import unknown_record
from stillframe._values.encoding import decode, encode

ENDPOINTS = "endpoints"
# The prefix for properties that come from outside an element's `properties`.
OTHER_FIELD = "apoc:"
LINES, ARRAY, OBJECT, BY_ID = "JSON_LINES", "ARRAY_JSON", "JSON", "JSON_ID_AS_KEYS"

_DIGEST_BYTES = 12
# A node has two signatures, and a relationship looks up two. This many take about 150 MB.
_HELD_SIGNATURES = 1_000_000
_OF_NODE, _OF_COPY = 1, 2

_are_all_text = frozenset({str}).issuperset


def read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    with (
        closing(SpillMap(max_held=_HELD_SIGNATURES)) as signatures,
        closing(SpillList(sort=False)) as copies,
    ):
        export = ApocRecordMaker(reading, signatures, copies)
        for file in files:
            with open_json(file) as stream:
                if is_one_object(file):
                    yield from export.document(stream)
                else:
                    yield from export.lines(stream)
        yield from export.endpoints()


def is_one_object(file: InputFile) -> bool:
    """Return whether the export is one object with `nodes` and `rels`."""
    first = first_fields(file)
    return "type" not in first and bool(first.keys() & {"nodes", "rels"})


def _signature(id: Any, labels: list[str], properties: Fields | None = None) -> str:
    """Return a short string that identifies the content of a node or of its copy."""
    if not properties and len(labels) == 1 and type(id) is str:
        return f"{len(id)} {id}{labels[0]}"

    data = encode([id, sorted(labels), properties or None])
    return blake2b(data, digest_size=_DIGEST_BYTES).hexdigest()


class ApocRecordMaker:
    """Turns an export's nodes and relationships into records.

    `signatures` holds the signatures of the nodes and copies seen so far. `copies` holds the copies
    that have not matched a node yet. If both are None, copies are ignored.
    """

    def __init__(
        self, reading: Reading, signatures: SpillMap | None, copies: SpillList | None
    ) -> None:
        self._reading = reading
        self._signatures = signatures
        self._copies = copies

    def lines(self, stream: JsonStream) -> Iterator[Record]:
        self._reading.layout["layout"] = ARRAY if stream.peek() == "[" else LINES
        for line in stream.objects(self._reading):
            yield self.record(line, stream)

    def document(self, stream: JsonStream) -> Iterator[Record]:
        others: Fields = {}
        for name in stream.names(others):
            if name not in ("nodes", "rels"):
                others[name] = stream.value()
            elif stream.peek() == "{":
                self._reading.layout["layout"] = BY_ID
                for id in stream.names():
                    yield self._member(name, stream.value(), stream, id)
            else:
                self._reading.layout["layout"] = OBJECT
                for item in stream.items():
                    yield self._member(name, item, stream, None)

        stream.expect_end()
        yield from graph_record(DOCUMENT_ATTRIBUTES, others)

    def endpoints(self) -> Iterator[Record]:
        assert self._copies is not None and self._signatures is not None
        for signature, data in self._copies:
            if self._signatures.get(signature) != _OF_NODE:
                id, labels, properties = decode(data)
                yield Record(ENDPOINTS, key_of(id), {"labels": labels, "properties": properties})

    def _member(self, section: str, item: Any, stream: JsonStream, id: str | None) -> Record:
        if type(item) is not dict:
            raise stream.error(f"each of `{section}` must be an object, and {item!r:.40} is not")

        item.setdefault("type", "node" if section == "nodes" else "relationship")
        if id is not None:
            item.setdefault("id", id)
        return self.record(item, stream)

    def record(self, line: Fields, stream: ErrorSource) -> Record:
        kind = line.get("type")
        if kind != "node" and kind != "relationship":
            return unknown_record(line, self._reading)

        del line["type"]
        return self._node(line, stream) if kind == "node" else self._relationship(line, stream)

    def _node(self, line: Fields, stream: ErrorSource) -> Record:
        id, labels, properties = _take_node(line, "a node", stream)
        if self._signatures is not None:
            self._signatures[_signature(id, labels)] = _OF_NODE
            if properties:
                self._signatures[_signature(id, labels, properties)] = _OF_NODE

        name = properties.pop("name") if type(properties.get("name")) is str else None
        if line:
            _keep_others(line, properties, stream)
        return entity_record(id, labels=labels, name=name, properties=properties)

    def _relationship(self, line: Fields, stream: ErrorSource) -> Record:
        label = line.pop("label", None)
        if label is not None and type(label) is not str:
            raise stream.error("a relationship's `label` must be text")

        properties = _take_properties(line, stream)
        source, target = self._end(line, "start", stream), self._end(line, "end", stream)
        id, discriminator = line.pop("id", None), line.pop(DISCRIMINATOR, None)
        if line:
            _keep_others(line, properties, stream)
        return relationship_record(
            source, label, target, discriminator=discriminator, properties=properties, local_id=id
        )

    def _end(self, line: Fields, side: str, stream: ErrorSource) -> Any:
        """Return the id at one end. Any unexpected fields of its copy stay in `line`."""
        copy = line.get(side)
        if type(copy) is not dict:
            raise stream.error(f"a relationship needs an object as its `{side}`")

        id, labels, properties = _take_node(copy, "a relationship's end", stream)
        if not copy or copy == {"type": "node"}:
            del line[side]
        if properties:
            self._reading.layout["copies_properties"] = True

        if (labels or properties) and self._signatures is not None and self._copies is not None:
            signature = _signature(id, labels, properties)
            if self._signatures.get(signature) is None:
                self._signatures[signature] = _OF_COPY
                data = encode([id, sorted(labels), properties])
                self._copies.add((signature, data), len(data))
        return id


def _take_node(fields: Fields, what: str, stream: ErrorSource) -> tuple[Any, list[str], Fields]:
    if "id" not in fields:
        raise stream.error(f"{what} has no `id`")

    labels = fields.pop("labels", None)
    if labels is None:
        labels = []
    elif type(labels) is not list or not _are_all_text(map(type, labels)):
        raise stream.error(f"the `labels` of {what} must be a list of text")

    id = fields.pop("id")
    return id, labels, _take_properties(fields, stream) if fields else {}


def _take_properties(fields: Fields, stream: ErrorSource) -> Fields:
    properties = fields.pop("properties", None)
    if properties is None:
        return {}
    if type(properties) is not dict:
        raise stream.error("`properties` must be an object")
    return properties


def _keep_others(line: Fields, properties: Fields, stream: ErrorSource) -> None:
    for name, value in line.items():
        if OTHER_FIELD + name in properties:
            raise stream.error(f"the field {name!r} clashes with the property {OTHER_FIELD + name}")
        properties[OTHER_FIELD + name] = value
