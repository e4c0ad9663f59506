"""The records of a graph, as callers see them."""

from dataclasses import dataclass
from typing import Any

from stillframe._records.keys import id_of
from stillframe._records.record import Fields


@dataclass(frozen=True, slots=True)
class Entity:
    """A node of the graph. `type` is set if it has exactly one label."""

    id: Any
    type: str | None
    labels: tuple[str, ...]
    name: str | None
    properties: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Relationship:
    """An edge, which diffs and history name by `key`. Undirected ends are in key order."""

    key: str
    source: Any
    type: str | None
    target: Any
    directed: bool
    discriminator: Any
    properties: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Claim:
    """A statement whose object is the entity `object_entity` if set, or else the value `object`."""

    id: Any
    subject: Any
    predicate: str
    object: Any
    object_entity: Any
    confidence: float | None
    evidence: tuple[Any, ...]
    properties: dict[str, Any]


def entity_of(key: str, value: Fields) -> Entity:
    type = value.get("type")
    labels = tuple(value.get("labels", ())) if type is None else (type,)
    return Entity(id_of(key), type, labels, value.get("name"), value["properties"])


def relationship_of(key: str, value: Fields) -> Relationship:
    return Relationship(
        key,
        value["source"],
        value.get("type"),
        value["target"],
        value.get("directed", True),
        value.get("discriminator"),
        value["properties"],
    )


def claim_of(key: str, value: Fields) -> Claim:
    return Claim(
        id_of(key),
        value["subject"],
        value["predicate"],
        value.get("object"),
        value.get("object_entity"),
        value.get("confidence"),
        tuple(value.get("evidence", ())),
        value["properties"],
    )
