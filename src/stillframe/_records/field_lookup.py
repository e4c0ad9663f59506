"""Finding the fields of a record that a name such as `elev` or `address.city` means."""

from collections.abc import Iterator, Sequence
from typing import Any

from stillframe._records.record import ATOMS, ENTITIES, Fields
from stillframe._records.vocabulary import RDF_TYPE_IRI, Vocabulary, local_name
from stillframe._values.paths import child_path

# The names that lead from a record's value to one field. A list is one field.
FieldPath = tuple[str, ...]

# An entity stores one label under `type` and several under `labels`, so the two are one field.
LABEL_PATHS: tuple[FieldPath, ...] = (("labels",), ("type",))

# The maps in which a name is looked for. The first that has it wins.
_GRAPH_ROOTS: tuple[FieldPath, ...] = ((), ("properties",))
_ATOM_ROOTS: tuple[FieldPath, ...] = ((), ("metadata",), ("metadata", "value"), ("provenance",))
_MAX_REMEMBERED_STEPS = 10_000


class FieldName:
    """One field as a user or a diff names it."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.text = text
        self._vocabulary = vocabulary
        self._names_labels = text in ("type", "labels") or vocabulary.means(text, RDF_TYPE_IRI)
        self._remainders: dict[tuple[str, str], str | None] = {}

    def paths(self, collection: str, values: Sequence[Fields]) -> list[FieldPath]:
        """Return the paths that have this name in any of the values of one record."""
        has_labels = any("type" in value or "labels" in value for value in values)
        if self._names_labels and collection == ENTITIES and has_labels:
            return list(LABEL_PATHS)

        for root in _roots(collection):
            below = (self._walk(value_at(value, root), self.text, root) for value in values)
            if found := {path for paths in below for path in paths}:
                return sorted(found)
        return []

    def _walk(self, fields: Any, text: str, path: FieldPath) -> Iterator[FieldPath]:
        if type(fields) is not dict:
            return
        if text in fields:
            yield (*path, text)
            return

        if len(self._remainders) > _MAX_REMEMBERED_STEPS:
            self._remainders.clear()
        for name, value in fields.items():
            if (text, name) not in self._remainders:
                self._remainders[text, name] = self._remainder(text, name)
            rest = self._remainders[text, name]
            if rest == "":
                yield (*path, name)
            elif rest is not None:
                yield from self._walk(value, rest, (*path, name))

    def _remainder(self, text: str, name: str) -> str | None:
        """Return what follows a first step called `name`, or None if the text starts otherwise."""
        if self._vocabulary.means(text, name):
            return ""
        for spelling in (name, f"[{name!r}]"):
            rest = text.removeprefix(spelling)
            if rest != text and rest[:1] in ("", ".", "[") and rest != ".":
                return rest.removeprefix(".")
        return None


def value_at(value: Any, path: FieldPath, default: Any = None) -> Any:
    """Return the field at a path, or `default` if the value has none there."""
    for name in path:
        if type(value) is not dict or name not in value:
            return default
        value = value[name]
    return value


def field_names(collection: str, value: Fields) -> Iterator[str]:
    """Yield the short names of a record's fields, and of the fields one level inside them."""
    for root in _roots(collection):
        fields = value_at(value, root)
        for name, inner in fields.items() if type(fields) is dict else ():
            yield local_name(name)
            if type(inner) is dict and (*root, name) not in _roots(collection):
                yield from (child_path(name, each) for each in inner)


def with_fields_of(value: Fields, other: Fields, paths: Sequence[FieldPath]) -> Fields:
    """Return a copy of `value` whose fields at the paths are as in `other`, or absent as there."""
    result = dict(value)
    for name in {path[0] for path in paths}:
        below = [path[1:] for path in paths if path[0] == name]
        ours, theirs = value.get(name), other.get(name)
        if () in below or (type(ours) is not dict and name in value):
            is_present, field = name in other, theirs
        else:
            field = with_fields_of(ours or {}, theirs if type(theirs) is dict else {}, below)
            is_present = bool(field) or (type(theirs) is dict and name in value)

        if is_present:
            result[name] = field
        else:
            result.pop(name, None)
    return result


def _roots(collection: str) -> tuple[FieldPath, ...]:
    return _ATOM_ROOTS if collection == ATOMS else _GRAPH_ROOTS
