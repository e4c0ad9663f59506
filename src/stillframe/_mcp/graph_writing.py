"""The six ways in which the memory tools change a graph. Each reads only the records it names."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from stillframe import Edit, NotFound, Repository
from stillframe._mcp.graph_reading import (
    entities_named,
    keys_of_relation,
    observations_of,
    relation_of,
    relation_record,
)
from stillframe._mcp.schemas import Added, Addition, Deletion, MemoryEntity, Relation
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, repeat_key
from stillframe._records.record import ENTITIES, Fields, Record, entity_record, with_ends
from stillframe._sources.files.mcp_memory import FORMAT, NEXT_POSITION, position_of, server_name
from stillframe._values.encoding import encode
from stillframe._values.times import to_micros


@contextmanager
def writing(repo: Repository, message: str) -> Iterator["GraphWriter"]:
    """Yield a `GraphWriter` whose changes become one version."""
    with repo.edit(message) as edit:
        writer = GraphWriter(edit)
        yield writer
        writer.finish()


class GraphWriter:
    """Makes the changes of one tool call.

    Entities are changed in memory, and `finish` puts them into the edit.
    """

    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._before = edit.before
        # The stored counter alone could repeat a position: a rollback winds it back, and a revert
        # can then bring later records in again. So it never starts below the present time.
        stored = edit.before.layout().get(NEXT_POSITION, 0)
        self._next_position: int = max(stored, to_micros(edit.started_at))
        self._entities_by_name: dict[str, list[Record]] = {}
        self._stored = cache(partial(entities_named, edit.before))
        self._repeats: Counter[tuple[str, str]] = Counter()

    def create_entities(self, entities: list[MemoryEntity]) -> list[MemoryEntity]:
        new = [it for it in entities if not self._stored(it["name"])]
        for entity in new:
            name, kind = entity["name"], entity["entityType"] or None
            properties = {"observations": entity["observations"]}
            record = entity_record(name, type=kind, properties=properties)
            self._entities_named(name).append(self._with_next_position(record))
        return new

    def create_relations(self, relations: list[Relation]) -> list[Relation]:
        new = [it for it in relations if not self._has(it)]
        for relation in new:
            self._add(relation_record(relation))
        return new

    def add_observations(self, additions: list[Addition]) -> list[Added]:
        results: list[Added] = []
        for addition in additions:
            name = addition["entityName"]
            if not self._entities_named(name):
                raise NotFound(f"Entity with name {name} not found")
            added = _add_observations(self._entities_named(name)[0], addition["contents"])
            results.append({"entityName": name, "addedObservations": added})
        return results

    def delete_entities(self, names: list[str]) -> None:
        for name in names:
            self._entities_named(name).clear()
            for relationship in self._before.graph.relationships(name):
                self._edit.records.delete(RELATIONSHIPS, relationship.key)

    def delete_observations(self, deletions: list[Deletion]) -> None:
        for deletion in deletions:
            unwanted = set(deletion["observations"])
            for entity in self._entities_named(deletion["entityName"])[:1]:
                present = observations_of(entity.value)
                kept = [it for it in present if server_name(it) not in unwanted]
                if len(kept) < len(present):
                    entity.value["properties"]["observations"] = kept

    def delete_relations(self, relations: list[Relation]) -> None:
        for relation in relations:
            for key in keys_of_relation(self._before, relation):
                self._edit.records.delete(RELATIONSHIPS, key)

    def import_records(self, records: Iterable[Record]) -> None:
        """Add the records of a memory file. An entity that exists gains the new observations."""
        for record in records:
            if record.collection == ENTITIES:
                name = server_name(id_of(record.key))
                entities = self._entities_named(name)
                if self._stored(name):
                    _add_observations(entities[0], map(server_name, observations_of(record.value)))
                else:
                    entities.append(self._with_next_position(record))
            elif record.collection != RELATIONSHIPS:
                self._add(record)
            elif not self._has(relation_of(record.value)):
                # An end cannot be None, so it gets the name that the server shows for it.
                ends = (record.value["source"], record.value["target"])
                source, target = (server_name(it) if it is None else it for it in ends)
                self._add(with_ends(record.value, source, target))

    def finish(self) -> None:
        for name, entities in self._entities_by_name.items():
            for stale in self._stored(name):
                self._edit.records.delete(ENTITIES, stale.key)

            # Number repeats by content, as a capture does, so that both give the same state.
            for record in sorted(entities, key=lambda it: encode(it.value)):
                self._put(record._replace(key=key_of(name)))
        self._edit.set_layout(FORMAT.name, {NEXT_POSITION: self._next_position})

    def _has(self, relation: Relation) -> bool:
        return any(keys_of_relation(self._before, relation))

    def _entities_named(self, name: str) -> list[Record]:
        """Return the list of entities with a name. `finish` stores whatever is done to it."""
        if name not in self._entities_by_name:
            self._entities_by_name[name] = list(self._stored(name))
        return self._entities_by_name[name]

    def _with_next_position(self, record: Record) -> Record:
        self._next_position += 1
        return record._replace(local_id=self._next_position - 1)

    def _add(self, record: Record) -> None:
        self._put(self._with_next_position(record))

    def _put(self, record: Record) -> None:
        """Put a record into the edit. If this call has put its key already, it is a repeat."""
        collection, key, value, _ = record
        self._repeats[collection, key] += 1
        occurrence = self._repeats[collection, key]
        stored_key = key if occurrence == 1 else repeat_key(collection, key, occurrence)

        graph = self._edit.graph
        if collection == ENTITIES:
            graph.put_entity(id_of(key), **value, occurrence=occurrence)
        elif collection == RELATIONSHIPS:
            arguments: Fields = {"type": None, **value}
            graph.put_relationship(**arguments, occurrence=occurrence)
        else:
            self._edit.records.put(collection, stored_key, value)
        self._edit.set_local_id(collection, stored_key, position_of(record))


def _add_observations(entity: Record, contents: Iterable[str]) -> list[str]:
    """Append the observations that an entity lacks, and return them."""
    present = observations_of(entity.value)
    known = set(map(server_name, present))
    added = [it for it in contents if it not in known]
    if added:
        entity.value["properties"]["observations"] = present + added
    return added
