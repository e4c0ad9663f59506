"""The rows of a database that refer to an erased or edited row by a foreign key.

Such a row is erased too if it holds a vector, since the vector may be made from the row that it
refers to. Any other stays: an employee is not a part of their manager.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from stillframe._merge.foreign_keys import ForeignKeyIndex, refers_to
from stillframe._merge.groups import Place, members_of, place_of
from stillframe._merge.rules import MergeRules
from stillframe._operations.erase.histories import History
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange


@dataclass
class ReferringRows:
    """`left` collects the rows that stay, although they refer to a row that is erased."""

    history: History
    left: set[Place] = field(default_factory=set)
    _places: ForeignKeyIndex[Place] | None = None

    def changes(
        self, state: StateReader, rules: MergeRules, changes: Sequence[RecordChange]
    ) -> list[RecordChange]:
        """Return the changes, with the removal of the vectors that belong to the changed rows."""
        if not (rules.table_collection and changes):
            return list(changes)

        keys = _foreign_keys(state, rules)
        parents = {it["parent"] for own in keys.values() for it in own}
        result = {old[:2]: RecordChange(old, new) for old, new in changes if old}
        for old, new in changes:
            if old is None or old.collection != ENTITIES or old.value.get("type") not in parents:
                continue
            for row in self._referring_to(old.value, state, keys):
                if any(rules.is_derived(("properties", it)) for it in row.value["properties"]):
                    result[row[:2]] = RecordChange(row, None)
                elif new is None and row[:2] not in result:
                    self.left.add(place_of(row))
        return list(result.values())

    def _referring_to(
        self, parent: Fields, state: StateReader, keys: dict[str, list[Fields]]
    ) -> Iterator[Record]:
        for place in dict.fromkeys(self._index().referring_to(parent)):
            for row in (it.record for it in members_of(state, *place)):
                if refers_to(row.value, keys.get(row.value.get("type", ""), ()), parent):
                    yield row

    def _index(self) -> ForeignKeyIndex[Place]:
        """Return the places of the rows, by all that they have referred to in any version."""
        if self._places is None:
            history, self._places = self.history, ForeignKeyIndex()
            keys: defaultdict[str, list[Fields]] = defaultdict(list)
            for state in history.states.values():
                for table, own in _foreign_keys(state, history.rules_of(state)).items():
                    keys[table] += (it for it in own if it not in keys[table])
            for _, row in history.records():
                if row.collection == ENTITIES:
                    own = keys.get(row.value.get("type", ""), [])
                    self._places.add(row.value, own, place_of(row))
        return self._places


def _foreign_keys(state: StateReader, rules: MergeRules) -> dict[str, list[Fields]]:
    tables = state.items(rules.table_collection) if rules.table_collection else ()
    return {it["type"]: it["foreign_keys"] for _, it in tables if it.get("foreign_keys")}
