"""What the splicers of node-link and Cytoscape files share: flags, attributes and links' keys."""

import copy
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Self

from stillframe._diff.walk import ABSENT
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Fields, Record, RecordChange
from stillframe._sources.files.attributes import GRAPH_ATTRIBUTES, record_properties
from stillframe._sources.files.in_place.fresh_ids import free_number
from stillframe._sources.files.in_place.json_files import JsonList, JsonPlans, JsonRecordFile
from stillframe._sources.files.in_place.planning import Rewrite, flips_direction
from stillframe._sources.files.in_place.record_lists import ids_of
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.networkx_json import FLAGS, pair_of
from stillframe._sources.files.splicing import SpliceRequest
from stillframe._sources.files.syntax.json_spans import JsonSpan


class FlaggedJsonFile(JsonRecordFile):
    """A file that may have the flags `directed` and `multigraph`."""

    # The member of the root that holds the graph's own attributes.
    graph_member: str

    def __init__(self, source: InputFile, request: SpliceRequest) -> None:
        super().__init__(source, request)
        self.flags: dict[str, bool] = {}
        self._flag_edits: Fields = {}
        self._used_keys: dict[str, set[Any]] = defaultdict(set)

    @abstractmethod
    def key_of_link(self, record: Record) -> Any:
        """Return the number that tells a link of a multigraph from parallel ones, if it has one."""

    @property
    def is_multigraph(self) -> bool:
        return self.flags.get("multigraph", False)

    def read_flags(self) -> None:
        for name in FLAGS:
            if self.root and (flag := self.root.get(name)):
                self.flags[name] = bool(flag.value)

    def direction_of(self, record: Record) -> Fields:
        """Return the field that a link needs if its direction is not the file's usual one."""
        directed = record.value.get("directed", True)
        return {} if directed == self.flags.get("directed", True) else {"directed": directed}

    def prepare(self, plans: JsonPlans, earlier: Callable[[], Any]) -> Self:
        if self.is_multigraph:
            self._note_used_keys(plans)

        directed = self.flags.get("directed", True)
        if not (self.root and flips_direction(self.lists, plans, directed=directed)):
            return self

        then = earlier()
        is_stated = then is None or "directed" in then.flags or directed
        wanted = copy.copy(self)
        wanted.flags = self.flags | {"directed": not directed}
        wanted._flag_edits = {"directed": not directed if is_stated else ABSENT}
        return wanted

    def root_members(self, changes: Sequence[RecordChange], earlier: JsonSpan | None) -> Fields:
        members, others = dict(self._flag_edits), []
        for change in changes:
            if all(record is None or record.key == GRAPH_ATTRIBUTES for record in change):
                members[self.graph_member] = self._graph_value(
                    record_properties(change.new), earlier
                )
            else:
                others.append(change)
        return members | super().root_members(others, earlier)

    def give_key(self, fields: Fields, rewrite: Rewrite[JsonList], key: Any) -> None:
        """Give a new link of a multigraph its own key, or another if a parallel link has that."""
        has_counter = type(fields.get("key")) is int
        if self.is_multigraph and (has_counter or not (rewrite.earlier or "key" in fields)):
            used = self._used_keys[pair_of(rewrite.new.value)]
            if type(key) is not int:
                key = fields.get("key", 0)
            if key in used:
                key = free_number(used - {None}, int)
            used.add(key)
            fields["key"] = key

    def _graph_value(self, properties: Fields, earlier: JsonSpan | None) -> Any:
        then = earlier and earlier.get(self.graph_member)
        if earlier and not then and not properties:
            return ABSENT

        # networkx may write the attributes as a list of pairs.
        model = (self.root and self.root.get(self.graph_member)) or then
        is_list = model and model.is_array and (self.graph_member == "data" or not properties)
        return [list(pair) for pair in properties.items()] if is_list else properties

    def _note_used_keys(self, plans: JsonPlans) -> None:
        for home, plan in plans.items():
            new = [rewrite.new for rewrite in plan.insertions()]
            ends = [ids_of(record) for record in new if record.collection == RELATIONSHIPS]
            for index in home.mentioning(ends):
                record = home.record(index)
                if record and record.collection == RELATIONSHIPS and index not in plan.removed:
                    self._used_keys[pair_of(record.value)].add(self.key_of_link(record))
