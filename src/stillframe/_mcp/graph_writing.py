"""The memory server's six ways of changing a graph. None reads more than the records it names."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from stillframe._api.repository import Repository
from stillframe._errors import NotFound
from stillframe._mcp.graph_reading import (
    entities_named,
    observations_of,
    relation_of,
    relation_record,
    relations_around,
    relations_like,
)
from stillframe._mcp.shapes import Added, Addition, Deletion, Entity, Relation
from stillframe._records.editor import RecordEditor
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, repeat_key
from stillframe._records.record import ENTITIES, Record, entity_record
from stillframe._sources.files.mcp_memory import FORMAT, NEXT_POSITION, position_of, server_name
from stillframe._values.encoding import encode


@contextmanager
def writing(repo: Repository, message: str) -> Iterator["GraphWriter"]:
    """One version, made while other writers wait."""
    with repo.edit(message) as edit:
        writer = GraphWriter(edit.records._editor, repo._context.now())
        yield writer
        writer.finish()


class GraphWriter:
    """Serves one call. A record's position is its local id, so order is no part of the state."""

    def __init__(self, editor: RecordEditor, now: int) -> None:
        self._editor = editor
        self._state = editor.base
        # A rollback winds the stored count back, and a revert can bring later records back in.
        self._next_position: int = max(self._state.extras.layout.get(NEXT_POSITION, 0), now)
        self._namesakes: dict[str, list[Record]] = {}
        self._repeats: Counter[tuple[str, str]] = Counter()

    def create_entities(self, entities: list[Entity]) -> list[Entity]:
        new = [it for it in entities if not entities_named(self._state, it["name"])]
        for entity in new:
            name, kind = entity["name"], entity["entityType"] or None
            properties = {"observations": entity["observations"]}
            record = entity_record(name, type=kind, properties=properties)
            self._named(name).append(self._positioned(record))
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
            if not self._named(name):
                raise NotFound(f"Entity with name {name} not found")
            added = _observe(self._named(name)[0], addition["contents"])
            results.append({"entityName": name, "addedObservations": added})
        return results

    def delete_entities(self, names: list[str]) -> None:
        for name in names:
            self._named(name).clear()
            for key in relations_around(self._state, key_of(name)):
                self._editor.delete(RELATIONSHIPS, key)

    def delete_observations(self, deletions: list[Deletion]) -> None:
        for deletion in deletions:
            unwanted = set(deletion["observations"])
            for entity in self._named(deletion["entityName"])[:1]:
                present = observations_of(entity.value)
                kept = [it for it in present if server_name(it) not in unwanted]
                if len(kept) < len(present):
                    entity.value["properties"]["observations"] = kept

    def delete_relations(self, relations: list[Relation]) -> None:
        for relation in relations:
            for record in relations_like(self._state, relation):
                self._editor.delete(RELATIONSHIPS, record.key)

    def absorb(self, records: Iterable[Record]) -> None:
        """Add a memory file's records. An entity that is here already gains their observations."""
        for record in records:
            if record.collection == ENTITIES:
                name = server_name(id_of(record.key))
                if entities_named(self._state, name):
                    contents = map(server_name, observations_of(record.value))
                    _observe(self._named(name)[0], contents)
                else:
                    self._named(name).append(self._positioned(record))
            elif record.collection != RELATIONSHIPS or not self._has(relation_of(record)):
                self._add(record)

    def finish(self) -> None:
        for name, namesakes in self._namesakes.items():
            for stale in entities_named(self._state, name):
                self._editor.delete(ENTITIES, stale.key)

            # A capture numbers repeats in the order of their content, so the states agree.
            for record in sorted(namesakes, key=lambda it: encode(it.value)):
                self._put(record._replace(key=key_of(name)))
        self._editor.put_layout(FORMAT.name, {NEXT_POSITION: self._next_position})

    def _has(self, relation: Relation) -> bool:
        return any(relations_like(self._state, relation))

    def _named(self, name: str) -> list[Record]:
        """The entities with a name, to be changed in place."""
        if name not in self._namesakes:
            self._namesakes[name] = entities_named(self._state, name)
        return self._namesakes[name]

    def _positioned(self, record: Record) -> Record:
        self._next_position += 1
        return record._replace(local_id=self._next_position - 1)

    def _add(self, record: Record) -> None:
        self._put(self._positioned(record))

    def _put(self, record: Record) -> None:
        collection, key, value, _ = record
        self._repeats[collection, key] += 1
        if (ordinal := self._repeats[collection, key]) > 1:
            key = repeat_key(collection, key, ordinal)

        self._editor.put(collection, key, value)
        self._editor.put_local_id(collection, key, position_of(record))


def _observe(entity: Record, contents: Iterable[str]) -> list[str]:
    """Append the observations that an entity lacks, and return them."""
    present = observations_of(entity.value)
    known = set(map(server_name, present))
    added = [it for it in contents if it not in known]
    if added:
        entity.value["properties"]["observations"] = present + added
    return added
