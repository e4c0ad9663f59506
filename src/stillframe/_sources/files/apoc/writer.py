"""Writing an APOC export, in the layout that was read or asked for."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import IO, Any

from stillframe._errors import InvalidInput
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ENTITIES, Fields, Record, labels_of
from stillframe._records.spill import SpillMap
from stillframe._sources.files.apoc.reader import (
    ARRAY,
    BY_ID,
    ENDPOINTS,
    LINES,
    OBJECT,
    OTHER_FIELD,
)
from stillframe._sources.files.attributes import (
    DISCRIMINATOR,
    DOCUMENT_ATTRIBUTES,
    graph_properties,
)
from stillframe._sources.files.interface import Content, Output
from stillframe._sources.files.text_output import create_text, to_strict_json
from stillframe._sources.files.unknown_records import unknown_lines
from stillframe._values.encoding import decode, encode

_LAYOUTS = (LINES, ARRAY, OBJECT, BY_ID)
OPTIONS = {"layout": f"How to write: {', '.join(_LAYOUTS)}. Any of them is read."}

_NODE_FIELDS = ("type", "id", "labels", "properties")
_RELATIONSHIP_FIELDS = ("type", "id", "label", "properties", "start", "end", DISCRIMINATOR)


def write(content: Content, output: Output) -> None:
    layout = content.options.get("layout", content.layout.get("layout", LINES)).upper()
    if layout not in _LAYOUTS:
        raise InvalidInput(f"The option layout can be {', '.join(_LAYOUTS)}.")

    with create_text(output, "all.json") as text, closing(SpillMap()) as copies:
        nodes = _nodes(content, copies)
        rest = chain(_relationships(content, copies), unknown_lines(content))
        if layout == LINES:
            text.writelines(to_strict_json(line) + "\n" for line in chain(nodes, rest))
        elif layout == ARRAY:
            _write_members(text, chain(nodes, rest), by_id=False)
        else:
            text.write('{"nodes":')
            _write_members(text, nodes, by_id=layout == BY_ID)
            text.write(',"rels":')
            _write_members(text, rest, by_id=layout == BY_ID)
            for name, value in graph_properties(content).get(DOCUMENT_ATTRIBUTES, {}).items():
                if name not in ("nodes", "rels", "type"):
                    text.write(f",{to_strict_json(name)}:{to_strict_json(value)}")
            text.write("}")


def _write_members(text: IO[str], members: Iterable[Fields], *, by_id: bool) -> None:
    text.write("{" if by_id else "[")
    for position, member in enumerate(members):
        name = f"{to_strict_json(str(member.get('id')))}:" if by_id else ""
        text.write(f"{',' if position else ''}\n{name}{to_strict_json(member)}")
    text.write("\n}" if by_id else "\n]")


def _nodes(content: Content, copies: SpillMap) -> Iterator[Fields]:
    """Yield the nodes, and store in `copies` the copy of each that a relationship will hold."""
    copied = (
        ("id", "labels", "properties")
        if content.layout.get("copies_properties")
        else ("id", "labels")
    )
    for record in content.records(ENTITIES):
        node = node_line(record)
        copies[record.key] = encode({name: node[name] for name in copied if name in node})
        yield node

    for record in content.records(ENDPOINTS):
        given = {name: value for name, value in record.value.items() if value}
        copies[record.key] = encode(given)


def _relationships(content: Content, copies: SpillMap) -> Iterator[Fields]:
    with closing(SpillMap()) as used_ids:
        counter = 0
        for record in content.records(RELATIONSHIPS):
            id = record.local_id
            while id is None or not used_ids.claim(str(id)):
                id, counter = str(counter), counter + 1

            value = record.value
            ends = {"start": _copy(value["source"], copies), "end": _copy(value["target"], copies)}
            yield {"id": id, **relationship_line(value, ends)}


def node_line(record: Record) -> Fields:
    properties, others = _split(record.value["properties"], _NODE_FIELDS)
    if "name" in record.value:
        properties = {"name": record.value["name"]} | properties

    node = {"type": "node", "id": id_of(record.key), "labels": labels_of(record.value)}
    if properties:
        node["properties"] = properties
    return node | others


def relationship_line(value: Fields, ends: Fields) -> Fields:
    """Return a relationship's fields, without its id. `ends` holds its `start` and `end`."""
    line: Fields = {"type": "relationship"}
    properties, others = _split(value["properties"], _RELATIONSHIP_FIELDS)
    if "type" in value:
        line["label"] = value["type"]
    if properties:
        line["properties"] = properties
    if "discriminator" in value:
        line[DISCRIMINATOR] = value["discriminator"]
    return line | ends | others


def _copy(id: Any, copies: SpillMap) -> Fields:
    data = copies.get(key_of(id))
    return {"id": id} | (decode(data) if data else {})


def _split(properties: Fields, structure: tuple[str, ...]) -> tuple[Fields, Fields]:
    """Split properties into real ones and the fields that belong beside `properties`."""
    kept, others = {}, {}
    for name, value in properties.items():
        field = name.removeprefix(OTHER_FIELD)
        if field == name or field in structure:
            kept[name] = value
        else:
            others[field] = value
    return kept, others
