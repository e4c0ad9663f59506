"""The file of the MCP memory server: JSON Lines of entities and relations.

The server fails on an entity that lacks `entityType` or `observations`. So no type is written as
"", and no observations as an empty list with a mark that says so.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from stillframe._merge.rules import MergeRules
from stillframe._records.keys import RELATIONSHIPS, id_of
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._sources.files.attributes import AttributeReader, AttributeWriter, Convention
from stillframe._sources.files.interface import (
    Content,
    FileFormat,
    InputFile,
    Output,
    Reading,
    on_use,
    plain_name,
)
from stillframe._sources.files.json_stream import ErrorSource, first_fields, head_text, open_json
from stillframe._sources.files.line_rules import LineRules
from stillframe._sources.files.mcp_memory_usual import usual_records
from stillframe._sources.files.text_output import create_text, to_strict_json
from stillframe._sources.files.unknown_records import unknown_lines, unknown_record

NEXT_POSITION = "next position"

_NO_OBSERVATIONS = "stillframe:noObservations"
CONVENTION = Convention(
    entity_types=("entityType",),
    entity_names=("displayName",),
    relationship_types=("relationType",),
    entity_structure=("type", "name", _NO_OBSERVATIONS),
    relationship_structure=("type", "from", "to"),
)
_ABSENT = object()
_USUAL_NAMES = ("memory.json", "memory.jsonl")

# A line feed that ends a line without `}`, or starts one without `{`. Blank lines pass.
_find_odd_line = re.compile(
    rb"\n(?!(?<=\}\n)\{)(?:(?<![}\n]\n)(?<![}\n]\r\n)|(?![{\n]|\r\n|\Z))"
).search
_find_record = re.compile(r'^\{.*"(entityType|relationType)"\s*:', re.MULTILINE).search
_find_mention = re.compile(r'"(?:entity|relation|entities|relations)"').search


def _recognises(file: InputFile) -> int:
    first = first_fields(file)
    kind = first.get("type")
    if (kind == "entity" and "name" in first) or (kind == "relation" and "from" in first):
        return 3

    head = head_text(file)
    if "entities" in first and '"entityType"' in head and '"observations"' in head:
        return 2

    # The first line may be torn or of another type, and a new memory is an empty file.
    is_usual_name = plain_name(file.name).name in _USUAL_NAMES
    if (first or head.startswith("[")) and not _find_mention(head):
        # Agents keep all kinds of JSON under that name. A line may also be torn in its type.
        is_usual_name &= first == {"type": None}
    return int(is_usual_name or bool(_find_record(head)) or (not head and file.suffix == ".jsonl"))


def _read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    attributes = AttributeReader(CONVENTION, reading.layout)
    for file in files:
        with open_json(file) as stream:
            for records in stream.lines_in_bulk(usual_records):
                _note_spellings(records, attributes)
                yield from records
            for line in stream.objects(reading):
                kind = line.get("type")
                if kind == "entity":
                    yield read_entity(line, stream, attributes)
                elif kind == "relation":
                    yield read_relation(line, stream, attributes)
                elif _is_whole_graph(line):
                    yield from (read_entity(each, stream, attributes) for each in line["entities"])
                    yield from (
                        read_relation(each, stream, attributes) for each in line["relations"]
                    )
                else:
                    yield unknown_record(line, reading)


def _note_spellings(usual: list[Record], attributes: AttributeReader) -> None:
    """Show the reader a line like each kind among some records, of which entities come first."""
    if usual[0].collection == ENTITIES:
        attributes.entity("", {"entityType": "any"})
    if usual[-1].collection == RELATIONSHIPS:
        attributes.relationship("", "", {"relationType": "any"}, directed=True)


def _line_rules(files: Sequence[InputFile], options: Mapping[str, str]) -> LineRules:
    def accepts(layout: Mapping[str, Any], warnings: Sequence[str]) -> bool:
        # Several spellings are noted in the order in which they come.
        return all(len(names) <= 1 for names in layout["spellings"].values())

    return LineRules(checks=[_are_whole_records] * len(files), accepts=accepts)


def _are_whole_records(lines: bytes) -> bool:
    """In valid JSON, a `{` that follows a `}` starts a record, so none spans two such lines."""
    return not _find_odd_line(b"\n\n" + lines, 1)


def _is_whole_graph(line: Fields) -> bool:
    """Return whether this is a saved response of the server's `read_graph` tool."""
    return (
        line.keys() == {"entities", "relations"}
        and all(type(items) is list for items in line.values())
        and all(
            type(item) is dict and item.get("type", kind) == kind
            for kind, name in (("entity", "entities"), ("relation", "relations"))
            for item in line[name]
        )
    )


def read_entity(fields: Fields, stream: ErrorSource, attributes: AttributeReader) -> Record:
    if (name := fields.pop("name", _ABSENT)) is _ABSENT:
        raise stream.error("an entity has no 'name'")
    fields.pop("type", None)
    if fields.get("entityType") == "":
        del fields["entityType"]
    if fields.get(_NO_OBSERVATIONS) is True:
        del fields[_NO_OBSERVATIONS]
        if fields.get("observations") == []:
            del fields["observations"]
    return attributes.entity(name, fields)


def read_relation(fields: Fields, stream: ErrorSource, attributes: AttributeReader) -> Record:
    source, target = fields.pop("from", _ABSENT), fields.pop("to", _ABSENT)
    if source is _ABSENT or target is _ABSENT:
        raise stream.error(f"a relation has no {'from' if source is _ABSENT else 'to'!r}")
    fields.pop("type", None)
    if fields.get("relationType") == "":
        del fields["relationType"]
    return attributes.relationship(source, target, fields, directed=True)


def _write(content: Content, output: Output) -> None:
    with create_text(output, "memory.jsonl") as text:
        for line in _lines(content, AttributeWriter(CONVENTION, {}, output.report_loss)):
            text.write(to_strict_json(line) + "\n")


def _lines(content: Content, attributes: AttributeWriter) -> Iterator[Fields]:
    yield from (entity_line(record, attributes) for record in _in_order(content, ENTITIES))
    yield from (relation_line(record, attributes) for record in _in_order(content, RELATIONSHIPS))
    yield from unknown_lines(content)


def entity_line(record: Record, attributes: AttributeWriter) -> Fields:
    line = {"type": "entity", "name": server_name(id_of(record.key)), "entityType": ""}
    fields = attributes.entity(record.value)
    if "observations" not in fields:
        fields |= {"observations": [], _NO_OBSERVATIONS: True}
    return line | fields


def relation_line(record: Record, attributes: AttributeWriter) -> Fields:
    ends = {"from": server_name(record.value["source"]), "to": server_name(record.value["target"])}
    return {"type": "relation", **ends, "relationType": "", **attributes.relationship(record.value)}


def _in_order(content: Content, collection: str) -> Iterable[Record]:
    records = content.records(collection)
    return sorted(records, key=position_of) if NEXT_POSITION in content.layout else records


def position_of(record: Record) -> int:
    """Return the number that `stillframe mcp` gave a record on creation, or -1 if it has none."""
    return record.local_id if type(record.local_id) is int else -1


def server_name(id: Any) -> str:
    """Return an id as text, since the server takes only text as a name."""
    return id if type(id) is str else to_strict_json(id)


FORMAT = FileFormat(
    name="mcp-memory",
    recognises=_recognises,
    read=_read,
    write=_write,
    line_rules=_line_rules,
    merge_rules=MergeRules(unrepeated=("observations",)),
    overlapped_by="json-graph",
    splice=on_use(f"{__name__}_splicer", "splice"),
)
