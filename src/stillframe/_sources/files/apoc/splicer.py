"""Where an APOC export has its records, and how the copies of a node follow its changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

from stillframe._merge.groups import place_of
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ENTITIES, Fields, Record, entity_record
from stillframe._sources.files.apoc.reader import ENDPOINTS, ApocRecordMaker, is_one_object
from stillframe._sources.files.apoc.writer import node_line, relationship_line
from stillframe._sources.files.attributes import record_properties
from stillframe._sources.files.in_place.finding import Item, ItemFinder
from stillframe._sources.files.in_place.fresh_ids import FreshIds
from stillframe._sources.files.in_place.json_files import (
    NOTES,
    JsonList,
    JsonPlans,
    JsonRecordFile,
)
from stillframe._sources.files.in_place.json_splicer import splice_json
from stillframe._sources.files.in_place.planning import Rewrite
from stillframe._sources.files.in_place.record_lists import MAX_SEARCHES, ids_of
from stillframe._sources.files.in_place.respelling import with_returning
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.splicing import SpliceRequest, TextEdit
from stillframe._values.encoding import encode

_SIDES = ("start", "end")


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    return splice_json(request, _ApocFile)


class _NodeCopy(NamedTuple):
    """What a relationship says of one of its nodes, besides the id."""

    labels: list[str]
    properties: Fields

    @classmethod
    def of(cls, fields: Fields) -> "_NodeCopy":
        return cls(sorted(fields.get("labels") or []), fields.get("properties") or {})

    @property
    def encoded(self) -> bytes:
        return encode(list(self))

    def agrees_with(self, node: "_NodeCopy | None") -> bool:
        if node is None or self.labels != node.labels:
            return False
        return not self.properties or self.encoded == node.encoded


class _ApocFile(JsonRecordFile):
    derived_collections = (ENDPOINTS,)

    def __init__(self, source: InputFile, request: SpliceRequest) -> None:
        super().__init__(source, request)
        if is_one_object(source):
            self.root = self.first_value
            self.root.list_members(depth=1)
            self.list_members(self.root, {"nodes": ENTITIES, "rels": RELATIONSHIPS})
        else:
            self.list_lines()

        self._maker = ApocRecordMaker(Reading(), None, None)
        self._fresh_ids = FreshIds(self.text.data, rb'"id"\s*:\s*"?%b\b')
        self._finder = ItemFinder(self.lists)
        # By the key of a node: what it becomes, and what its records in `endpoints` become.
        self._wanted_nodes: dict[str, _NodeCopy | None] = {}
        self._wanted_endpoints: dict[str, dict[bytes | None, _NodeCopy | None]] = defaultdict(dict)
        self._dependents: dict[JsonList, list[Item[JsonList]]] = {}
        self._earlier_finder = ItemFinder[JsonList]([])
        self._kept_copies: set[tuple[str, bytes]] = set()

    def read(self, home: JsonList, fields: Fields) -> Record:
        return self._maker.record(fields, self.source)

    def write(self, home: JsonList, record: Record, model: Fields) -> Fields:
        if record.collection == RELATIONSHIPS:
            ends = zip(_SIDES, ids_of(record), strict=True)
            return relationship_line(record.value, {side: {"id": id} for side, id in ends})
        if record.collection != ENTITIES:
            return dict(record_properties(record))

        node = node_line(record)
        labels = model.get("labels") or []
        # Labels that were in the usual order stay so, with any that the model lacks.
        order = {} if labels == sorted(labels) else {it: rank for rank, it in enumerate(labels)}
        return node | {"labels": sorted(node["labels"], key=lambda it: order.get(it, len(order)))}

    def unpack(self, home: JsonList, index: int, value: Any) -> Fields:
        fields = super().unpack(home, index, value)
        implied = {}
        if home.collection:
            implied["type"] = "node" if home.collection == ENTITIES else "relationship"
        if home.span and home.span.is_object:
            implied["id"] = home.span.members[index].name
        if lacking := [name for name in implied if name not in fields]:
            return implied | fields | {NOTES: lacking}
        return fields

    def pack(self, home: JsonList, fields: Fields, rewrite: Rewrite[JsonList]) -> Any:
        is_new = rewrite.present is None
        if fields.get("type") == "relationship":
            now, then = (
                it.home.fields(it.index) if it else {} for it in (rewrite.present, rewrite.earlier)
            )
            for side in _SIDES:
                is_same_node = side in now and now[side]["id"] == fields[side]["id"]
                end = (self._updated_end if is_same_node else self._new_end)(fields[side])
                if side not in then and side in now:
                    end = self._in_earlier_order(end, now[side])
                # The earlier copy has the labels in their own order.
                is_back = side in then and encode(_meaning(then[side])) == encode(_meaning(end))
                fields[side] = then[side] if is_back and end != now.get(side) else end
            if is_new:
                fields = self._with_id(fields, rewrite)

        for name in fields.pop(NOTES, ()):
            if not (is_new and (name == "id" or not home.collection)):
                del fields[name]
        return fields

    def prepare(self, plans: JsonPlans, earlier: Callable[[], Any]) -> Self:
        ends = set()
        for change in self.request.changes:
            old, new = change
            collection, key = place_of(change.record)
            if collection == ENTITIES:
                self._wanted_nodes[key] = new and _NodeCopy.of(node_line(new))
            elif collection == ENDPOINTS:
                wanted = new and _NodeCopy.of(new.value)
                self._wanted_endpoints[key][old and _NodeCopy.of(old.value).encoded] = wanted
            elif new and collection == RELATIONSHIPS and not (old and old.key == new.key):
                self._fresh_ids.reserve(new.local_id)
                ends |= set(map(key_of, ids_of(new)))

        keys = {*self._wanted_nodes, *self._wanted_endpoints, *ends}
        if len(keys) > MAX_SEARCHES:
            self._finder.become_thorough()
        for home in self.lists:
            if home.collection != ENTITIES:
                removed = plans[home].removed if home in plans else {}
                indexes = home.mentioning([[id_of(key)] for key in keys])
                self._note_copies(home, (it for it in indexes if it not in removed), keys)
        if self._dependents and (then := earlier()):
            self._earlier_finder = ItemFinder(then.lists)
        return self

    def dependents(self, home: JsonList) -> Iterator[Rewrite[JsonList]]:
        for item in self._dependents.get(home, ()):
            namesakes = self._earlier_finder.namesakes(item.record)
            earlier = namesakes.like(item.record, value=False, local_id=True) or namesakes.items
            yield Rewrite(item.record, item, earlier[0] if earlier else None)

    def _note_copies(self, home: JsonList, indexes: Iterable[int], keys: set[str]) -> None:
        """Note the relationships whose copies of these nodes change, and what the copies become."""
        for index in indexes:
            record = home.record(index)
            if record is None or record.collection != RELATIONSHIPS:
                continue

            fields = home.fields(index)
            ends = [fields[side] for side in _SIDES if key_of(fields[side]["id"]) in keys]
            updated = [self._updated_end(end) for end in ends]
            self._kept_copies |= {(key_of(end["id"]), _NodeCopy.of(end).encoded) for end in updated}
            if encode(updated) != encode(ends):
                self._dependents.setdefault(home, []).append(Item(home, index, record))

    def _updated_end(self, end: Fields) -> Fields:
        """Return the end of a present relationship, after the changes to its node."""
        key, present = key_of(end["id"]), _NodeCopy.of(end)
        endpoints = self._wanted_endpoints.get(key, {})
        if present.encoded in endpoints:
            wanted = endpoints[present.encoded]
            return _copying(end, wanted, is_whole=True) if wanted else self._following_node(end)

        if key in self._wanted_nodes and present.agrees_with(self._present_node(key)):
            if added := endpoints.get(None):
                return _copying(end, added, is_whole=True)
            return self._following_node(end) if any(present) else end
        return end

    def _new_end(self, end: Fields) -> Fields:
        """Return the end of a new relationship. It may differ from its node only as others do."""
        key, given = key_of(end["id"]), _NodeCopy.of(end)
        wanted = [each for each in self._wanted_endpoints.get(key, {}).values() if each]
        if (key, given.encoded) in self._kept_copies or given in wanted:
            return end
        return _copying(end, wanted[0], is_whole=True) if wanted else self._following_node(end)

    def _following_node(self, end: Fields) -> Fields:
        key = key_of(end["id"])
        node = self._wanted_nodes[key] if key in self._wanted_nodes else self._present_node(key)
        if _NodeCopy.of(end).agrees_with(node):
            return end

        has_properties = end.get("properties") or self.request.layout.get("copies_properties")
        return _copying(end, node or _NodeCopy([], {}), is_whole=bool(has_properties))

    def _in_earlier_order(self, end: Fields, present: Fields) -> Fields:
        """Return an end in which each property that returns follows the one it did in the node."""
        wanted, names = _NodeCopy.of(end).properties, list(_NodeCopy.of(present).properties)
        if wanted.keys() <= set(names):
            return end

        nodes = self._earlier_finder.namesakes(entity_record(end["id"])).items
        then = _NodeCopy.of(nodes[0].home.fields(nodes[0].index)).properties if nodes else {}
        is_sorted_since = names == sorted(names) != [it for it in then if it in names]
        names = with_returning(names, sorted(wanted) if is_sorted_since else then, wanted)
        return end | {"properties": {it: wanted[it] for it in names if it in wanted} | wanted}

    def _present_node(self, key: str) -> _NodeCopy | None:
        items = self._finder.namesakes(entity_record(id_of(key))).items
        return _NodeCopy.of(node_line(items[0].record)) if items else None

    def _with_id(self, fields: Fields, rewrite: Rewrite[JsonList]) -> Fields:
        id = rewrite.new.local_id
        if id is None and ("id" in fields or not rewrite.earlier):
            id = self._fresh_ids.like(str(fields.get("id", "")))
            id = int(id) if type(fields.get("id")) is int else id
        if id is None:
            return fields
        return fields | {"id": id} if "id" in fields else {"id": id, **fields}


def _meaning(end: Fields) -> Fields:
    return end | _NodeCopy.of(end)._asdict()


def _copying(end: Fields, node: _NodeCopy, *, is_whole: bool) -> Fields:
    """Return an end with a node's labels and, if `is_whole`, its properties."""
    end, present = dict(end), _NodeCopy.of(end)
    if present.labels != node.labels:
        end["labels"] = node.labels
    if is_whole and node.properties:
        end["properties"] = node.properties
    elif present.properties:
        del end["properties"]
    return end
