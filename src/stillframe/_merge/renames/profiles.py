"""What is known of an entity that may tell who it is: its names, values and links."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple

from stillframe._merge.renames.names import Name, is_serial, says_nothing, words_of
from stillframe._records.keys import id_of
from stillframe._records.record import Fields, labels_of
from stillframe._records.record_names import entity_name
from stillframe._records.value_matching import SET_SEPARATOR
from stillframe._records.vocabulary import local_name
from stillframe._values.encoding import encode

# How an entity is joined to a neighbour, such as `>KNOWS` or `<KNOWS`, and the neighbour's key.
Link = tuple[str, str]
OUT, IN, UNDIRECTED = ">", "<", "-"

NAMING_FIELDS = frozenset({"name", "title", "label", "preflabel", "displayname", "fullname"})
_MAX_NAMES = 3
_MAX_VALUES = 200
_MAX_TEXT_CHARACTERS = 400
_DIGEST_BYTES = 12
_MAX_INT_BITS = 128
_NO_FIELDS: Fields = {"properties": {}}


@dataclass(slots=True, eq=False)
class Profile:
    """What may tell an entity from others.

    `values` leads from each value to the field that holds it.

    A text stands for itself, so it is recognised in a field that was renamed too. A number is
    paired with its field, and a vector or a map is a digest.
    """

    key: str
    types: tuple[str, ...]
    names: tuple[Name, ...]
    values: dict[Hashable, str]
    links: set[Link]


class Contents(NamedTuple):
    """The parts of a profile that come from properties. The names are as they were written."""

    names: list[str]
    values: dict[Hashable, str]
    links: set[Link]


def profile_of(key: str, entity: Fields, *, is_rdf: bool) -> Profile:
    """Return an entity's profile. Its only links so far are the IRIs among its RDF objects."""
    names, values, links = contents_of(entity["properties"], is_rdf=is_rdf)
    # A field that repeats the id, as a row's primary key does, is bound to change with it.
    own = id_of(key)
    for part in own if type(own) is list else [own]:
        if type(part) is str:
            values.pop(part, None)
    names = ([entity["name"], *names] if "name" in entity else names)[:_MAX_NAMES]

    id = entity_name(key, _NO_FIELDS) if key.startswith(("#", "http")) else key
    if not ((names and is_serial(id)) or says_nothing(id)):
        names.append(id)
    distinct = tuple(dict.fromkeys(filter(None, map(words_of, names))))
    return Profile(key, tuple(labels_of(entity)), distinct, values, links)


def contents_of(properties: Fields, *, is_rdf: bool) -> Contents:
    names: list[str] = []
    values: dict[Hashable, str] = {}
    links: set[Link] = set()
    for field, content in properties.items():
        items = _items(content)
        if is_rdf:
            links.update([(OUT + field, iri) for iri in map(iri_in, items) if iri])
            items = [it[1 : it.rindex('"')] for it in items if type(it) is str and it[:1] == '"']

        if plain_name(field) in NAMING_FIELDS:
            names += [it for it in items if type(it) is str]
            continue
        for item in items[: _MAX_VALUES - len(values)]:
            if type(item) is not str:
                if item is not None:
                    values[_other_value(field, item)] = field
            elif item:
                values[item if len(item) <= _MAX_TEXT_CHARACTERS else _shortened(item)] = field
    return Contents(names, values, links)


@lru_cache(maxsize=4096)
def plain_name(field: str) -> str:
    """Return a field's or a type's name without its namespace, case and punctuation."""
    return "".join(filter(str.isalnum, local_name(field).rpartition(":")[2].lower()))


def iri_in(term: Any) -> str | None:
    """Return the IRI that an RDF object is, or None for any other value."""
    is_iri = type(term) is str and term[:1] == "<" and term[1:2] != "<"
    return term[1:].partition(">")[0] if is_iri else None


def _items(content: Any) -> list[Any]:
    if type(content) is str:
        return content.split(SET_SEPARATOR)
    is_set = type(content) is list and (not content or type(content[0]) in (str, dict))
    return content if is_set else [content]


def _other_value(field: str, item: Any) -> Hashable:
    if type(item) in (float, bool) or (type(item) is int and item.bit_length() <= _MAX_INT_BITS):
        return field, item
    data = encode(item)
    is_large = type(item) in (list, dict, bytes) and len(data) > 2 * _DIGEST_BYTES
    return sha256(data).digest()[:_DIGEST_BYTES] if is_large else (field, data)


def _shortened(text: str) -> str:
    digest = sha256(text.encode(errors="replace")).hexdigest()[: 2 * _DIGEST_BYTES]
    return f"{text[:_MAX_TEXT_CHARACTERS]} {digest}"
