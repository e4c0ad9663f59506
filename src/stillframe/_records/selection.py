"""Choosing records and fields. Every operation that takes `only=` or `where=` shares this."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from stillframe._diff.fields import same_value
from stillframe._errors import InvalidInput
from stillframe._records.changes import StoredChange, changes_in
from stillframe._records.field_lookup import FieldPath, with_fields_of
from stillframe._records.file_records import FILES, places_under
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, Fields
from stillframe._records.record_filter import FieldCondition, RecordFilter
from stillframe._records.record_lookup import NamedRecord, RecordFinder, RecordKey, only_one
from stillframe._records.stored import load_value
from stillframe._records.suggestions import did_you_mean
from stillframe._records.value_matching import value_as_text

# The types of the public arguments: `only=`, `type=` and `field=` take `Names`.
Names = str | Iterable[str]
Where = Mapping[str, Any] | str | Iterable[str]

NAMESPACE = "namespace:"
# In larger states, telling a misspelt type or field from a rare one would take too long.
_MAX_CHECKED_RECORDS = 250_000


@dataclass(frozen=True, slots=True)
class Selection:
    """What a caller chose. All four kinds must hold, and the items of one kind are alternatives.

    An item of `only` is `COLLECTION`, `COLLECTION:KEY`, `KEY` or `namespace:A/B`, where a record's
    name may stand for its KEY. An item of `where` holds if all of its conditions do.
    A selection is false if it is empty, and then it chooses everything.
    """

    only: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    where: tuple[tuple[FieldCondition, ...], ...] = ()

    @classmethod
    def of(
        cls, *, only: Names = (), type: Names = (), field: Names = (), where: Where = ()
    ) -> Selection:
        """Check the public arguments and return their selection.

        Each `FIELD=VALUE` string is an alternative. The fields of a mapping must all hold, and a
        list there gives alternatives for one field. A string may hold such a mapping as JSON.
        """
        given = (only, type, field, where)
        if all(isinstance(it, tuple) for it in given) and not any(given):
            return EVERYTHING
        return cls(
            _names(only, "only"), _names(type, "type"), _names(field, "field"), _where(where)
        )

    def __bool__(self) -> bool:
        return bool(self.only or self.types or self.fields or self.where)

    def where_texts(self) -> list[str]:
        """Return the strings that, given as `where`, choose the same records."""
        texts: list[str] = []
        for conditions in self.where:
            field, values = conditions[0]
            if len(conditions) == 1 and values and "=" not in field:
                texts += (f"{field}={value}" for value in values)
            else:
                texts.append(json.dumps(dict(conditions), ensure_ascii=False))
        return texts

    def bind(
        self, old: StateReader, new: StateReader, *others: StateReader, check_names: bool = True
    ) -> BoundSelection:
        """Apply the selection to two states. Keys and names are also looked for in `others`.

        A record that is in none of them is an error, and with `check_names` so is a type or a
        field. `new.blocks` must be able to read `old` too.
        """
        bound = BoundSelection(self, old, new, *others)
        if check_names:
            bound.require_known_names()
        return bound


EVERYTHING = Selection()


class BoundSelection:
    """A selection whose names have been resolved. It answers for any change that it is shown."""

    def __init__(
        self, selection: Selection, old: StateReader, new: StateReader, *others: StateReader
    ) -> None:
        self.selection = selection
        self._old, self._new = old, new
        self._states = (old, new, *others)
        self._finder = RecordFinder(self._states)
        self.collections = self._finder.collections
        self._filter = RecordFilter(
            selection.types,
            selection.fields,
            selection.where,
            self._finder.vocabulary,
            self._finder.entities,
        )
        self._whole: set[str] = set()
        self._keys: dict[str, set[str]] = {}
        self._bare: set[RecordKey] = set()
        self._namespaces: list[list[str]] = []
        for part in selection.only:
            self._add(part)

    def is_whole(self, collection: str) -> bool:
        """Return whether every record of a collection is chosen, with all of its fields."""
        return self._is_unlimited(collection) and not self._filter

    def keys(self, collection: str) -> list[str] | None:
        """Return the only keys that can be chosen, in order, or None if any key can be."""
        if self._is_unlimited(collection) or (collection == ATOMS and self._namespaces):
            return None
        return sorted(self._keys.get(collection, ()))

    def is_named_alone(self, collection: str, key: str) -> bool:
        """Return whether a record was named only as `COLLECTION:KEY`, which means it alone."""
        return key in self._keys.get(collection, ()) and not self.is_named_bare(collection, key)

    def is_named_bare(self, collection: str, key: str) -> bool:
        """Return whether a record was named as KEY. In a write, it brings its relationships."""
        return (collection, key) in self._bare

    def includes(self, collection: str, key: str, *values: Fields | None) -> bool:
        """Return whether a record is chosen, changed or not, given the values that it has had."""
        present = [value for value in values if value is not None]
        is_in_scope = (
            self._is_unlimited(collection)
            or key in self._keys.get(collection, ())
            or (collection == ATOMS and any(map(self._is_in_namespace, present)))
        )
        return is_in_scope and self._filter.admits(collection, present)

    def chooses(self, collection: str, key: str, old: Fields | None, new: Fields | None) -> bool:
        """Return whether a change is chosen: its record is, and a chosen field of it differs.

        A record that comes or goes is chosen if it has a chosen field.
        """
        if not self.includes(collection, key, old, new):
            return False
        if old is None or new is None or not self.selection.fields:
            return True
        return not same_value(old, self.narrowed(collection, old, new))

    def paths(self, collection: str, *values: Fields | None) -> list[FieldPath] | None:
        """Return the paths of the chosen fields in a record's values, or None if all are chosen."""
        if not self.selection.fields:
            return None
        return self._filter.paths(collection, [value for value in values if value is not None])

    def narrowed(self, collection: str, old: Fields, new: Fields) -> Fields:
        """Return the value that `old` would have if only its chosen fields became as in `new`."""
        paths = self.paths(collection, old, new)
        return new if paths is None else with_fields_of(old, new, paths)

    def old_keys(self, collection: str) -> Iterator[str]:
        """Yield the keys of the chosen records of the old state, in order."""
        if self.is_whole(collection):
            return self._old.keys(collection)

        keys = self.keys(collection)
        named = ((key, self._old.get(collection, key)) for key in keys or ())
        items = self._old.items(collection) if keys is None else named
        return (key for key, it in items if it is not None and self.includes(collection, key, it))

    def narrow_down(self, named: list[NamedRecord]) -> list[NamedRecord]:
        """Return the records of one name that have the chosen type and values, or else all."""
        return [it for it in named if self._filter.admits(it.place.collection, [it.value])] or named

    def require_known_names(self, also: Iterable[tuple[str, Fields]] = ()) -> None:
        """Raise `InvalidInput` for a type or field that no record has, if that is cheap to tell.

        `also` gives the collections and values of records that are in none of the states.
        """
        sizes = (sum(state.counts.values()) for state in self._states)
        if self._filter and max(sizes) <= _MAX_CHECKED_RECORDS:
            self._filter.require_known_names(chain(also, self._likeliest_records_first()))

    def require_names_in(self, collections: Iterable[str]) -> None:
        """Raise `InvalidInput` for a type or field that some collections lack, however large."""
        if self._filter:
            records = self._finder.records(collections)
            self._filter.require_known_names((name, value) for name, _, value in records)

    def _likeliest_records_first(self) -> Iterator[tuple[str, Fields]]:
        for collection, keys in self._keys.items():
            values = (state.get(collection, key) for key in keys for state in self._states)
            yield from ((collection, value) for value in values if value is not None)
        for collection in self.collections:
            for change in self._candidates(collection):
                yield from ((collection, it) for it in self._values(change) if it is not None)
        for collection, _, value in self._finder.records(self.collections):
            yield collection, value

    def _candidates(self, collection: str) -> Iterator[StoredChange]:
        old, new, keys = self._old, self._new, self.keys(collection)
        if keys is None:
            return changes_in(old, new, collection)

        changes = (
            StoredChange(collection, key, old.stored(collection, key), new.stored(collection, key))
            for key in keys
        )
        return (change for change in changes if change.old != change.new)

    def _values(self, change: StoredChange) -> list[Fields | None]:
        return [load_value(self._new.blocks, it) if it else None for it in (change.old, change.new)]

    def _add(self, part: str) -> None:
        if part in self.collections:
            self._whole.add(part)
            return
        if part.startswith(NAMESPACE):
            self._namespaces.append(namespace_of(part))
            return

        collection, text = self._finder.split(part)
        found = self._finder.by_key(text, collection)
        if collection in (None, FILES):
            under = (place for state in self._states for place in places_under(state, text))
            found += map(RecordKey._make, under)
        found = found or only_one(part, self.narrow_down(self._finder.by_name(text, collection)))
        if not found:
            near = self._finder.suggestions(text, also=self.collections)
            raise InvalidInput(
                f"{part!r} is not a collection or a record on either side.{did_you_mean(near)}",
                hint="A scope is COLLECTION, COLLECTION:KEY, KEY, a name or namespace:A/B.",
            )
        for place in found:
            self._keys.setdefault(place.collection, set()).add(place.key)
        if collection is None:
            self._bare.update(found)

    def _is_unlimited(self, collection: str) -> bool:
        return not self.selection.only or collection in self._whole

    def _is_in_namespace(self, atom: Fields) -> bool:
        """A namespace includes those below it, and matches whole segments only."""
        namespace = atom.get("namespace", [])
        return any(namespace[: len(wanted)] == wanted for wanted in self._namespaces)


