"""The fields of a change as a person reads them: an embedding is one, and RDF objects are a set."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from stillframe._diff.fields import SPELLING, FieldChange, diff_fields
from stillframe._operations.explain.change import Change, is_ignored
from stillframe._operations.explain.story.names import IN_TITLE, Names
from stillframe._operations.explain.story.rdf_terms import holds_terms, is_rdf, spelled_terms
from stillframe._operations.explain.story.value_text import look_alike, spelled, spelled_pair
from stillframe._operations.explain.story.vectors import are_vectors, comparison, is_vector
from stillframe._records.file_records import FILES, RECORDS
from stillframe._records.record import ENTITIES, Fields, labels_of
from stillframe._records.vocabulary import RDF_TYPE_IRI
from stillframe._values.paths import child_path

_IN_KEY = {FILES: {"type"}, RECORDS: {"file", "list"}}
# Of a predicate's objects, one that went and one that came are shown as an edit if this alike.
_MIN_LIKENESS_PERCENT = 60
_MAX_COMPARED_PAIRS = 400
_COMPARED_CHARACTERS = 1000
_MAX_LINE_CHARACTERS = 64


class Row(NamedTuple):
    """One changed field, as text. `old` is None if it came, and `new` if it went.

    An embedding has neither, but a `note` that compares the two.
    """

    path: str
    name: str
    old: str | None = None
    new: str | None = None
    note: str = ""

    @property
    def is_short(self) -> bool:
        """Whether this fits on one line."""
        return not (self.old and self.new) or len(self.old + self.new) <= _MAX_LINE_CHARACTERS

    @property
    def text(self) -> str:
        if self.old is not None and self.new is not None:
            return f"{self.old} → {self.new}"
        return self.note or (f"+ {self.new}" if self.old is None else f"- {self.old}")


def field_changes(change: Change) -> list[FieldChange]:
    """Return the same as `change.fields`, but with an embedding as one field, and last."""
    if change.old is None or change.new is None:
        return []
    found = diff_fields(change.old, change._narrowed or change.new, is_whole=are_vectors)
    chosen = (it for it in found if not is_ignored(it.path, change._ignored))
    return sorted(chosen, key=lambda it: are_vectors(it.old, it.new))


def rows_of(change: Change, names: Names) -> list[Row]:
    """Return the changed fields of a modified record."""
    if has_triples(change):
        return [it for it in _rdf_rows(change, names) if not is_ignored(it.path, change._ignored)]
    return [_row(it, names) for it in field_changes(change)]


def has_triples(change: Change) -> bool:
    """Return whether a change is to an RDF subject, whose fields are sets of objects."""
    sides = [it for it in (change.old, change.new) if it]
    if change.collection != ENTITIES or not all(map(is_rdf, sides)):
        return False
    return any(it["properties"] or "://" in "".join(labels_of(it)) for it in sides)


def details(collection: str, value: Fields) -> Iterator[tuple[str, Any]]:
    """Yield the names and values of the fields that a record's title leaves out."""
    for name, item in value.items():
        if name == "properties" and isinstance(item, dict):
            yield from ((inner, each) for inner, each in item.items() if inner != SPELLING)
        elif name not in IN_TITLE.get(collection, ()) and name not in _IN_KEY.get(collection, ()):
            yield name, item


def details_of(change: Change, names: Names) -> list[tuple[str, str]]:
    """Return the name and text of each field of a record that came or went. Embeddings are last."""
    fields = details(change.collection, change.new or change.old or {})
    return [
        (names.property_name(name), value_text(name, value, names))
        for name, value in sorted(fields, key=lambda it: is_vector(it[1]))
    ]


def value_text(name: str, value: Any, names: Names) -> str:
    if holds_terms(name, value):
        return spelled_terms(", ".join(value), names)
    return spelled(value, brief=True)


def _row(field: FieldChange, names: Names) -> Row:
    row = Row(field.path, names.field(field.path))
    if field.change == "added":
        return row._replace(new=spelled(field.new, brief=True))
    if field.change == "removed":
        return row._replace(old=spelled(field.old, brief=True))
    if are_vectors(field.old, field.new):
        return row._replace(note=comparison(field.old, field.new))
    return Row(*row[:2], *spelled_pair(field.old, field.new))


def _rdf_rows(change: Change, names: Names) -> Iterator[Row]:
    old, new = change.old or {}, change._narrowed or change.new or {}
    classes = ([f"<{it}>" for it in labels_of(side)] for side in (old, new))
    yield from _object_rows(Row("type", names.property_name(RDF_TYPE_IRI)), *classes, names=names)

    before, after = old.get("properties", {}), new.get("properties", {})
    for predicate in sorted(before.keys() | after.keys()):
        objects = before.get(predicate, []), after.get(predicate, [])
        if objects[0] != objects[1]:
            row = Row(child_path("properties", predicate), names.property_name(predicate))
            yield from _object_rows(row, *objects, names=names)


def _object_rows(row: Row, *sides: list[str], names: Names) -> Iterator[Row]:
    old, new = map(Counter, sides)
    for terms in _paired([*(old - new).elements()], [*(new - old).elements()]):
        before, after = (it and spelled_terms(it, names) for it in terms)
        if before and after and look_alike(before, after):
            before, after = map(ascii, terms)
        yield row._replace(old=before, new=after)


def _paired(gone: list[str], came: list[str]) -> Iterator[tuple[str | None, str | None]]:
    """Pair each object that went with the one most like it that came. None is no partner."""
    from rapidfuzz.fuzz import ratio

    if len(gone) == len(came) == 1:
        yield gone[0], came[0]
        return

    partners: dict[int, int] = {}
    if len(gone) * len(came) <= _MAX_COMPARED_PAIRS:
        scores = [
            (-ratio(old[:_COMPARED_CHARACTERS], new[:_COMPARED_CHARACTERS]), a, b)
            for a, old in enumerate(gone)
            for b, new in enumerate(came)
            # Two IRIs are alike merely by their namespace.
            if old[0] == new[0] != "<"
        ]
        for score, a, b in sorted(scores):
            if -score >= _MIN_LIKENESS_PERCENT and a not in partners and b not in partners.values():
                partners[a] = b

    yield from ((old, came[partners[a]] if a in partners else None) for a, old in enumerate(gone))
    yield from ((None, new) for b, new in enumerate(came) if b not in partners.values())
