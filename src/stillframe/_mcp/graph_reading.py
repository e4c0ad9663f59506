"""Reading a state as the reference memory server does: in the order of creation.

A record's position in that order is its local id. Records without a position come first.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from stillframe import View
from stillframe._mcp.schemas import Graph, MemoryEntity, Relation
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, repeat_key
from stillframe._records.record import ENTITIES, Fields, Record, relationship_record
from stillframe._sources.files.mcp_memory import position_of, server_name

# About this many relations are scanned in the time it takes to look up those of one entity.
_SCANNED_PER_LOOKUP = 10


def read_graph(view: View) -> Graph:
    return _graph(_all_records(view, ENTITIES), _all_records(view, RELATIONSHIPS))


def search_nodes(view: View, query: str) -> Graph:
    part = query.lower()

    def matches(record: Record) -> bool:
        entity = _entity(record)
        texts = (entity["name"], entity["entityType"], *entity["observations"])
        return any(part in text.lower() for text in texts)

    found = [record for record in _all_records(view, ENTITIES) if matches(record)]
    return _graph(found, _relations_of(view, found))


def open_nodes(view: View, names: Iterable[str]) -> Graph:
    found = [record for name in set(names) for record in entities_named(view, name)]
    return _graph(found, _relations_of(view, found))


def entities_named(view: View, name: str) -> list[Record]:
    """Return the entities with a name, oldest first.

    There can be several, since the reference server keeps both when one call creates a name twice.
    """
    key = key_of(name)
    repeat_prefix = repeat_key(ENTITIES, key, 0).removesuffix("0")
    found = dict(_with_repeats(view, ENTITIES, key, repeat_prefix))
    return sorted(_with_positions(view, ENTITIES, found), key=position_of) if found else []


def keys_of_relation(view: View, relation: Relation) -> Iterator[str]:
    """Yield the key of every relationship that the server shows as this relation."""
    for directed in (True, False):
        first = relation_record(relation, directed=directed).key
        for key, value in _with_repeats(view, RELATIONSHIPS, first, f"{first} ["):
            if value["source"] == relation["from"]:
                yield key


def relation_record(relation: Relation, *, directed: bool = True) -> Record:
    kind = relation["relationType"] or None
    return relationship_record(relation["from"], kind, relation["to"], directed=directed)


def observations_of(entity: Fields) -> list[Any]:
    """Return an entity's observations as a list, even if its file gave a single one or none."""
    observations = entity["properties"].get("observations")
    if type(observations) is list:
        return observations
    return [] if observations is None else [observations]


def relation_of(record: Record) -> Relation:
    value = record.value
    return {
        "from": server_name(value["source"]),
        "to": server_name(value["target"]),
        "relationType": value.get("type", ""),
    }


def _all_records(view: View, collection: str) -> Iterator[Record]:
    positions = view.local_ids(collection)
    for key, value in view.records.items(collection):
        yield Record(collection, key, value, positions.get(key))


def _with_positions(view: View, collection: str, values: dict[str, Fields]) -> list[Record]:
    positions = view.local_ids(collection, values)
    return [Record(collection, key, value, positions.get(key)) for key, value in values.items()]


def _with_repeats(
    view: View, collection: str, key: str, repeat_prefix: str
) -> Iterator[tuple[str, Fields]]:
    """Yield the key and value of one record, and of the records that repeat it."""
    records = view.records
    for each in (key, *records.keys(collection, prefix=repeat_prefix)):
        if value := records.get(collection, each):
            yield each, value


def _relations_of(view: View, entities: list[Record]) -> Iterable[Record]:
    """Return the relationships that have one of the entities at either end."""
    keys = {key_of(id_of(entity.key)) for entity in entities}
    # The id None cannot be looked up: `relationships(None)` means all of them.
    if len(keys) * _SCANNED_PER_LOOKUP > view.counts[RELATIONSHIPS] or key_of(None) in keys:
        return (
            record
            for record in _all_records(view, RELATIONSHIPS)
            if key_of(record.value["source"]) in keys or key_of(record.value["target"]) in keys
        )

    found = {
        it.key: {"source": it.source, "target": it.target, "type": it.type or ""}
        for key in keys
        for it in view.graph.relationships(id_of(key))
    }
    return _with_positions(view, RELATIONSHIPS, dict(sorted(found.items())))


def _graph(entities: Iterable[Record], relations: Iterable[Record]) -> Graph:
    return {
        "entities": [_entity(it) for it in sorted(entities, key=position_of)],
        "relations": [relation_of(it) for it in sorted(relations, key=position_of)],
    }


def _entity(record: Record) -> MemoryEntity:
    return {
        "name": server_name(id_of(record.key)),
        "entityType": record.value.get("type", ""),
        "observations": [server_name(it) for it in observations_of(record.value)],
    }
