"""Converting between records and formats in which a node or edge is one flat map of attributes.

A record's type or name comes from the first of the usual attributes that holds text. The layout
notes which one that was, so the writer can use it again. A property that would be mistaken for one
of these, or for the format's structure, is written as `property:NAME`.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stillframe._records.keys import key_of
from stillframe._records.record import (
    ENTITIES,
    Fields,
    Record,
    entity_value,
    quick_record,
    relationship_record,
)
from stillframe._sources.files.interface import Content

GRAPH = "graph"
GRAPH_ATTRIBUTES = "attributes"
DOCUMENT_ATTRIBUTES = "document"
DISCRIMINATOR = "stillframe:discriminator"

_ESCAPE = "property:"
_LABELS = "labels"
_ENTITY_TYPE, _ENTITY_NAME, _RELATIONSHIP_TYPE = "entity type", "entity name", "relationship type"


@dataclass(frozen=True, kw_only=True)
class Convention:
    """The attributes that may hold a type or name, by priority, and the reserved ones."""

    entity_types: tuple[str, ...] = ("labelV", "entity_type", "type")
    entity_names: tuple[str, ...] = ("name", "label")
    relationship_types: tuple[str, ...] = ("labelE", "type", "label")
    entity_structure: tuple[str, ...] = ()
    relationship_structure: tuple[str, ...] = ()

    @cached_property
    def entity_escapes(self) -> dict[str, str]:
        return _escapes(*self.entity_types, *self.entity_names, _LABELS, *self.entity_structure)

    @cached_property
    def relationship_escapes(self) -> dict[str, str]:
        return _escapes(*self.relationship_types, DISCRIMINATOR, *self.relationship_structure)


def _escapes(*names: str) -> dict[str, str]:
    """Map each name's escaped form to the name. The escaped forms can be escaped in turn."""
    return {_ESCAPE + name: name for name in (*names, *(_ESCAPE + name for name in names))}


def graph_record(key: str, properties: Fields) -> Iterator[Record]:
    """Yield a record for properties of the whole graph, unless there are none."""
    if properties:
        yield Record(GRAPH, key, {"properties": properties})


def graph_properties(content: Content) -> dict[str, Fields]:
    """Return the properties of each `graph_record`, by its key."""
    found = ((record.key, record.value.get("properties")) for record in content.records(GRAPH))
    return {key: properties for key, properties in found if type(properties) is dict}


def record_properties(record: Record | None) -> Fields:
    properties: Fields = record.value["properties"] if record else {}
    return properties


class AttributeReader:
    """Turns maps of attributes into records. Each map is modified and becomes part of its record.

    The caller removes the format's own fields, such as ids and ends, first.
    """

    def __init__(self, convention: Convention, layout: dict[str, Any]) -> None:
        self._convention = convention
        spellings: dict[str, list[str]] = layout.setdefault("spellings", {})

        def taker(role: str, candidates: tuple[str, ...]) -> Callable[[Fields], str | None]:
            return _taker(candidates, spellings.setdefault(role, []))

        self._take_type = taker(_ENTITY_TYPE, convention.entity_types)
        self._take_lone_label = taker(_ENTITY_TYPE, (_LABELS,))
        self._take_name = taker(_ENTITY_NAME, convention.entity_names)
        self._take_relationship_type = taker(_RELATIONSHIP_TYPE, convention.relationship_types)
        self._entity_escaped = frozenset(convention.entity_escapes)
        self._relationship_escaped = frozenset(convention.relationship_escapes)

    def entity(self, id: Any, fields: Fields) -> Record:
        kind = self._take_type(fields)
        name = self._take_name(fields)
        labels = self._take_labels(fields) if kind is None and _LABELS in fields else ()

        if not self._entity_escaped.isdisjoint(fields):
            _unescape(fields, self._convention.entity_escapes)
        return quick_record((ENTITIES, key_of(id), entity_value(kind, labels, name, fields), None))

    def relationship(
        self, source: Any, target: Any, fields: Fields, directed: bool, local_id: Any = None
    ) -> Record:
        kind = self._take_relationship_type(fields)
        discriminator = None if fields.get(DISCRIMINATOR) is None else fields.pop(DISCRIMINATOR)

        if not self._relationship_escaped.isdisjoint(fields):
            _unescape(fields, self._convention.relationship_escapes)
        return relationship_record(
            source,
            kind,
            target,
            directed=directed,
            discriminator=discriminator,
            properties=fields,
            local_id=local_id,
        )

    def _take_labels(self, fields: Fields) -> list[str]:
        labels = _labels_in(fields[_LABELS])
        if len(labels) == 1:
            self._take_lone_label(fields)
        elif labels:
            del fields[_LABELS]
        return labels


