"""A record, and the one shape that each kind of graph record has.

A field that is absent or has its default is left out, so that each record has one spelling.

    entities        type?, labels?, name?, properties
    relationships   source, target, type?, directed? (only false), discriminator?, properties
    claims          subject, predicate, object | object_entity, confidence?, evidence?, properties

`properties` is always there, and is the only place for the user's own field names.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from stillframe._records.keys import RELATIONSHIPS, key_of, relationship_key

ENTITIES = "entities"
CLAIMS = "claims"
ATOMS = "atoms"
STANDARD_COLLECTIONS = (ENTITIES, RELATIONSHIPS, CLAIMS, ATOMS)
# The collections of a saved stack frame.
VARIABLES = "variables"
MODULE_GLOBALS = "module_globals"

Fields = dict[str, Any]


class Record(NamedTuple):
    """One record. `local_id` is whatever a tool renumbers, and is kept outside the state's hash."""

    collection: str
    key: str
    value: Fields
    local_id: Any = None


# This is faster than `Record(...)`, which makes a Python call for each record.
quick_record: Callable[[tuple[str, str, Fields, Any]], Record] = partial(tuple.__new__, Record)


class RecordChange(NamedTuple):
    """One record before and after a change. `old` is None if it comes, and `new` if it goes."""

    old: Record | None
    new: Record | None

    @property
    def record(self) -> Record:
        """The old record if there is one, and else the new."""
        record = self.old or self.new
        assert record is not None
        return record


def entity_record(
    id: Any,
    *,
    type: str | None = None,
    labels: Iterable[str] = (),
    name: str | None = None,
    properties: Fields | None = None,
    local_id: Any = None,
) -> Record:
    """Return an entity in the shape in which it is stored."""
    value = entity_value(type, labels, name, properties)
    return quick_record((ENTITIES, key_of(id), value, local_id))


def entity_value(
    type: str | None, labels: Iterable[str], name: str | None, properties: Fields | None
) -> Fields:
    """Return an entity's value. One label is stored as `type`, and several as sorted `labels`."""
    value: Fields = {"properties": {} if properties is None else properties}
    if labels:
        distinct = sorted({*labels} if type is None else {*labels, type})
        if len(distinct) > 1:
            value["labels"] = distinct
        type = distinct[0] if len(distinct) == 1 else None
    if type is not None:
        value["type"] = type
    if name is not None:
        value["name"] = name
    return value


def labels_of(entity: Fields) -> list[str]:
    """Return an entity's labels, of which its type is the only one if it has a type."""
    return [entity["type"]] if "type" in entity else entity.get("labels", [])


def relationship_record(
    source: Any,
    type: str | None,
    target: Any,
    *,
    directed: bool = True,
    discriminator: Any = None,
    properties: Fields | None = None,
    local_id: Any = None,
) -> Record:
    """Return a relationship as it is stored. A capture numbers those that share a key."""
    if not directed and key_of(target) < key_of(source):
        source, target = target, source

    value: Fields = {
        "source": source,
        "target": target,
        "properties": {} if properties is None else properties,
    }
    if type is not None:
        value["type"] = type
    if not directed:
        value["directed"] = False
    if discriminator is not None:
        value["discriminator"] = discriminator

    key = relationship_key(source, type, target, directed=directed, discriminator=discriminator)
    return quick_record((RELATIONSHIPS, key, value, local_id))


def with_ends(relationship: Fields, source: Any, target: Any, local_id: Any = None) -> Record:
    """Return the same relationship between other entity ids."""
    return relationship_record(
        source,
        relationship.get("type"),
        target,
        directed=relationship.get("directed", True),
        discriminator=relationship.get("discriminator"),
        properties=relationship["properties"],
        local_id=local_id,
    )


def claim_record(
    id: Any,
    *,
    subject: Any,
    predicate: str,
    object: Any = None,
    object_entity: Any = None,
    confidence: float | None = None,
    evidence: Iterable[Any] = (),
    properties: Fields | None = None,
    local_id: Any = None,
) -> Record:
    """Return a claim in the shape in which it is stored."""
    value: Fields = {
        "subject": subject,
        "predicate": predicate,
        "properties": {} if properties is None else properties,
    }
    if object_entity is None:
        value["object"] = object
    else:
        value["object_entity"] = object_entity
    if confidence is not None:
        value["confidence"] = confidence
    if evidence := list(evidence):
        value["evidence"] = evidence
    return Record(CLAIMS, key_of(id), value, local_id)