def _names(given: Any, argument: str) -> tuple[str, ...]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    names = tuple(given) if is_several else (given,)
    if not all(isinstance(name, str) for name in names):
        raise InvalidInput(f"`{argument}` takes a string or several, not {given!r:.80}.")
    return tuple(dict.fromkeys(names))


def _where(given: Where) -> tuple[tuple[FieldCondition, ...], ...]:
    if isinstance(given, Mapping):
        return (tuple(_condition(*item) for item in given.items()),) if given else ()

    alternatives: list[tuple[FieldCondition, ...]] = []
    for text in _names(given, "where"):
        if mapping := _json_object(text):
            alternatives += _where(mapping)
            continue
        field, has_value, value = text.partition("=")
        if not field or not has_value:
            raise InvalidInput(f"The condition {text!r} is not FIELD=VALUE, such as tenant=acme.")
        alternatives.append((FieldCondition(field, (value,)),))
    return tuple(alternatives)


def _json_object(text: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        return json.loads(text) if text.startswith("{") else None
    return None


def _condition(field: Any, given: Any) -> FieldCondition:
    values = given if isinstance(given, list | tuple | set | frozenset) else [given]
    texts = [text for text in map(value_as_text, values) if text is not None]
    if not isinstance(field, str) or len(texts) < len(values):
        raise InvalidInput(
            f"`where` cannot compare {field!r:.80} with {given!r:.80}.",
            hint="It maps a field's name to text, a number, a boolean, a time or a list of those.",
        )
    return FieldCondition(field, tuple(texts))


def namespace_of(scope: str) -> list[str]:
    """Return the segments of `namespace:a/b`, or of a JSON list, where one may hold a slash."""
    text = scope.removeprefix(NAMESPACE)
    try:
        segments = json.loads(text) if text.startswith("[") else text.strip("/").split("/")
    except ValueError:
        segments = []

    if not segments or not all(isinstance(segment, str) and segment for segment in segments):
        raise InvalidInput(f'{text!r} is not a namespace such as users/ann or ["users", "ann"].')
    return list(segments)
