"""Where a node-link document has its records."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._sources.files.attributes import DISCRIMINATOR, AttributeReader, attributes_like
from stillframe._sources.files.in_place.finding import Item
from stillframe._sources.files.in_place.json_files import (
    NOTES,
    JsonList,
    JsonPlans,
)
from stillframe._sources.files.in_place.json_splicer import splice_json
from stillframe._sources.files.in_place.planning import ListPlan, Rewrite
from stillframe._sources.files.in_place.record_lists import Spellings
from stillframe._sources.files.in_place.respelling import ends_like
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.networkx_json_splicer import FlaggedJsonFile
from stillframe._sources.files.node_link.reader import LINKS, convention, link_record
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest, TextEdit

_LACKS_ID, _IS_BARE_ID = "lacks id", "is bare id"


def splice(request: SpliceRequest) -> dict[str, list[TextEdit]]:
    return splice_json(request, _NodeLinkFile)


class _NodeLinkFile(FlaggedJsonFile):
    """An unpacked node always has an id, and an unpacked link has ids instead of positions."""

    graph_member = "graph"

    def __init__(self, source: InputFile, request: SpliceRequest) -> None:
        super().__init__(source, request)
        self.root = self.first_value
        self.root.list_members(depth=1)
        self.list_members(self.root, {"nodes": ENTITIES} | dict.fromkeys(LINKS, RELATIONSHIPS))
        self.read_flags()

        nodes = next((home for home in self.lists if home.collection == ENTITIES), None)
        if nodes is None:
            raise CannotSplice(f"{source.name} has no list of nodes")
        self._nodes = nodes
        self._node_plan: ListPlan[JsonList] = ListPlan()
        self._id_field = request.options.get("id", "id")
        self._keeps_keys = "keys" in request.options
        self._convention = convention(self._id_field, is_multigraph=self.is_multigraph)
        self._attributes = AttributeReader(self._convention, {})

    def read(self, home: JsonList, fields: Fields) -> Record:
        if home.collection == ENTITIES:
            return self._attributes.entity(fields.pop(self._id_field), fields)

        source, target = (self._id_in(fields.pop(name)) for name in _end_names(fields))
        return link_record(source, target, fields, self._attributes, self.flags, self._keeps_keys)

    def write(self, home: JsonList, record: Record, model: Fields) -> Fields:
        fields = attributes_like(self._convention, self.request.layout, record, model)
        if record.collection == ENTITIES:
            return {self._id_field: id_of(record.key), **fields}

        names = (
            _end_names(model) if model else self.request.layout.get("ends", ("source", "target"))
        )
        given = [model.get(name) for name in names]
        source, target = map(self._id_in, given)
        ends = ends_like(record.value, source, target, self.request.former_ids)
        # A link may hold copies of its nodes.
        copies = {key_of(self._id_in(end)): end for end in given if type(end) is dict}
        link = {name: copies.get(key_of(end), end) for name, end in zip(names, ends, strict=True)}

        is_key = type(fields.get(DISCRIMINATOR)) is str or self._keeps_keys
        if self.is_multigraph and is_key and DISCRIMINATOR in fields.keys() - model.keys():
            fields["key"] = fields.pop(DISCRIMINATOR)
        return link | fields | self.direction_of(record)

    def unpack(self, home: JsonList, index: int, value: Any) -> Fields:
        if home.collection == ENTITIES:
            if type(value) is not dict:
                return {self._id_field: value, NOTES: [_IS_BARE_ID]}
            if self._id_field not in value:
                return {self._id_field: self._node_ids[index], **value, NOTES: [_LACKS_ID]}
            return value

        fields = super().unpack(home, index, value)
        for name in _end_names(fields):
            if self._is_position(fields[name]):
                fields[name] = self._node_ids[fields[name]]
                fields.setdefault(NOTES, []).append(name)
        return fields

    def pack(self, home: JsonList, fields: Fields, rewrite: Rewrite[JsonList]) -> Any:
        notes = fields.pop(NOTES, [])
        if home.collection == ENTITIES:
            id = fields[self._id_field]
            if _IS_BARE_ID in notes and len(fields) == 1:
                return id

            is_new = not (rewrite.present or rewrite.earlier)
            may_lack_id = is_new and self.request.layout.get("lacks_ids")
            if _LACKS_ID in notes or (
                may_lack_id and (id == fields.get("name") or type(id) is int)
            ):
                del fields[self._id_field]
            return fields

        if not rewrite.present:
            notes = _end_names(fields) if self._links_by_position else []
            if not self._keeps_keys:
                self.give_key(fields, rewrite, rewrite.new.local_id)
        for name in notes:
            fields[name] = self._wanted_positions.get(
                key_of(self._id_in(fields[name])), fields[name]
            )
        return fields

    def prepare(self, plans: JsonPlans, earlier: Callable[[], Any]) -> Self:
        self._node_plan = plans.get(self._nodes, self._node_plan)
        return super().prepare(plans, earlier)

    def dependents(self, home: JsonList) -> Iterator[Rewrite[JsonList]]:
        moves_nodes = self._node_plan.removed or self._node_plan.inserted.keys() - {
            len(self._nodes)
        }
        if home.collection == RELATIONSHIPS and moves_nodes and self._links_by_position:
            first_moved = min({*self._node_plan.removed, *self._node_plan.inserted})
            for index in range(len(home)):
                link = home.item(index).value
                ends = (link[name] for name in _end_names(link))
                may_move = any(type(end) is int and end >= first_moved for end in ends)
                if may_move and (record := home.record(index)):
                    yield Rewrite(record, Item(home, index, record), None)

    def spellings(self, home: JsonList, id: Any) -> Spellings:
        if home.collection == RELATIONSHIPS and self._links_by_position:
            id = self._positions.get(key_of(id), id)
        elif home.collection == ENTITIES and type(id) is int and not self._has_integer_ids:
            return ()
        return super().spellings(home, id)

    def key_of_link(self, record: Record) -> Any:
        return record.local_id

    def _id_in(self, end: Any) -> Any:
        return end[self._id_field] if type(end) is dict and self._id_field in end else end

    def _is_position(self, end: Any) -> bool:
        endpoints = self.request.options.get("endpoints")
        if type(end) is not int or endpoints == "id" or not 0 <= end < len(self._nodes):
            return False
        return endpoints == "position" or not self._has_integer_ids

    @cached_property
    def _has_integer_ids(self) -> bool:
        nodes = (self._nodes.item(index).value for index in range(len(self._nodes)))
        ids = (node.get(self._id_field) if type(node) is dict else node for node in nodes)
        return any(type(id) is int for id in ids)

    @cached_property
    def _links_by_position(self) -> bool:
        for home in self.lists:
            if home.collection == RELATIONSHIPS and len(home):
                return NOTES in home.fields(0) or bool(self._is_present_by_position)
        return self.request.options.get("endpoints") == "position" or self._lacks_ids

    @property
    def _is_present_by_position(self) -> bool:
        return self.source in self.request.files and bool(self.request.layout.get("by_position"))

    @property
    def _lacks_ids(self) -> bool:
        return bool(self.request.layout.get("lacks_ids"))

    @cached_property
    def _node_ids(self) -> list[Any]:
        """The id of each node. For one that has none, this is what the reader makes up."""
        ids, counts = [], dict[str, int]()
        for index in range(len(self._nodes)):
            node = self._nodes.item(index).value
            if type(node) is not dict or self._id_field in node:
                ids.append(self._id_in(node))
            elif type(name := node.get("name")) is str:
                counts[name] = counts.get(name, 0) + 1
                ids.append(name if counts[name] == 1 else [name, counts[name]])
            else:
                ids.append(index)
        return ids

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {key_of(id): position for position, id in enumerate(self._node_ids)}

    @cached_property
    def _wanted_positions(self) -> dict[str, int]:
        keys, plan = [], self._node_plan
        for index in range(len(self._nodes) + 1):
            keys += [key_of(id_of(rewrite.new.key)) for rewrite in plan.inserted.get(index, ())]
            if index in plan.changed:
                keys.append(key_of(id_of(plan.changed[index].new.key)))
            elif index < len(self._nodes) and index not in plan.removed:
                keys.append(key_of(self._node_ids[index]))
        return {key: position for position, key in enumerate(keys)}


def _end_names(link: Fields) -> Sequence[str]:
    is_from_to = "from" in link and "to" in link and not ("source" in link and "target" in link)
    return ("from", "to") if is_from_to else ("source", "target")
