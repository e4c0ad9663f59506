"""A state, read as the memory server reads its file: everything in the order of its creation."""

from collections.abc import Iterable, Iterator
from typing import Any

from stillframe._mcp.shapes import Entity, Graph, Relation
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, repeat_key
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Fields, Record, relationship_record
from stillframe._records.stored import load_value
from stillframe._sources.files.mcp_memory import position_of, server_name
from stillframe._tree import read

# About this many relations are scanned in the time it takes to look up those of one entity.
_SCANNED_PER_LOOKUP = 10


def read_graph(state: StateReader) -> Graph:
    return _graph(state.records(ENTITIES), state.records(RELATIONSHIPS))


def search_nodes(state: StateReader, query: str) -> Graph:
    part = query.lower()

    def matches(record: Record) -> bool:
        entity = _entity(record)
        texts = (entity["name"], entity["entityType"], *entity["observations"])
        return any(part in text.lower() for text in texts)

    found = [record for record in state.records(ENTITIES) if matches(record)]
    return _graph(found, _relations_of(state, found))


def open_nodes(state: StateReader, names: Iterable[str]) -> Graph:
    found = [record for name in set(names) for record in entities_named(state, name)]
    return _graph(found, _relations_of(state, found))


def entities_named(state: StateReader, name: str) -> list[Record]:
    """Oldest first. The server keeps both when one call names a new entity twice."""
    key = key_of(name)
    repeats = repeat_key(ENTITIES, key, 0).removesuffix("0")
    return sorted(_family(state, ENTITIES, key, repeats), key=position_of)


def relations_like(state: StateReader, relation: Relation) -> Iterator[Record]:
    """Every relationship that the server would show as this relation."""
    for directed in (True, False):
        key = relation_record(relation, directed=directed).key
        for record in _family(state, RELATIONSHIPS, key, f"{key} ["):
            if record.value["source"] == relation["from"]:
                yield record


def relation_record(relation: Relation, *, directed: bool = True) -> Record:
    kind = relation["relationType"] or None
    return relationship_record(relation["from"], kind, relation["to"], directed=directed)


def relations_around(state: StateReader, entity_key: str) -> dict[str, Fields]:
    return dict([*state.outgoing(entity_key), *state.incoming(entity_key)])


def observations_of(entity: Fields) -> list[Any]:
    """A file that was edited by hand may have one observation outside a list, or none."""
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


def _family(state: StateReader, collection: str, key: str, prefix: str) -> Iterator[Record]:
    """The record with a key, and those whose keys have a prefix."""
    others = read.entries(state.blocks, state.root(collection), prefix=prefix)
    for name, stored in [(key, state.stored(collection, key)), *others]:
        if stored:
            value = load_value(state.blocks, stored)
            yield Record(collection, name, value, state.local_id(collection, name))


def _relations_of(state: StateReader, entities: list[Record]) -> Iterator[Record]:
    keys = {key_of(id_of(entity.key)) for entity in entities}
    if len(keys) * _SCANNED_PER_LOOKUP > state.counts[RELATIONSHIPS]:
        for record in state.records(RELATIONSHIPS):
            if key_of(record.value["source"]) in keys or key_of(record.value["target"]) in keys:
                yield record
        return

    found: dict[str, Fields] = {}
    for key in keys:
        found |= relations_around(state, key)
    for key in sorted(found):
        yield Record(RELATIONSHIPS, key, found[key], state.local_id(RELATIONSHIPS, key))


def _graph(entities: Iterable[Record], relations: Iterable[Record]) -> Graph:
    return {
        "entities": [_entity(it) for it in sorted(entities, key=position_of)],
        "relations": [relation_of(it) for it in sorted(relations, key=position_of)],
    }


def _entity(record: Record) -> Entity:
    return {
        "name": server_name(id_of(record.key)),
        "entityType": record.value.get("type", ""),
        "observations": [server_name(it) for it in observations_of(record.value)],
    }
