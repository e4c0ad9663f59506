"""A record spelled out for merging, and put back into its one canonical shape.

A stored record leaves out what is empty, and has one label as its type. Spelled out, a first tag
merges like any later one. Fields that make sense only together become one value, or else the
result could be a URI with another's hash.
"""

from collections.abc import Sequence
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._merge.groups import ends_of
from stillframe._records.atoms import REFERENCE_FIELDS, atom_value
from stillframe._records.field_lookup import FieldPath
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import (
    ATOMS,
    CLAIMS,
    ENTITIES,
    Fields,
    entity_value,
    labels_of,
    with_ends,
)

_EMPTY_FIELDS: dict[str, Fields] = {
    ATOMS: {"tags": {}, "provenance": {}, "metadata": {}, "namespace": []},
    CLAIMS: {"evidence": []},
}
# If any version has the first field, the others go into one value with it, under the given name.
_JOINED_FIELDS = {
    ATOMS: ("uri", (*REFERENCE_FIELDS, "content")),
    CLAIMS: ("object", ("object_entity", "object")),
}
_WHOLE_FIELDS = {
    ATOMS: ("namespace", "vectors"),
    RELATIONSHIPS: ("source", "target", "discriminator", "type"),
    CLAIMS: ("subject",),
}
_REQUIRED_FIELDS = {
    ENTITIES: (),
    RELATIONSHIPS: ("source", "target"),
    CLAIMS: ("subject", "predicate"),
}
_OPTIONAL_FIELDS = {
    ENTITIES: ("type", "labels", "name"),
    RELATIONSHIPS: ("type", "directed", "discriminator"),
    CLAIMS: ("object", "object_entity", "confidence", "evidence"),
}
_TEXT_FIELDS = ("type", "name", "predicate")


class Shape:
    """Spells out the versions of one record alike, and shapes the result. The first is the base."""

    def __init__(self, collection: str, versions: Sequence[Fields]) -> None:
        self._collection = collection
        self._base = versions[0]
        self._has_labels = collection == ENTITIES and any("labels" in it for it in versions)
        self._joint, joined = _JOINED_FIELDS.get(collection, ("", ("",)))
        self._joined = joined if self._joint and any(joined[0] in it for it in versions) else ()

    @property
    def whole_paths(self) -> list[FieldPath]:
        names = _WHOLE_FIELDS.get(self._collection, ())
        return [(name,) for name in ((*names, self._joint) if self._joined else names)]

    def spelled_out(self, value: Fields) -> Fields:
        fields = _EMPTY_FIELDS.get(self._collection, {}) | value
        if self._has_labels:
            fields["labels"] = labels_of(value)
            fields.pop("type", None)
        if self._joined:
            fields[self._joint] = {
                name: fields.pop(name) for name in self._joined if name in fields
            }
        if self._collection == RELATIONSHIPS and self._is_turned(value):
            fields["source"], fields["target"] = value["target"], value["source"]
        return fields

    def canonical(self, fields: Fields) -> Fields | None:
        """Return the record that spelled-out fields stand for, or None if they make none."""
        value = dict(fields)
        if self._joined:
            joined = value.pop(self._joint, None)
            if type(joined) is not dict:
                return None
            value |= joined
        return canonical_value(self._collection, value)

    def _is_turned(self, relationship: Fields) -> bool:
        """An undirected relationship has its ends in key order, so a new end may swap them."""
        if relationship.get("directed", True):
            return False
        source, target = ends_of(relationship)
        base_source, base_target = ends_of(self._base)
        is_straight = source == base_source or target == base_target
        return not is_straight and (source == base_target or target == base_source)


def canonical_value(collection: str, value: Any) -> Fields | None:
    """Return a value as reading a source would give it, or None if it is no such record."""
    if type(value) is not dict:
        return None
    if collection == ATOMS:
        try:
            return atom_value(value)
        except InvalidInput:
            return None
    if collection not in _REQUIRED_FIELDS:
        return value

    labels = value.get("labels", [])
    required = {"properties", *_REQUIRED_FIELDS[collection]}
    is_sound = (
        type(value.get("properties")) is dict
        and required <= value.keys() <= required.union(_OPTIONAL_FIELDS[collection])
        and all(type(value.get(name, "")) is str for name in _TEXT_FIELDS)
        and type(labels) is list
        and all(type(label) is str for label in labels)
    )
    if not is_sound:
        return None
    if collection == ENTITIES:
        return entity_value(value.get("type"), labels, value.get("name"), value["properties"])
    if collection == RELATIONSHIPS:
        return with_ends(value, value["source"], value["target"]).value
    return {name: it for name, it in value.items() if name != "evidence" or it}
