"""The part of a selection that looks inside records: their types, fields and values."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from stillframe._errors import InvalidInput
from stillframe._records.atoms import modality_of
from stillframe._records.field_lookup import FieldName, FieldPath, field_names, value_at
from stillframe._records.file_records import RECORDS
from stillframe._records.record import ATOMS, CLAIMS, ENTITIES, Fields, labels_of
from stillframe._records.record_names import EntityValues, rdf_labels
from stillframe._records.suggestions import did_you_mean, nearest
from stillframe._records.value_matching import WantedValue
from stillframe._records.vocabulary import RDF_TYPE_IRI, Vocabulary, local_name

_MISSING: Any = object()
_MAX_LISTED_NAMES = 12
_MAX_KNOWN_NAMES = 10_000
_CLASS_IN_GRAPH = re.compile(r"<([^<>]*)> ")


class FieldCondition(NamedTuple):
    """A field must have one of some values, which are given as text."""

    field: str
    values: tuple[str, ...]


def _types_of(collection: str, value: Fields) -> list[str]:
    """Return an entity's labels, an atom's modality, a claim's predicate, or a record's `type`."""
    if collection == ENTITIES:
        # A class that is stated in a named graph is stored as a property: `<class> <graph>`.
        terms = value.get("properties", {}).get(RDF_TYPE_IRI)
        classes = map(_CLASS_IN_GRAPH.match, map(str, terms)) if type(terms) is list else ()
        return [*labels_of(value), *(it[1] for it in classes if it)]
    if collection == ATOMS:
        return [modality_of(value)]
    if collection == RECORDS and type(value.get("properties")) is dict:
        value = value["properties"] | value
    name = value.get("predicate" if collection == CLAIMS else "type")
    return [name] if type(name) is str else []


class RecordFilter:
    """Tests records. Each method takes the values that one record has in the states compared."""

    def __init__(
        self,
        types: Sequence[str],
        fields: Sequence[str],
        where: Sequence[Sequence[FieldCondition]],
        vocabulary: Vocabulary,
        entities: EntityValues,
    ) -> None:
        self._entities = entities
        self._labels: dict[str, set[str]] = {}
        self._types = types
        self._vocabulary = vocabulary
        self._fields = [FieldName(text, vocabulary) for text in fields]
        self._where = [
            [
                (FieldName(field, vocabulary), [WantedValue(it, vocabulary) for it in values])
                for field, values in conditions
            ]
            for conditions in where
        ]

    def __bool__(self) -> bool:
        return bool(self._types or self._fields or self._where)

    def admits(self, collection: str, values: Sequence[Fields]) -> bool:
        """Return whether the record has a wanted type, a wanted value and a wanted field."""
        if self._types and not any(self._has_type(it, collection, values) for it in self._types):
            return False
        if self._where and not any(self._holds(collection, value) for value in values):
            return False
        return not self._fields or bool(self.paths(collection, values))

    def paths(self, collection: str, values: Sequence[Fields]) -> list[FieldPath]:
        """Return the paths of the wanted fields that the record has."""
        return sorted({path for name in self._fields for path in name.paths(collection, values)})

    def require_known_names(self, records: Iterable[tuple[str, Fields]]) -> None:
        """Raise `InvalidInput` if no record has some type or field. Stop once all are seen."""
        types = list(self._types)
        fields = [*self._fields, *(name for conditions in self._where for name, _ in conditions)]
        known_types: set[str] = set()
        known_fields: set[str] = set()
        for collection, value in records:
            types = [it for it in types if not self._has_type(it, collection, [value])]
            fields = [it for it in fields if not it.paths(collection, [value])]
            if not types and not fields:
                return
            if types and len(known_types) < _MAX_KNOWN_NAMES:
                for name in _types_of(collection, value):
                    known_types.update([local_name(name), *self._labels_of_class(name)])
            if fields and len(known_fields) < _MAX_KNOWN_NAMES:
                known_fields.update(field_names(collection, value))

        if types:
            raise _unknown("type", types[0], known_types)
        if fields:
            raise _unknown("field", fields[0].text, known_fields - {"properties"})

    def _has_type(self, text: str, collection: str, values: Sequence[Fields]) -> bool:
        names = (name for value in values for name in _types_of(collection, value))
        return any(
            self._vocabulary.means(text, name) or text in self._labels_of_class(name)
            for name in names
        )

    def _labels_of_class(self, name: str) -> set[str]:
        """Return the labels that the states give to a type, if it is an IRI."""
        if name not in self._labels:
            values = self._entities(name) if ":" in name else ()
            self._labels[name] = {label for value in values for label in rdf_labels(value)}
        return self._labels[name]

    def _holds(self, collection: str, value: Fields) -> bool:
        def has(name: FieldName, wanted: list[WantedValue]) -> bool:
            found = _fields_named(name, collection, value)
            return any(it.is_in(field, path) for path, field in found for it in wanted)

        return any(all(has(*it) for it in conditions) for conditions in self._where)


def _fields_named(
    name: FieldName, collection: str, value: Fields
) -> Iterator[tuple[FieldPath, Any]]:
    for path in name.paths(collection, [value]):
        if (field := value_at(value, path, _MISSING)) is not _MISSING:
            yield path, field


def _unknown(what: str, text: str, known: set[str]) -> InvalidInput:
    listed = ", ".join(f"{name!r:.80}" for name in sorted(known)[:_MAX_LISTED_NAMES])
    more = ", and more" if len(known) > _MAX_LISTED_NAMES else ""
    return InvalidInput(
        f"No record that was compared has the {what} {text!r}.{did_you_mean(nearest(text, known))}",
        hint=f"The {what}s are {listed}{more}." if known else None,
    )
