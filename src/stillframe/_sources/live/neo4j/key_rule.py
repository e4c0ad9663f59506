"""The rule that gives a node or a relationship its key.

Neo4j's own ids cannot serve as keys, because it reuses those of deleted elements.
"""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from stillframe._errors import StillframeError
from stillframe._records.keys import id_of, key_of
from stillframe._records.record import Fields
from stillframe._values.encoding import encode

if TYPE_CHECKING:
    from stillframe._sources.live.neo4j.schema import Uniqueness

NODE_FIELDS = ("uuid", "id", "entity_id", "name", "title")
RELATIONSHIP_FIELDS = ("uuid", "id")

_MAX_ID_CHARACTERS = 512
_DIGEST_BYTES = 16
_SHOWN_BYTES = 6
_HASH_ENDING = re.compile(rf"( ?~[0-9a-f]{{{2 * _SHOWN_BYTES}}}(\.\d+)?)+$")


def digest(data: bytes) -> bytes:
    return sha256(data).digest()[:_DIGEST_BYTES]


def hash_mark(full_digest: bytes) -> str:
    """Return a short form of a digest, to be put at the end of a key."""
    return "~" + full_digest[:_SHOWN_BYTES].hex()


def node_content(labels: Sequence[str], properties: Fields) -> bytes:
    """Return a node's labels and properties as bytes, which are equal for equal nodes."""
    return encode([sorted(labels), properties])


def properties_of(value: Fields) -> Fields:
    """Return a record's properties as Neo4j holds them, with an entity's name among them."""
    properties: Fields = value["properties"]
    return {**properties, "name": value["name"]} if "name" in value else properties


def prefixed(labels: Sequence[str], key: str) -> str:
    """Return a key with labels before it, as in `Person:42`."""
    return ":".join([*labels, key])


class KeyRule:
    """Chooses keys for the elements of one graph.

    A node's key comes from the first of these that applies: the user's `key` fields, a uniqueness
    constraint, one of `NODE_FIELDS`, or a digest of the node's content.
    """

    def __init__(self, key: Sequence[str], constraints: Sequence["Uniqueness"]) -> None:
        self.key = tuple(key)
        constraints = sorted(constraints, key=lambda each: (len(each.fields), each))
        self._of_nodes = [each for each in constraints if each.on == "NODE"]
        # Reversed, so that a type's first constraint is the one that stays.
        self._of_relationships = {
            each.label: each.fields for each in reversed(constraints) if each.on != "NODE"
        }

    @property
    def description(self) -> str:
        """The rule in words. It is stored, and shows whether two captures are keyed alike."""
        if self.key:
            return ",".join(self.key)
        if not self._of_nodes:
            return f"the default rule ({', '.join(NODE_FIELDS)}, else content)"

        listed = (f"{each.label}({', '.join(each.fields)})" for each in self._of_nodes)
        return f"uniqueness constraints on {', '.join(listed)}"

    def has_key(self, properties: Fields) -> bool:
        """Return whether a node has all of the user's key fields."""
        return all(name in properties for name in self.key)

    def node_key(self, labels: Sequence[str], properties: Fields, content_digest: bytes) -> str:
        """Return a node's key, given its sorted labels.

        Several nodes may get the same key. `duplicate_keys.py` then tells them apart.
        """
        if self.key and self.has_key(properties):
            return key_of(_values(self.key, properties))

        for _, label, fields in self._of_nodes:
            if label in labels and all(name in properties for name in fields):
                return key_of(f"{label}:{key_of(_values(fields, properties))}")

        for name in NODE_FIELDS:
            value = properties.get(name)
            if type(value) is int:
                # Numbers usually count from one again for each label.
                return key_of(prefixed(labels, key_of(value))) if labels else key_of(value)
            if _is_short_text(value):
                return key_of(value)
        return key_of(prefixed(labels, hash_mark(content_digest)))

    def discriminator(self, relationship_type: str, properties: Fields) -> Any:
        """Return the value that tells a relationship from those parallel to it, or None."""
        fields = self._of_relationships.get(relationship_type)
        if fields and all(name in properties for name in fields):
            return _values(fields, properties)

        for name in RELATIONSHIP_FIELDS:
            if name in properties and (
                type(value := properties[name]) is int or _is_short_text(value)
            ):
                return value
        return None


def is_derived(id: Any, labels: Sequence[str], properties: Fields) -> bool:
    """Return whether an id only repeats labels and properties, as those from `KeyRule` do.

    Such an id need not be stored in the database.
    """
    spellings = {key_of(value) for value in properties.values() if type(value) is not list}
    if type(id) is list:
        return all(key_of(part) in spellings for part in id)
    if key_of(id) in spellings or type(id) is not str:
        return key_of(id) in spellings

    stem = _HASH_ENDING.sub("", id)
    rests = {stem.removeprefix(prefixed(scope, "")) for scope in [labels, *zip(labels)]}
    if stem != id and "" in rests:
        return True
    return any(rest in spellings or _is_composite(rest, spellings) for rest in {stem, *rests})


def _is_composite(key: str, spellings: set[str]) -> bool:
    try:
        parts = id_of(key)
    except (ValueError, StillframeError):
        return False
    return type(parts) is list and all(key_of(part) in spellings for part in parts)


def _values(fields: Sequence[str], properties: Fields) -> Any:
    return properties[fields[0]] if len(fields) == 1 else [properties[name] for name in fields]


def _is_short_text(value: Any) -> bool:
    return type(value) is str and 0 < len(value) <= _MAX_ID_CHARACTERS
