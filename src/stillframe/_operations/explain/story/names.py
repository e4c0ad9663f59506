"""Records in their owner's words: names, labels and types rather than keys."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import takewhile
from typing import Any

from stillframe._operations.explain.story.phrases import Phrase, Role, plain_text
from stillframe._operations.explain.story.value_text import shortened, spelled
from stillframe._records.file_records import FILES, RECORDS
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, CLAIMS, ENTITIES, Fields, labels_of
from stillframe._records.record_names import NAMING_PROPERTIES, rdf_label
from stillframe._records.vocabulary import Vocabulary, local_name

# Finds an entity by its key.
Lookup = Callable[[str], Fields | None]

# The fields that a record's title already shows.
IN_TITLE = {
    ENTITIES: {"type", "labels", "name"},
    RELATIONSHIPS: {"source", "target", "type", "directed", "discriminator"},
    CLAIMS: {"subject", "predicate", "object", "object_entity"},
    ATOMS: {"content", "uri"},
}

_MAX_NAME_CHARACTERS = 60
_REMEMBERED_ENTITIES = 4096
_GAP: tuple[str, Role] = ("  ", "plain")
_without_punctuation = re.compile(r"[\W_]+").sub


class Names:
    """Names records, fields and IRIs. What it calls a record is accepted in place of a key."""

    def __init__(self, entities: Lookup, states: Iterable[StateReader] = ()) -> None:
        """`states` declare the prefixes. Without them, only the usual ones are known."""
        self._entities = lru_cache(_REMEMBERED_ENTITIES)(entities)
        self._vocabulary = Vocabulary(states)

    @classmethod
    def in_states(cls, *states: StateReader) -> "Names":
        """Return the names that entities have in the first of some states that has them."""
        return cls(
            lambda key: next(filter(None, (it.get(ENTITIES, key) for it in states)), None), states
        )

    def record(self, collection: str, key: str, value: Fields) -> str:
        """Return a record's title without its type and key."""
        if collection == ENTITIES:
            return self.entity(key, value)
        return plain_text([*takewhile(lambda it: it != _GAP, self.title(collection, key, value))])

    def key(self, key: str) -> str:
        return self._vocabulary.prefixed(key) or key

    def title(self, collection: str, key: str, value: Fields) -> Phrase:
        """Return what to call a record, followed by its key if that is something else."""
        if collection == ENTITIES:
            name, labels = self.entity(key, value), ", ".join(map(local_name, labels_of(value)))
            kind: Phrase = [(" (", "plain"), (shortened(labels), "value"), (")", "plain")]
            return [(name, "name"), *(kind if labels else []), *_beside(name, self.key(key))]
        if collection == RELATIONSHIPS:
            return self._relationship(key, value)
        if collection == CLAIMS:
            return [*self._claim(value), *_beside("", key)]
        if collection == ATOMS:
            content = spelled(value.get("content", value.get("uri")), brief=True)
            return [(shortened(content), "name"), *_beside("", key)]
        if collection == FILES:
            return [(key, "name")]
        if collection == RECORDS and type(value.get("properties")) is dict:
            name = self.entity(key, value)
            return [(name, "name"), *_beside(name, key)]
        return [(f"{collection}:", "key"), (key, "name")]

    def entity(self, key: str, value: Fields | None = None) -> str:
        """Return an entity's name, a property or label that names it, or else its id."""
        value = self._entities(key) or {} if value is None else value
        properties = value.get("properties", {})
        names = (value.get("name"), *map(properties.get, NAMING_PROPERTIES))
        name = next((it for it in names if isinstance(it, str) and it.strip()), None)
        name = name or rdf_label(value) or self._vocabulary.prefixed(key)
        if name is None:
            id = id_of(key)
            parts = id if isinstance(id, list) else [id]
            name = " ".join(local_name(it) if isinstance(it, str) else spelled(it) for it in parts)
        return shortened(name, _MAX_NAME_CHARACTERS)

    def of_id(self, id: Any) -> str:
        return self.entity(key_of(id))

    def iri(self, iri: str, *, is_predicate: bool = False) -> str:
        """Return a prefixed name, with the label if that says more: `obo:CL_0000000 (cell)`."""
        short = self._vocabulary.prefixed(iri) or (local_name(iri) if is_predicate else f"<{iri}>")
        label = rdf_label(self._entities(iri) or {})
        if label is None or _letters(label) in _letters(local_name(iri)):
            return short
        return f"{short} ({shortened(label, _MAX_NAME_CHARACTERS)})"

    def field(self, path: str) -> str:
        """Return what to call the field at a path."""
        return field_name(path, self.property_name)

    def property_name(self, name: str) -> str:
        return self.iri(name, is_predicate=True) if ":" in name else name

    def _relationship(self, key: str, value: Fields) -> Phrase:
        source, target = (self.of_id(value[end]) for end in ("source", "target"))
        head = "->" if value.get("directed", True) else "-"
        arrow = f" -[{local_name(value.get('type', ''))}]{head} "
        which = "".join(key.partition(" [")[1:])
        return [(source, "name"), (arrow, "value"), (target, "name"), (which, "key")]

    def _claim(self, value: Fields) -> Phrase:
        if "object_entity" in value:
            thing = self.of_id(value["object_entity"])
        else:
            thing = shortened(spelled(value.get("object")))
        predicate = f" {local_name(value['predicate'])} "
        return [(self.of_id(value["subject"]), "name"), (predicate, "value"), (thing, "name")]


def field_name(path: str, name_of: Callable[[str], str] = local_name) -> str:
    """Shorten a property's path to its name, unless a part of the record has that name too."""
    name = path.removeprefix("properties.")
    is_structure = any(name.partition("[")[0] in names for names in IN_TITLE.values())
    if path.startswith("properties['"):
        name, _, rest = path.removeprefix("properties['").partition("']")
        return name_of(name) + rest
    return path if is_structure else name


def _beside(name: str, key: str) -> Phrase:
    return [] if name == key else [_GAP, (key, "key")]


def _letters(text: str) -> str:
    return _without_punctuation("", text).casefold()
