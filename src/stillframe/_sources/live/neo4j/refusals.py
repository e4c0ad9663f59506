"""Finding the changes that Neo4j cannot hold, before anything is written."""

from collections.abc import Iterable, Iterator
from contextlib import closing

from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ENTITIES, Fields, Record, RecordChange, labels_of
from stillframe._records.spill import SpillList
from stillframe._sources.live.neo4j import schema, schema_checks
from stillframe._sources.live.neo4j.key_rule import properties_of
from stillframe._sources.live.neo4j.nodes_by_key import NodesByKey
from stillframe._sources.live.neo4j.value_checks import ValueChecker, name_problem
from stillframe._values.paths import format_path


def find_refusals(
    changes: Iterable[RecordChange],
    present: NodesByKey,
    checker: ValueChecker,
) -> Iterator[str]:
    """Describe each change that cannot be written. `present` has the nodes that exist now."""
    with (
        closing(NodesByKey()) as added,
        closing(NodesByKey()) as removed,
        closing(SpillList(sort=False)) as ends,
    ):
        for change in changes:
            (old, new), record = change, change.record
            if record.collection in schema.COLLECTIONS:
                for problem in schema_checks.problems(old, new, checker.server):
                    yield f"{record.collection} {record.key}: {problem}"
                continue
            if new is None:
                if old and old.collection == ENTITIES:
                    removed.put(old.key, 0, b"")
                continue

            for problem in _problems(new, checker):
                yield f"{new.collection} {new.key}: {problem}"

            if old is None and new.collection == ENTITIES:
                added.put(new.key, 0, b"")
            elif old is None and new.collection == RELATIONSHIPS:
                row = (new.key, key_of(new.value["source"]), key_of(new.value["target"]))
                ends.add(row, 2 * len(new.key))

        for key, *nodes in ends:
            for node in nodes:
                if not added.get(node) and (removed.get(node) or not present.get(node)):
                    yield f"{RELATIONSHIPS} {key}: there is no node {node}"


def _problems(record: Record, checker: ValueChecker) -> Iterator[str]:
    value = record.value
    if record.collection in (ENTITIES, RELATIONSHIPS):
        if record.collection == RELATIONSHIPS and ("type" not in value or "directed" in value):
            yield "a relationship needs a type and a direction"
        yield from filter(None, map(name_problem, labels_of(value)))
        yield from _property_problems(properties_of(value), checker)
    else:
        yield "Neo4j has no place for this collection"


def _property_problems(properties: Fields, checker: ValueChecker) -> Iterator[str]:
    for name, item in properties.items():
        if problem := name_problem(name) or checker.problem(item):
            yield f"{format_path(['properties', name]):.80}: {problem}"
