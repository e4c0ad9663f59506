"""The ids of edges that come into a GraphML document."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property

from stillframe._merge.groups import ends_of
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import ENTITIES, Fields
from stillframe._sources.files.graphml.document import ID, ElementList, GraphmlDocument
from stillframe._sources.files.in_place.fresh_ids import FreshIds, free_number
from stillframe._sources.files.in_place.planning import ListPlan, Rewrite
from stillframe._sources.files.in_place.record_lists import ids_of

_EDGE_ID = rb"""edge\s(?:[^<>]*?\s)?id\s*=\s*["']%b["']"""


class EdgeIds:
    """An edge keeps the id that its record has. If that was given to another, it gets a new one.

    networkx numbers the edges of each pair of nodes from 0. Such an id is taken only if a parallel
    edge has it.
    """

    def __init__(
        self, document: GraphmlDocument, plans: Mapping[ElementList, ListPlan[ElementList]]
    ) -> None:
        self._plans = plans
        self._counts: dict[GraphmlDocument, Counter[bytes]] = {}
        self._new = [it for plan in plans.values() for it in plan.insertions()]
        self._fresh = FreshIds(document.text.data, _EDGE_ID)
        for rewrite in self._new:
            self._fresh.reserve(rewrite.new.local_id)

    def with_id(self, fields: Fields, rewrite: Rewrite[ElementList]) -> Fields:
        id, earlier = rewrite.new.local_id, rewrite.earlier
        if rewrite.new.collection == ENTITIES:
            return fields
        if type(id) is str:
            return {ID: id, **fields} | {ID: id}
        if earlier is None or ID not in fields:
            return fields
        if rewrite.new.collection != RELATIONSHIPS or not self._is_repeated(
            fields[ID], earlier.home.document
        ):
            return fields | {ID: self._fresh.like(fields[ID])}

        used = self._parallel_ids[ends_of(rewrite.new.value)]
        id = free_number(used, str) if fields[ID] in used else fields[ID]
        used.add(id)
        return fields | {ID: id}

    def _is_repeated(self, id: str, document: GraphmlDocument) -> bool:
        if document not in self._counts:
            ids = re.finditer(_EDGE_ID % rb"(\d{1,3})", document.text.data)
            self._counts[document] = Counter(found[1] for found in ids)
        return self._counts[document][id.encode()] > 1

    @cached_property
    def _parallel_ids(self) -> dict[tuple[str, ...], set[str | None]]:
        """The ids of the edges that will stand beside the new ones."""
        used: dict[tuple[str, ...], set[str | None]] = defaultdict(set)
        edges = [rewrite.new for rewrite in self._new if rewrite.new.collection == RELATIONSHIPS]
        for home, plan in self._plans.items():
            indexes = home.mentioning([ids_of(edge) for edge in edges])
            kept = [home.record(index) for index in indexes if index not in plan.removed]
            for record in (*edges, *kept):
                if record and record.collection == RELATIONSHIPS and record.local_id is not None:
                    used[ends_of(record.value)].add(record.local_id)
        return used
