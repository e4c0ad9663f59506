"""Turning rows of nodes and relationships into records, with a unique key for every node."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache, lru_cache
from typing import Any

from stillframe._records.keys import RELATIONSHIPS, escape_key_part, id_of, relationship_key
from stillframe._records.record import Fields, Record, entity_record, relationship_record
from stillframe._records.spill import SpillList, SpillMap
from stillframe._sources.live.neo4j.duplicate_keys import DuplicateNode, LinkDigest, distinct_keys
from stillframe._sources.live.neo4j.elements import ElementRow
from stillframe._sources.live.neo4j.key_rule import KeyRule, digest, node_content
from stillframe._sources.live.neo4j.nodes_by_key import NodesByKey
from stillframe._values.encoding import decode, encode

_CACHED_ENDS = 400_000


class GraphRecords:
    """Makes the records of one graph, in one pass.

    Once `records` has ended, the attributes say what it found. `without_key` counts the nodes that
    lack the user's key fields, and `repeated` lists the keys that nodes with the same labels
    shared. The caller closes `nodes_by_key`.
    """

    def __init__(self, key_rule: KeyRule) -> None:
        self.key_rule = key_rule
        self.nodes_by_key = NodesByKey()
        self.node_count = 0
        self.relationship_count = 0
        self.without_key = 0
        self.repeated: list[str] = []

        self._keys = SpillMap()
        self._duplicates: dict[int, DuplicateNode] = {}

    def records(
        self, nodes: Iterable[ElementRow], relationships: Iterable[ElementRow]
    ) -> Iterator[Record]:
        """Yield a record for each row. Nodes that share a key come last."""
        with (
            closing(self._keys),
            closing(SpillList(sort=False)) as duplicate_nodes,
            closing(SpillList(sort=False)) as waiting,
        ):
            yield from self._entities(nodes, duplicate_nodes)
            yield from self._relationships(relationships, waiting)
            if self._duplicates:
                yield from self._duplicate_entities(duplicate_nodes, waiting)
                yield from self._relationships((decode(row[-1]) for row in waiting), waiting)

    def _entities(
        self, nodes: Iterable[ElementRow], duplicate_nodes: SpillList
    ) -> Iterator[Record]:
        """Yield the nodes whose key is unique, and add the others to `duplicate_nodes`.

        No key is known to be unique until the last node is read, so nothing is yielded before then.
        """
        shared = set()
        with closing(SpillList(sort=False)) as held:
            for id, properties, labels in nodes:
                content = node_content(labels, properties)
                content_digest = digest(content)
                key = self.key_rule.node_key(sorted(labels), properties, content_digest)
                if self.nodes_by_key.get(key):
                    shared.add(key)

                self.nodes_by_key.put(key, id, content_digest)
                held.add((id, key, content), len(content))
                self.node_count += 1
                self.without_key += not self.key_rule.has_key(properties)

            for id, key, content in held:
                labels, properties = decode(content)
                if key in shared:
                    self._duplicates[id] = DuplicateNode(key, tuple(labels), digest(content))
                    duplicate_nodes.add((id, content), len(content))
                    self.nodes_by_key.remove(key)
                else:
                    self._keys[str(id)] = key
                    yield _entity(key, labels, properties, id)

    def _relationships(self, rows: Iterable[ElementRow], waiting: SpillList) -> Iterator[Record]:
        """Yield relationships, but add to `waiting` those with an end that has no key yet."""
        # This loop is most of a capture, so each part of a key is spelled only once.
        end_at = lru_cache(_CACHED_ENDS)(self._end)
        arrow = cache(lambda type: relationship_key("", type, "", directed=True))
        discriminator_of = self.key_rule.discriminator

        for row in rows:
            id, properties, type, start, finish = row
            source, target = end_at(start), end_at(finish)
            if source is None or target is None:
                self._postpone(row, waiting)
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
        """Return a node's entity id and its escaped key, or None if it has no key yet."""
        key = self._keys.get(str(id))
        return None if key is None else (id_of(key), escape_key_part(key))

    def _postpone(self, row: ElementRow, waiting: SpillList) -> None:
        """Add a relationship to `waiting`, unless one of its nodes was never read.

        Such a relationship is newer than the capture, and is left out.
        """
        _, properties, type, start, finish = row
        if all(id in self._duplicates or self._end(id) for id in (start, finish)):
            packed = encode(row)
            waiting.add((start, finish, digest(encode([type, properties])), packed), len(packed))

    def _duplicate_entities(
        self, duplicate_nodes: SpillList, waiting: SpillList
    ) -> Iterator[Record]:
        """Give each node that shared a key one of its own, and yield its record."""

        def links() -> Iterator[LinkDigest]:
            return ((start, end, signature) for start, end, signature, _ in waiting)

        keys = distinct_keys(
            self._duplicates,
            links,
            key_of_other=lambda id: self._keys.get(str(id)),
            is_taken=lambda key: self.nodes_by_key.get(key) is not None,
        )
        copies = Counter(
            (duplicate.key, duplicate.labels) for duplicate in self._duplicates.values()
        )
        self.repeated = sorted(key for (key, _), count in copies.items() if count > 1)

        for id, content in duplicate_nodes:
            self._keys[str(id)] = keys[id]
            self.nodes_by_key.put(keys[id], id, self._duplicates[id].content)
            labels, properties = decode(content)
            yield _entity(keys[id], labels, properties, id)


def _entity(key: str, labels: list[str], properties: Fields, id: int) -> Record:
    name = properties.pop("name") if type(properties.get("name")) is str else None
    return entity_record(id_of(key), labels=labels, name=name, properties=properties, local_id=id)
