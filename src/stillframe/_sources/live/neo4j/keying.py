"""From rows of nodes and relationships to records, in which every node has a key of its own."""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache, lru_cache
from typing import Any, NamedTuple

from stillframe._records.keys import RELATIONSHIPS, escape, id_of, relationship_key
from stillframe._records.record import Fields, Record, entity_record, relationship_record
from stillframe._records.spill import SpillList, SpillMap
from stillframe._sources.live.neo4j.elements import Row
from stillframe._sources.live.neo4j.identity import Identity, digest, node_content
from stillframe._sources.live.neo4j.twins import Link, Twin, tell_apart
from stillframe._values.encoding import decode, encode

_ID = struct.Struct("<q")
_CACHED_ENDS = 400_000


class Whereabouts(NamedTuple):
    """A node's id in the database, and the digest of what it held there."""

    id: int
    content: bytes


class Directory:
    """Nodes by key."""

    def __init__(self) -> None:
        self._entries = SpillMap()

    def put(self, key: str, id: int, content: bytes) -> None:
        self._entries[key] = _ID.pack(id) + content

    def remove(self, key: str) -> None:
        self._entries[key] = b""

    def get(self, key: str) -> Whereabouts | None:
        entry = self._entries.get(key)
        return Whereabouts(_ID.unpack_from(entry)[0], entry[_ID.size :]) if entry else None

    def close(self) -> None:
        self._entries.close()


class Keying:
    """One pass over one graph. What it found is in the attributes once `records` has ended."""

    def __init__(self, identity: Identity) -> None:
        self.identity = identity
        self.directory = Directory()
        self.node_count = 0
        self.relationship_count = 0
        self.without_key = 0
        self.repeated: list[str] = []

        self._keys = SpillMap()
        self._twins: dict[int, Twin] = {}

    def records(self, nodes: Iterable[Row], relationships: Iterable[Row]) -> Iterator[Record]:
        with (
            closing(self._keys),
            closing(SpillList(sort=False)) as twin_nodes,
            closing(SpillList(sort=False)) as waiting,
        ):
            yield from self._entities(nodes, twin_nodes)
            yield from self._relationships(relationships, waiting)
            if self._twins:
                yield from self._twin_entities(twin_nodes, waiting)
                yield from self._relationships((decode(row[-1]) for row in waiting), waiting)

    def _entities(self, nodes: Iterable[Row], twin_nodes: SpillList) -> Iterator[Record]:
        """No key is known to be unique before the last node, so all of them wait for it."""
        shared = set()
        with closing(SpillList(sort=False)) as held:
            for id, properties, labels in nodes:
                content = node_content(labels, properties)
                content_digest = digest(content)
                key = self.identity.node_key(sorted(labels), properties, content_digest)
                if self.directory.get(key):
                    shared.add(key)

                self.directory.put(key, id, content_digest)
                held.add((id, key, content), len(content))
                self.node_count += 1
                self.without_key += not self.identity.has_key(properties)

            for id, key, content in held:
                labels, properties = decode(content)
                if key in shared:
                    self._twins[id] = Twin(key, tuple(labels), digest(content))
                    twin_nodes.add((id, content), len(content))
                    self.directory.remove(key)
                else:
                    self._keys[str(id)] = key
                    yield _entity(key, labels, properties, id)

    def _relationships(self, rows: Iterable[Row], waiting: SpillList) -> Iterator[Record]:
        """Those that touch a twin go to `waiting`, until it has its key."""
        # This loop is most of a capture, so each part of a key is spelled only once.
        end_at = lru_cache(_CACHED_ENDS)(self._end)
        arrow = cache(lambda type: relationship_key("", type, "", directed=True))
        discriminator_of = self.identity.discriminator

        for row in rows:
            id, properties, type, start, finish = row
            source, target = end_at(start), end_at(finish)
            if source is None or target is None:
                self._put_off(row, waiting)
                continue

            self.relationship_count += 1
            discriminator = discriminator_of(type, properties)
            if discriminator is None:
                value = {
                    "source": source[0],
                    "target": target[0],
                    "type": type,
                    "properties": properties,
                }
                yield Record(RELATIONSHIPS, f"{source[1]}{arrow(type)}{target[1]}", value, id)
            else:
                yield relationship_record(
                    source[0],
                    type,
                    target[0],
                    discriminator=discriminator,
                    properties=properties,
                    local_id=id,
                )

    def _end(self, id: int) -> tuple[Any, str] | None:
        """A node's entity id, and its key as a relationship's key spells it."""
        key = self._keys.get(str(id))
        return None if key is None else (id_of(key), escape(key))

    def _put_off(self, row: Row, waiting: SpillList) -> None:
        """A relationship to a node that was not read is newer than the capture, and is left out."""
        _, properties, type, start, finish = row
        if all(id in self._twins or self._end(id) for id in (start, finish)):
            packed = encode(row)
            waiting.add((start, finish, digest(encode([type, properties])), packed), len(packed))

    def _twin_entities(self, twin_nodes: SpillList, waiting: SpillList) -> Iterator[Record]:
        def links() -> Iterator[Link]:
            return ((start, end, look) for start, end, look, _ in waiting)

        keys = tell_apart(
            self._twins,
            links,
            key_of_other=lambda id: self._keys.get(str(id)),
            is_taken=lambda key: self.directory.get(key) is not None,
        )
        copies = Counter((twin.key, twin.labels) for twin in self._twins.values())
        self.repeated = sorted(key for (key, _), count in copies.items() if count > 1)

        for id, content in twin_nodes:
            self._keys[str(id)] = keys[id]
            self.directory.put(keys[id], id, self._twins[id].content)
            labels, properties = decode(content)
            yield _entity(keys[id], labels, properties, id)


def _entity(key: str, labels: list[str], properties: Fields, id: int) -> Record:
    name = properties.pop("name") if type(properties.get("name")) is str else None
    return entity_record(id_of(key), labels=labels, name=name, properties=properties, local_id=id)


def properties_of(value: Fields) -> Fields:
    """A record's properties as Neo4j holds them, with an entity's name among them."""
    properties: Fields = value["properties"]
    return {**properties, "name": value["name"]} if "name" in value else properties
