"""Changing a graph."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from stillframe._errors import InvalidInput, NotFound
from stillframe._graph.model import Relationship
from stillframe._graph.view import GraphView
from stillframe._records.editor import RecordEditor
from stillframe._records.keys import RELATIONSHIPS, key_of, repeat_key
from stillframe._records.record import (
    CLAIMS,
    ENTITIES,
    claim_record,
    entity_value,
    relationship_record,
)

if TYPE_CHECKING:
    import networkx

_OPTIONAL_TEXT = (str, type(None))
_OPTIONAL_MAP = (dict, type(None))


class GraphEditor(GraphView):
    """The graph of an edit. `put_…` adds or replaces a whole record, and reads see the changes."""

    def __init__(self, records: RecordEditor) -> None:
        super().__init__(records)
        self._editor = records

    def put_entity(
        self,
        id: Any,
        *,
        type: str | None = None,
        labels: Iterable[str] = (),
        name: str | None = None,
        properties: dict[str, Any] | None = None,
        occurrence: int = 1,
    ) -> None:
        """Add or replace an entity. With `occurrence=2` it is the second that has this id."""
        if not (
            isinstance(type, _OPTIONAL_TEXT)
            and isinstance(name, _OPTIONAL_TEXT)
            and isinstance(properties, _OPTIONAL_MAP)
            and id is not None
        ):
            raise InvalidInput(
                f"Entity {id!r} needs an id, text for its type and name, and a dict of properties."
            )
        if labels:
            labels = [labels] if isinstance(labels, str) else list(labels)
            if not all(isinstance(label, str) for label in labels):
                raise InvalidInput(f"The labels of entity {id!r} must be text.")

        key = key_of(id) if occurrence == 1 else _repeat_key(ENTITIES, key_of(id), occurrence)
        self._editor.put(ENTITIES, key, entity_value(type, labels, name, properties))

    def delete_entity(self, id: Any) -> None:
        """Remove an entity and its relationships. Claims about it stay."""
        if not self._editor.delete(ENTITIES, key_of(id)):
            raise NotFound(f"There is no entity {id!r}.")

        for relationship in list(self.relationships(id)):
            self._editor.delete(RELATIONSHIPS, relationship.key)

    def put_relationship(
        self,
        source: Any,
        type: str | None,
        target: Any,
        *,
        directed: bool = True,
        discriminator: Any = None,
        properties: dict[str, Any] | None = None,
        occurrence: int = 1,
    ) -> None:
        """Add or replace a relationship. The entities at its ends need not exist.

        Parallel relationships differ in their `discriminator`, or else in their `occurrence`.
        """
        well_typed = isinstance(type, _OPTIONAL_TEXT) and isinstance(properties, _OPTIONAL_MAP)
        if source is None or target is None or not well_typed:
            raise InvalidInput(
                "A relationship needs two ends, text for its type, and a dict of properties."
            )

        record = relationship_record(
            source,
            type,
            target,
            directed=directed,
            discriminator=discriminator,
            properties=properties,
        )
        key = record.key if occurrence == 1 else _repeat_key(RELATIONSHIPS, record.key, occurrence)
        self._editor.put(RELATIONSHIPS, key, record.value)

    def delete_relationship(
        self,
        source: Any,
        type: str | None = None,
        target: Any = None,
        *,
        discriminator: Any = None,
    ) -> None:
        """Remove a `Relationship`, or the one that `relationship` finds for the same arguments."""
        found = source
        if not isinstance(source, Relationship):
            found = self.relationship(source, type, target, discriminator=discriminator)
        if found is None or not self._editor.delete(RELATIONSHIPS, found.key):
            raise NotFound(f"There is no relationship {source!r} -[{type}]-> {target!r}.")

    def put_claim(
        self,
        id: Any,
        *,
        subject: Any,
        predicate: str,
        object: Any = None,
        object_entity: Any = None,
        confidence: float | None = None,
        evidence: Iterable[Any] = (),
        properties: dict[str, Any] | None = None,
    ) -> None:
        """Add or replace a claim. Its object is the literal `object`, or the id `object_entity`."""
        well_typed = isinstance(predicate, str) and isinstance(properties, _OPTIONAL_MAP)
        if id is None or subject is None or not well_typed:
            raise InvalidInput(f"Claim {id!r} needs an id, a subject and text for its predicate.")
        if object is not None and object_entity is not None:
            raise InvalidInput(f"Claim {id!r} has both an object and an object_entity.")
        if confidence is not None and not (
            isinstance(confidence, int | float) and 0 <= confidence <= 1
        ):
            raise InvalidInput(f"The confidence of claim {id!r} must be from 0 to 1.")

        record = claim_record(
            id,
            subject=subject,
            predicate=predicate,
            object=object,
            object_entity=object_entity,
            confidence=confidence,
            evidence=[evidence] if isinstance(evidence, str | dict) else evidence,
            properties=properties,
        )
        self._editor.put(CLAIMS, record.key, record.value)

    def delete_claim(self, id: Any) -> None:
        if not self._editor.delete(CLAIMS, key_of(id)):
            raise NotFound(f"There is no claim {id!r}.")

    def from_networkx(self, graph: networkx.Graph[Any]) -> None:
        """Replace all entities and relationships with those of a networkx graph."""
        from stillframe._graph.networkx_conversion import from_networkx

        stale = {name: set(self._editor.keys(name)) for name in (ENTITIES, RELATIONSHIPS)}
        for collection, key, value, _ in from_networkx(graph):
            self._editor.put(collection, key, value)
            stale[collection].discard(key)

        for collection, keys in stale.items():
            for key in keys:
                self._editor.delete(collection, key)


def _repeat_key(collection: str, key: str, occurrence: int) -> str:
    if type(occurrence) is not int or occurrence < 1:
        raise InvalidInput(f"`occurrence` must be a whole number from 1 up, not {occurrence!r}.")
    return repeat_key(collection, key, occurrence)
