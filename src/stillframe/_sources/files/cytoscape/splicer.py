"""Where Cytoscape's JSON has its records."""

from collections.abc import Callable
from typing import Any, Self

from stillframe._records.keys import RELATIONSHIPS, id_of
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._sources.files.attributes import DISCRIMINATOR, attributes_like
from stillframe._sources.files.cytoscape.reader import (
    GROUPS,
    CytoscapeRecordMaker,
    convention,
    spelled_id,
)
from stillframe._sources.files.cytoscape.writer import element_of
from stillframe._sources.files.in_place.fresh_ids import FreshIds
from stillframe._sources.files.in_place.json_files import (
    JsonList,
    JsonPlans,
)
from stillframe._sources.files.in_place.json_splicer import splice_json
from stillframe._sources.files.in_place.planning import Rewrite
from stillframe._sources.files.in_place.record_lists import Spellings
from stillframe._sources.files.in_place.respelling import ends_like
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.networkx_json_splicer import FlaggedJsonFile
from stillframe._sources.files.splicing import SpliceRequest, TextEdit

_COLLECTIONS = dict(zip(GROUPS, (ENTITIES, RELATIONSHIPS), strict=True))
_GROUP_OF = {collection: group for group, collection in _COLLECTIONS.items()}


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    return splice_json(request, _CytoscapeFile)


class _CytoscapeFile(FlaggedJsonFile):
    graph_member = "data"

    def __init__(self, source: InputFile, request: SpliceRequest) -> None:
        super().__init__(source, request)
        if self.first_value.is_array:
            self.list_lines()
        else:
            self.root = self.first_value
            self.root.list_members(depth=2)
            elements = self.root.get("elements")
            if elements and elements.is_array:
                self.lists = [JsonList(self, elements)]
            else:
                self.list_members(elements or self.root, _COLLECTIONS)

        self.read_flags()
        self._is_networkx = "multigraph" in self.flags
        self._convention = convention(self.flags)
        self._maker = CytoscapeRecordMaker(self.flags, {})
        self._fresh_ids = FreshIds(self.text.data, rb'"id"\s*:\s*"?%b\b')

    def read(self, home: JsonList, fields: Fields) -> Record:
        return self._maker.record(_GROUP_OF.get(home.collection or ""), fields, self.source)

    def write(self, home: JsonList, record: Record, model: Fields) -> Fields:
        given = model.get("data", {})
        fields = attributes_like(self._convention, self.request.layout, record, given)
        if record.collection == ENTITIES:
            id = id_of(record.key)
            data = {"id": spelled_id(id), "value": id} if self._is_networkx else {"id": id}
        else:
            source, target = (self._maker.id_for(given.get(name)) for name in ("source", "target"))
            source, target = ends_like(record.value, source, target, self.request.former_ids)
            data = {"source": source, "target": target} | self.direction_of(record)
            is_key = type(fields.get(DISCRIMINATOR)) is str and DISCRIMINATOR not in given
            if self.is_multigraph and is_key:
                data["key"] = fields.pop(DISCRIMINATOR)

        group = {} if home.collection else {"group": _GROUP_OF[record.collection]}
        return group | element_of(data, fields)

    def pack(self, home: JsonList, fields: Fields, rewrite: Rewrite[JsonList]) -> Any:
        if not rewrite.present and rewrite.new.collection == RELATIONSHIPS:
            data, local = dict(fields["data"]), rewrite.new.local_id or {}
            if "id" in local:
                data = data | {"id": local["id"]} if "id" in data else {"id": local["id"], **data}
            elif "id" in data:
                data["id"] = self._fresh_ids.like(str(data["id"]))
            self.give_key(data, rewrite, local.get("key"))
            return fields | {"data": data}
        return fields

    def prepare(self, plans: JsonPlans, earlier: Callable[[], Any]) -> Self:
        for plan in plans.values():
            for rewrite in plan.rewrites():
                self._fresh_ids.reserve((rewrite.new.local_id or {}).get("id", rewrite.new.key))

        wanted = super().prepare(plans, earlier)
        wanted._maker = CytoscapeRecordMaker(wanted.flags, {})
        return wanted

    def spellings(self, home: JsonList, id: Any) -> Spellings:
        """Return an id's likely texts. A number may be written with or without quotes."""
        is_number = type(id) is int or (type(id) is str and id.isdecimal())
        return [str(id).encode()] if is_number else super().spellings(home, id)

    def key_of_link(self, record: Record) -> Any:
        return (record.local_id or {}).get("key")
