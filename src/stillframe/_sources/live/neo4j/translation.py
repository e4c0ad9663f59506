"""Adapting records from anywhere to what a capture of a database that held them would give.

That makes them comparable with a capture, so that only the difference is written. It is needed for
a graph from a file, and for a capture of Neo4j that was keyed by another rule.
"""

import json
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from itertools import chain, count

from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ENTITIES, Fields, Record, labels_of
from stillframe._records.spill import SpillMap
from stillframe._sources.files.interface import Content
from stillframe._sources.live.interface import Translation
from stillframe._sources.live.neo4j import schema
from stillframe._sources.live.neo4j.elements import ElementRow
from stillframe._sources.live.neo4j.graph_records import GraphRecords
from stillframe._sources.live.neo4j.key_rule import KeyRule, is_derived, properties_of
from stillframe._sources.live.neo4j.value_checks import ValueChecker, name_problem
from stillframe._values.encoding import encode
from stillframe._values.paths import format_path
from stillframe._values.tagged import to_tagged

_DEFAULT_TYPE = "RELATED_TO"


class ContentTranslator:
    """Translates one state, and reports in `notes` what it lost, refused or chose."""

    def __init__(self, content: Content, checker: ValueChecker, notes: Translation) -> None:
        self._content = content
        self._checker = checker
        self._notes = notes
        self._losses: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._constraints: list[schema.Uniqueness] = []
        self._owners = SpillMap()

    def records(
        self, key_rule: KeyRule, present_schema: Sequence[Record], *, is_capture: bool
    ) -> Iterator[Record]:
        """Yield the translated records.

        Content from another format that has no schema leaves the database's schema as it is.
        """
        wanted_schema = [*chain.from_iterable(map(self._content.records, schema.COLLECTIONS))]
        keeps_schema = not wanted_schema and not is_capture
        self._constraints = schema.uniqueness_in(present_schema) if keeps_schema else []
        yield from present_schema if keeps_schema else wanted_schema

        for collection, number in self._content.counts.items():
            if collection not in (ENTITIES, RELATIONSHIPS, *schema.COLLECTIONS):
                self._notes.losses.append(f"{collection} ({number}): Neo4j has no place for them")

        graph = GraphRecords(key_rule)
        with closing(SpillMap()) as numbers, closing(graph.nodes_by_key), closing(self._owners):
            id_field = None if is_capture else self._id_field()
            yield from graph.records(self._nodes(numbers, id_field), self._relationships(numbers))

        for loss, number in self._losses.items():
            others = f" and {number - 1} more" if number > 1 else ""
            self._notes.losses.append(f"{self._examples[loss]}{others}: {loss}")

    def _id_field(self) -> str | None:
        """Return the property in which to keep entities' ids, or None if none is needed."""
        is_needed = False
        taken = set()
        for record in self._content.records(ENTITIES):
            id, properties = id_of(record.key), properties_of(record.value)
            is_needed = is_needed or not is_derived(id, labels_of(record.value), properties)
            if "id" in properties and encode(properties["id"]) != encode(id):
                taken.add("id")
            taken.update(name for name in properties if name.endswith("_id"))

        if not is_needed:
            return None
        field = _free_name("id", taken)
        self._notes.remarks.append(f"Each entity's id is kept in the property {field!r}.")
        return field

    def _nodes(self, numbers: SpillMap, id_field: str | None) -> Iterator[ElementRow]:
        for number, record in enumerate(self._content.records(ENTITIES)):
            numbers[record.key] = number
            value = record.value
            properties = dict(properties_of(value))
            if "name" in value and "name" in value["properties"]:
                properties[_free_name("name", properties)] = value["properties"]["name"]
            if id_field:
                properties[id_field] = id_of(record.key)

            labels = [label for label in labels_of(value) if self._allows_name(record, label)]
            properties = self._storable_part(record, properties)
            self._check_unique(record, "NODE", labels, properties)
            yield [number, properties, labels]

    def _relationships(self, numbers: SpillMap) -> Iterator[ElementRow]:
        for number, record in enumerate(self._content.records(RELATIONSHIPS)):
            value = record.value
            start, end = numbers.get(key_of(value["source"])), numbers.get(key_of(value["target"]))
            if start is None or end is None:
                self._lose(record, "Neo4j cannot hold a relationship without its nodes")
                continue

            kind = value.get("type")
            if kind is None:
                self._remark(f"Relationships that have no type get the type {_DEFAULT_TYPE}.")
            if kind is None or not self._allows_name(record, kind):
                kind = _DEFAULT_TYPE
            if "directed" in value:
                self._lose(record, "Neo4j gives every relationship a direction")

            properties = dict(value["properties"])
            discriminator = value.get("discriminator")
            if discriminator is not None and not is_derived(discriminator, [], properties):
                properties[_free_name("id", properties)] = discriminator
            properties = self._storable_part(record, properties)
            self._check_unique(record, "RELATIONSHIP", [kind], properties)
            yield [number, properties, kind, start, end]

    def _check_unique(self, record: Record, on: str, labels: list[str], properties: Fields) -> None:
        """Note a refusal if an earlier record has the same values under a constraint."""
        for number, each in enumerate(self._constraints):
            values = [properties.get(name) for name in each.fields]
            if each.on != on or each.label not in labels or None in values:
                continue

            claim = key_of([number, *values])
            owner = self._owners.get(claim)
            if owner is not None and not self._notes.refusals:
                self._notes.refusals.append(
                    f"{record.collection} {owner} and {record.key}: a constraint on {each.label}"
                    f" forbids the same {', '.join(each.fields)}"
                )
            self._owners[claim] = record.key

    def _storable_part(self, record: Record, properties: Fields) -> Fields:
        """Return the properties without nulls, and with other unstorable values as JSON text."""
        kept = {}
        for name, item in properties.items():
            if not self._allows_name(record, name):
                continue
            if problem := self._checker.problem(item):
                self._lose(record, f"{format_path(['properties', name])}: {problem}")
                item = None if item is None else json.dumps(to_tagged(item), ensure_ascii=False)
            if item is not None:
                kept[name] = item
        return kept

    def _allows_name(self, record: Record, name: str) -> bool:
        if problem := name_problem(name):
            self._lose(record, problem)
        return problem is None

    def _lose(self, record: Record, loss: str) -> None:
        self._losses[loss] += 1
        self._examples.setdefault(loss, f"{record.collection} {record.key}")

    def _remark(self, remark: str) -> None:
        if remark not in self._notes.remarks:
            self._notes.remarks.append(remark)


def _free_name(name: str, taken: Container[str]) -> str:
    """Return the name, with as many underscores before it as it takes to be unused."""
    return next(free for length in count() if (free := "_" * length + name) not in taken)
