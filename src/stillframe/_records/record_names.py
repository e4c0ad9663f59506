"""What a record is called in a diff, and whether a text is one of its names."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from stillframe._records.file_records import RECORDS
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import ATOMS, CLAIMS, ENTITIES, Fields, labels_of
from stillframe._records.value_matching import literal_text, value_as_text
from stillframe._records.vocabulary import Vocabulary, local_name

# Returns the values that the entity with a key has in the states at hand.
EntityValues = Callable[[str], Sequence[Fields]]

# What stands in for the name of an entity that has none, best first.
NAMING_PROPERTIES = ("name", "title", "label", "code")
_NAMING_PREDICATES = frozenset({*NAMING_PROPERTIES, "prefLabel"})
_LABEL_PREDICATES = ("prefLabel", "label", "name", "title")
_is_plain_or_english = re.compile(r'"(?:@en(?:-[\w-]+)?|\^\^<[^<>]*>)?(?: [^" ]+)?$').search
# A diff ends a name with this where it has cut it short.
_ELLIPSIS = "…"
# The web view draws a plain arrow or line, and puts the type elsewhere.
_ARROW = re.compile(r" -\[(?P<type>.*?)\]->? | [→—] ")
_NO_ENTITY: Fields = {"properties": {}}


def entity_name(key: str, value: Fields) -> str:
    """Return what a diff calls an entity: its name, a property that names it, or else its id."""
    return next(_own_names(value), None) or _id_as_name(key)


def record_name(collection: str, key: str, value: Fields, entities: EntityValues) -> str:
    """Return a name for any record which `RecordName` accepts."""
    if collection == ENTITIES:
        return entity_name(key, value)
    if collection != RELATIONSHIPS:
        return key

    ends = (key_of(value["source"]), key_of(value["target"]))
    source, target = (entity_name(end, (entities(end) or [_NO_ENTITY])[0]) for end in ends)
    head = "->" if value.get("directed", True) else "-"
    return f"{source} -[{local_name(value.get('type', ''))}]{head} {target}{_parallel_mark(key)}"


class RecordName:
    """A text that a user gave for a record, and which is not its key."""

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self._text = text
        self._vocabulary = vocabulary
        self._arrows = list(_ARROW.finditer(text))

    @property
    def collections(self) -> list[str]:
        """The collections in which a record could have this name."""
        if not self._text.strip():
            return []
        return [ENTITIES, *([RELATIONSHIPS] if self._arrows else []), CLAIMS, ATOMS, RECORDS]

    def fits(self, collection: str, key: str, value: Fields, entities: EntityValues) -> bool:
        """Return whether the record goes by this name."""
        if collection == ENTITIES:
            return self._is_entity(self._text, key, value) or self._is_typed_entity(key, value)
        if collection == RELATIONSHIPS:
            return any(self._is_relationship(it, key, value, entities) for it in self._arrows)
        if collection == CLAIMS:
            return self._is_claim(value, entities)
        if collection == RECORDS:
            is_item = type(value.get("properties")) is dict
            has_id = key.endswith((f"#{self._text}", f"/{self._text}"))
            return is_item and (has_id or self._text in _own_names(value))
        # In a vector store, an atom's key is its namespace followed by the store's own id.
        if key == "/".join([*value.get("namespace", ()), self._text]):
            return True
        return _is_value(self._text, value.get("content", value.get("uri")))

    def _is_entity(self, text: str, key: str, value: Fields) -> bool:
        if key in self._vocabulary.full_names(text):
            return True
        return any(_is_printed_as(text, name) for name in entity_names(key, value))

    def _is_typed_entity(self, key: str, value: Fields) -> bool:
        """Match a heading such as `Ada (Person)`."""
        if not self._text.endswith(")"):
            return False
        labels = f" ({', '.join(map(local_name, labels_of(value)))})"
        name = self._text.removesuffix(labels)
        return name != self._text and self._is_entity(name, key, value)

    def _is_end(self, text: str, id: Any, entities: EntityValues) -> bool:
        key = key_of(id)
        return any(self._is_entity(text, key, it) for it in entities(key) or [_NO_ENTITY])

    def _is_relationship(
        self, arrow: re.Match[str], key: str, value: Fields, entities: EntityValues
    ) -> bool:
        type = arrow["type"]
        if type is not None and not self._vocabulary.means(type, value.get("type", "")):
            return False
        is_directed = value.get("directed", True)
        if is_directed != arrow[0].endswith(("> ", "→ ")):
            return False

        # Without a mark such as ` [##2]`, the text fits every one of some parallel relationships.
        left = self._text[: arrow.start()]
        right = self._text[arrow.end() :].removesuffix(_parallel_mark(key))
        orders = [(left, right)] if is_directed else [(left, right), (right, left)]
        return any(
            self._is_end(source, value["source"], entities)
            and self._is_end(target, value["target"], entities)
            for source, target in orders
        )

    def _is_claim(self, value: Fields, entities: EntityValues) -> bool:
        subject, found, thing = self._text.partition(f" {local_name(value['predicate'])} ")
        if not found or not self._is_end(subject, value["subject"], entities):
            return False
        if "object_entity" in value:
            return self._is_end(thing, value["object_entity"], entities)
        return _is_value(thing, value.get("object"))


def _own_names(value: Fields) -> Iterator[str]:
    names = (value.get("name"), *map(value["properties"].get, NAMING_PROPERTIES))
    return (name for name in names if isinstance(name, str) and name.strip())


def rdf_label(value: Fields) -> str | None:
    """Return the best of an entity's RDF labels: an English one, or one with no language."""
    labels = [
        (not _is_plain_or_english(term), _LABEL_PREDICATES.index(local_name(predicate)), text)
        for predicate, terms in value.get("properties", {}).items()
        if type(terms) is list and local_name(predicate) in _LABEL_PREDICATES
        for term in terms
        if (text := literal_text(term)) and text.strip()
    ]
    return min(labels)[-1] if labels else None


def entity_names(key: str, value: Fields) -> Iterator[str]:
    """Yield each name of an entity: those in its fields, its id, and its RDF labels."""
    yield from _own_names(value)
    yield _id_as_name(key)
    yield from rdf_labels(value)


def rdf_labels(value: Fields) -> Iterator[str]:
    """Yield the text of each RDF literal that names an entity."""
    for predicate, terms in value["properties"].items():
        if type(terms) is list and local_name(predicate) in _NAMING_PREDICATES:
            yield from filter(None, map(literal_text, terms))


def _id_as_name(key: str) -> str:
    id = id_of(key)
    parts = id if isinstance(id, list) else [id]
    return " ".join(local_name(value_as_text(part) or "") for part in parts)


def _parallel_mark(relationship_key: str) -> str:
    """Return the end of a key that tells parallel relationships apart, such as ` [##2]`."""
    return "".join(relationship_key.partition(" [")[1:])


def _is_value(text: str, value: Any) -> bool:
    """Match a value with or without the quotes in which a diff prints text."""
    spelled = value_as_text(value)
    if spelled is None:
        return False
    return any(_is_printed_as(text, f"{quote}{spelled}{quote}") for quote in ("", '"', "'"))


def _is_printed_as(text: str, name: str) -> bool:
    is_cut = len(text) > 1 and text.endswith(_ELLIPSIS)
    return name.startswith(text[:-1]) if is_cut else name == text
