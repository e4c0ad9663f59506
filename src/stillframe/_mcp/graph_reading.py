"""Reading a state as the reference memory server does: in the order of creation.

A record's position in that order is its local id. Records without a position come first.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from stillframe import View
from stillframe._mcp.schemas import Graph, MemoryEntity, Relation
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, repeat_key
from stillframe._records.record import ENTITIES, Fields, Record, relationship_record
from stillframe._sources.files.mcp_memory import position_of, server_name

# About this many records can be scanned in the time that one look-up takes.
_SCANNED_PER_LOOKUP = 10
_FEW_KEYS = 32


def read_graph(view: View) -> Graph:
    entities = _with_positions(view, ENTITIES, dict(view.records.items(ENTITIES)))
    relations = {key: relation_of(it) for key, it in view.records.items(RELATIONSHIPS)}
    return _graph(view, entities, relations)


def search_nodes(view: View, query: str) -> Graph:
    part = query.lower()

    def matches(entity: MemoryEntity) -> bool:
        texts = (entity["name"], entity["entityType"], *entity["observations"])
        return any(part in text.lower() for text in texts)

    found = {key: it for key, it in view.records.items(ENTITIES) if matches(_entity(key, it))}
    return _graph(view, _with_positions(view, ENTITIES, found), _relations_of(view, found))


def open_nodes(view: View, names: Iterable[str]) -> Graph:
    found = [record for name in set(names) for record in entities_named(view, name)]
    return _graph(view, found, _relations_of(view, (record.key for record in found)))


def entities_named(view: View, name: str) -> list[Record]:
    """Return the entities with a name, oldest first.

    There can be several, since the reference server keeps both when one call creates a name twice.
    """
    key = key_of(name)
    repeat_prefix = repeat_key(ENTITIES, key, 0).removesuffix("0")
    records = view.records
    candidates = (key, *records.keys(ENTITIES, prefix=repeat_prefix))
    found = {it: value for it in candidates if (value := records.get(ENTITIES, it))}
    return sorted(_with_positions(view, ENTITIES, found), key=position_of) if found else []


def keys_of_relation(view: View, relation: Relation) -> Iterator[str]:
    """Yield the key of every relationship that the server shows as this relation."""
    records = view.records
    for directed in (True, False):
        first = relation_record(relation, directed=directed).key
        parallel_prefix = f"{first} ["
        for key in records.keys(RELATIONSHIPS, prefix=first):
            if key == first or key.startswith(parallel_prefix):
                value = records.get(RELATIONSHIPS, key)
                if value and value["source"] == relation["from"]:
                    yield key
            elif key > parallel_prefix:
                break  # The rest lead to other entities, whose names start with this one's.


def relation_record(relation: Relation, *, directed: bool = True) -> Record:
    kind = relation["relationType"] or None
    return relationship_record(relation["from"], kind, relation["to"], directed=directed)


def observations_of(entity: Fields) -> list[Any]:
    """Return an entity's observations as a list, even if its file gave a single one or none."""
    observations = entity["properties"].get("observations")
    if type(observations) is list:
        return observations
    return [] if observations is None else [observations]


def relation_of(value: Fields) -> Relation:
    return _relation(value["source"], value.get("type"), value["target"])


def _relation(source: Any, type: str | None, target: Any) -> Relation:
    return {"from": server_name(source), "to": server_name(target), "relationType": type or ""}


def _positions(view: View, collection: str, keys: Collection[str]) -> dict[str, Any]:
    """Return the local ids of some records, by look-ups if they are few, or else by a scan."""
    is_few = len(keys) <= _FEW_KEYS or len(keys) * _SCANNED_PER_LOOKUP <= view.counts[collection]
    return view.local_ids(collection, keys if is_few else None)


def _with_positions(view: View, collection: str, values: dict[str, Fields]) -> list[Record]:
    positions = _positions(view, collection, values)
    return [Record(collection, key, value, positions.get(key)) for key, value in values.items()]


def _relations_of(view: View, entity_keys: Iterable[str]) -> dict[str, Relation]:
    """Return the relations that have one of the entities at either end, in key order."""
    keys = {key_of(id_of(key)) for key in entity_keys}
    # The id None cannot be looked up: `relationships(None)` means all of them.
    if len(keys) * _SCANNED_PER_LOOKUP > view.counts[RELATIONSHIPS] or key_of(None) in keys:
        return {
            key: relation_of(value)
            for key, value in view.records.items(RELATIONSHIPS)
            if key_of(value["source"]) in keys or key_of(value["target"]) in keys
        }

    found = {
        it.key: _relation(it.source, it.type, it.target)
        for key in keys
        for it in view.graph.relationships(id_of(key))
    }
    return dict(sorted(found.items()))


def _graph(view: View, entities: list[Record], relations: dict[str, Relation]) -> Graph:
    positions = _positions(view, RELATIONSHIPS, relations)
    keys = sorted(relations, key=lambda key: it if type(it := positions.get(key)) is int else -1)
    return {
        "entities": [_entity(it.key, it.value) for it in sorted(entities, key=position_of)],
        "relations": [relations[key] for key in keys],
    }


def _entity(key: str, value: Fields) -> MemoryEntity:
    return {
        "name": server_name(id_of(key)),
        "entityType": value.get("type", ""),
        "observations": [server_name(it) for it in observations_of(value)],
    }