def _taker(candidates: tuple[str, ...], seen: list[str]) -> Callable[[Fields], str | None]:
    """Return a function that pops the first candidate that holds text, and notes it in `seen`."""

    def take(fields: Fields) -> str | None:
        for name in candidates:
            if name in fields and type(text := fields[name]) is str:
                if name not in seen:
                    seen.append(name)
                del fields[name]
                return text
        return None

    return take


def _labels_in(value: Any) -> list[str]:
    """Return the labels in Neo4j's `:A:B`, or in a sorted list of several distinct strings."""
    if type(value) is str and value.startswith(":"):
        return value[1:].split(":")
    if type(value) is list and len(value) > 1 and all(type(item) is str for item in value):
        return value if value == sorted(set(value)) else []
    return []


def _unescape(fields: Fields, escapes: Mapping[str, str]) -> None:
    for escaped, name in escapes.items():
        if escaped in fields and name not in fields:
            fields[name] = fields.pop(escaped)


class AttributeWriter:
    """Turns records into new maps of attributes. This reverses `AttributeReader`."""

    def __init__(
        self, convention: Convention, layout: Mapping[str, Any], report_loss: Callable[[str], None]
    ) -> None:
        self._convention = convention
        self._spellings: Mapping[str, list[str]] = layout.get("spellings", {})
        self._type = self._spelling(_ENTITY_TYPE, convention.entity_types, "type")
        self._name = self._spelling(_ENTITY_NAME, convention.entity_names, "name")
        self._label = self._spelling(_RELATIONSHIP_TYPE, convention.relationship_types, "type")

        for role, names in self._spellings.items():
            if len(names) > 1:
                report_loss(f"each {role} is written as {names[0]!r}, but some were {names[1]!r}")

    def entity(self, value: Fields) -> Fields:
        convention, properties = self._convention, value["properties"]
        fields: Fields = {}
        taken = [*convention.entity_structure]

        if "labels" in value:
            labels = value["labels"]
            has_colon = any(":" in label for label in labels)
            fields[_LABELS] = labels if has_colon else ":" + ":".join(labels)
        elif "type" in value:
            fields[self._type] = ":" + value["type"] if self._type == _LABELS else value["type"]
        elif _labels_in(properties.get(_LABELS)):
            taken.append(_LABELS)
        if "name" in value:
            fields[self._name] = value["name"]

        taken += _mistakable(convention.entity_types, fields, properties)
        taken += _mistakable(convention.entity_names, fields, properties)
        return _with_properties(fields, properties, taken, convention.entity_escapes)

    def relationship(self, value: Fields) -> Fields:
        convention, properties = self._convention, value["properties"]
        fields: Fields = {}
        if "type" in value:
            fields[self._label] = value["type"]
        if "discriminator" in value:
            fields[DISCRIMINATOR] = value["discriminator"]

        taken = [DISCRIMINATOR, *convention.relationship_structure]
        taken += _mistakable(convention.relationship_types, fields, properties)
        return _with_properties(fields, properties, taken, convention.relationship_escapes)

    def _spelling(self, role: str, candidates: tuple[str, ...], plainest: str) -> str:
        if self._spellings.get(role):
            return self._spellings[role][0]
        return plainest if plainest in candidates else candidates[0]


def _mistakable(candidates: tuple[str, ...], fields: Fields, properties: Fields) -> Iterator[str]:
    """Yield the properties that a reader would prefer to the attribute in `fields`."""
    for name in candidates:
        if name in fields:
            return
        if type(properties.get(name)) is str:
            yield name


def _with_properties(
    fields: Fields, properties: Fields, taken: list[str], escapes: Mapping[str, str]
) -> Fields:
    taken += fields
    for name, item in properties.items():
        fields[_ESCAPE + name if name in taken or name in escapes else name] = item
    return fields


def attributes_like(
    convention: Convention, layout: Mapping[str, Any], record: Record, model: Fields
) -> Fields:
    """Return a record's attributes, with its type and name under the names that `model` uses."""
    is_entity = record.collection == ENTITIES
    roles = {_RELATIONSHIP_TYPE: convention.relationship_types}
    if is_entity:
        types = (*convention.entity_types, _LABELS) if _labels_in(model.get(_LABELS)) else ()
        roles = {
            _ENTITY_TYPE: types or convention.entity_types,
            _ENTITY_NAME: convention.entity_names,
        }

    spellings = {}
    for role, candidates in roles.items():
        used = [name for name in candidates if type(model.get(name)) is str]
        spellings[role] = (used or layout.get("spellings", {}).get(role, []))[:1]

    writer = AttributeWriter(convention, {"spellings": spellings}, lambda loss: None)
    return writer.entity(record.value) if is_entity else writer.relationship(record.value)
