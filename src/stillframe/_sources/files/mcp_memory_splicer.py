"""Where the MCP memory server's file has its records."""

from typing import Any

from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._sources.files import mcp_memory
from stillframe._sources.files.attributes import AttributeReader, AttributeWriter, record_properties
from stillframe._sources.files.in_place.json_files import (
    NOTES,
    JsonList,
    JsonRecordFile,
)
from stillframe._sources.files.in_place.json_splicer import splice_json
from stillframe._sources.files.in_place.planning import Rewrite
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.json_stream import first_fields
from stillframe._sources.files.splicing import SpliceRequest, TextEdit
from stillframe._sources.files.unknown_records import unknown_record

_WHOLE_GRAPH = {"entities": ENTITIES, "relations": RELATIONSHIPS}
_COLLECTIONS = {"entity": ENTITIES, "relation": RELATIONSHIPS}


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    return splice_json(request, _MemoryLines)


class _MemoryLines(JsonRecordFile):
    def __init__(self, source: InputFile, request: SpliceRequest) -> None:
        super().__init__(source, request)
        names = first_fields(source).keys()
        if self.first_value.is_object and names and names <= _WHOLE_GRAPH.keys():
            self.root = self.first_value
            self.root.list_members(depth=1)
            self.list_members(self.root, _WHOLE_GRAPH)
        else:
            self.list_lines()

        self._reader = AttributeReader(mcp_memory.CONVENTION, {})
        self._writer = AttributeWriter(mcp_memory.CONVENTION, {}, lambda loss: None)

    def read(self, home: JsonList, fields: Fields) -> Record:
        collection = home.collection or _COLLECTIONS.get(str(fields.get("type")))
        if collection == ENTITIES:
            return mcp_memory.read_entity(fields, self.source, self._reader)
        if collection == RELATIONSHIPS:
            return mcp_memory.read_relation(fields, self.source, self._reader)
        return unknown_record(fields, Reading())

    def write(self, home: JsonList, record: Record, model: Fields) -> Fields:
        if record.collection == ENTITIES:
            return mcp_memory.entity_line(record, self._writer)
        if record.collection == RELATIONSHIPS:
            return mcp_memory.relation_line(record, self._writer)
        return dict(record_properties(record))

    def unpack(self, home: JsonList, index: int, value: Any) -> Fields:
        fields = super().unpack(home, index, value)
        if home.collection and "type" not in fields:
            kind = "entity" if home.collection == ENTITIES else "relation"
            return {"type": kind, **fields, NOTES: ["type"]}
        return fields

    def pack(self, home: JsonList, fields: Fields, rewrite: Rewrite[JsonList]) -> Any:
        if fields.pop(NOTES, None) and home.collection:
            del fields["type"]
        return fields
