"""Reading a graph."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, starmap
from typing import TYPE_CHECKING, Any, Literal

from stillframe._errors import InvalidInput, import_extra
from stillframe._graph.model import (
    Claim,
    Entity,
    Relationship,
    claim_of,
    entity_of,
    relationship_of,
)
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.reader import Records
from stillframe._records.record import CLAIMS, ENTITIES, relationship_record

if TYPE_CHECKING:
    import networkx

Direction = Literal["out", "in", "both"]


class GraphView:
    """Reads a graph. A look-up returns None if nothing is found, and scans stream in key order."""

    def __init__(self, records: Records) -> None:
        self._records = records

    def entity(self, id: Any) -> Entity | None:
        key = key_of(id)
        value = self._records.get(ENTITIES, key)
        return None if value is None else entity_of(key, value)

    def entities(self, *, type: str | None = None) -> Iterator[Entity]:
        """Yield all entities, or those that have `type` among their labels."""
        entities = starmap(entity_of, self._records.items(ENTITIES))
        return entities if type is None else (it for it in entities if type in it.labels)

    def relationship(
        self, source: Any, type: str | None, target: Any, *, discriminator: Any = None
    ) -> Relationship | None:
        """Return the directed relationship between two entities, or else the undirected one."""
        for directed in (True, False):
            key = relationship_record(
                source, type, target, directed=directed, discriminator=discriminator
            ).key
            if value := self._records.get(RELATIONSHIPS, key):
                return relationship_of(key, value)
        return None

    def relationships(
        self, entity: Any = None, *, direction: Direction = "both", type: str | None = None
    ) -> Iterator[Relationship]:
        """Yield all relationships, or those of one entity. An undirected one goes both ways."""
        if direction not in ("out", "in", "both"):
            raise InvalidInput(f'direction must be "out", "in" or "both", not {direction!r}.')

        found: Iterator[Relationship]
        if entity is None:
            found = starmap(relationship_of, self._records.items(RELATIONSHIPS))
        else:
            found = self._relationships_of(key_of(entity), direction)
        return found if type is None else (it for it in found if it.type == type)

    def neighbours(
        self, entity: Any, *, direction: Direction = "both", type: str | None = None
    ) -> Iterator[Entity]:
        """Yield each entity that shares a relationship with `entity`, once."""
        own_key = key_of(entity)
        seen = set()
        for relationship in self.relationships(entity, direction=direction, type=type):
            source, target = relationship.source, relationship.target
            other = target if key_of(source) == own_key else source
            if key_of(other) not in seen and (neighbour := self.entity(other)):
                seen.add(key_of(other))
                yield neighbour

    def claim(self, id: Any) -> Claim | None:
        key = key_of(id)
        value = self._records.get(CLAIMS, key)
        return None if value is None else claim_of(key, value)

    def claims(self, *, subject: Any = None) -> Iterator[Claim]:
        claims = starmap(claim_of, self._records.items(CLAIMS))
        if subject is None:
            return claims
        return (claim for claim in claims if key_of(claim.subject) == key_of(subject))

    def to_networkx(self) -> networkx.MultiGraph[Any]:
        """Return the graph as a MultiDiGraph, or as a MultiGraph if no edge is directed."""
        import_extra("networkx", extra="networkx")
        from stillframe._graph.networkx_conversion import to_networkx

        return to_networkx(self.entities(), self.relationships())

    def _relationships_of(self, key: str, direction: Direction) -> Iterator[Relationship]:
        outgoing = (
            item
            for item in self._records.outgoing(key)
            if direction != "in" or "directed" in item[1] or key_of(item[1]["target"]) == key
        )
        incoming = (
            item
            for item in self._records.incoming(key)
            if (direction != "out" or "directed" in item[1]) and key_of(item[1]["source"]) != key
        )
        return starmap(relationship_of, chain(outgoing, incoming))
