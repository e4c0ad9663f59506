"""Where Stillframe's own JSON Lines has its records."""

from typing import Any

from stillframe._merge.groups import place_of
from stillframe._records.keys import key_of
from stillframe._records.record import Fields, Record
from stillframe._sources.files.in_place.json_files import (
    JsonList,
    JsonRecordFile,
)
from stillframe._sources.files.in_place.json_splicer import splice_json
from stillframe._sources.files.in_place.planning import Rewrite
from stillframe._sources.files.in_place.record_lists import Spellings
from stillframe._sources.files.in_place.respelling import ends_like
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import SpliceRequest, TextEdit
from stillframe._sources.files.stillframe_lines import line_record
from stillframe._values.tagged import from_tagged, to_tagged


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    return splice_json(request, _StillframeLinesFile)


class _StillframeLinesFile(JsonRecordFile):
    def __init__(self, source: InputFile, request: SpliceRequest) -> None:
        super().__init__(source, request)
        self.list_lines()

    def read(self, home: JsonList, fields: Fields) -> Record:
        return line_record(fields, may_hold_tags=True)

    def write(self, home: JsonList, record: Record, model: Fields) -> Fields:
        """Return a line without the number of a repeat, so that it keeps the one it has."""
        collection, key = place_of(record)
        value = record.value
        if value.get("directed") is False and {"source", "target"} <= value.keys():
            given = from_tagged(model.get("value", {}))
            source, target = ends_like(
                value, given.get("source"), given.get("target"), self.request.former_ids
            )
            value = value | {"source": source, "target": target}

        line = {"collection": collection, "key": key, "value": to_tagged(value)}
        if model and "key" not in model:
            del line["key"]
        return line

    def pack(self, home: JsonList, fields: Fields, rewrite: Rewrite[JsonList]) -> Any:
        is_new = not (rewrite.present or rewrite.earlier)
        return fields | {"key": rewrite.new.key} if is_new else fields

    def spellings(self, home: JsonList, id: Any) -> Spellings:
        """Return an id's likely texts without their quotes, since it may stand inside a key."""
        if type(id) is str and key_of(id) != id:
            return ()
        return [text.strip(b'"') for text in super().spellings(home, id) if id != ""]
