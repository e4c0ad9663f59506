"""What becomes of one record: it goes, loses some fields, has a text replaced, or stays."""

import hashlib
from contextlib import suppress
from typing import Any

from stillframe._errors import InvalidInput, StillframeError
from stillframe._merge.embeddings import without_outdated_vectors
from stillframe._merge.groups import RELATIONSHIP_KEY_FIELDS, group_of
from stillframe._merge.rules import MergeRules
from stillframe._operations.erase.chosen_records import Chosen
from stillframe._operations.erase.erased_text import ErasedText
from stillframe._records.field_lookup import FieldPath, value_at
from stillframe._records.file_records import FILES, RECORDS
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import (
    ATOMS,
    CLAIMS,
    ENTITIES,
    STANDARD_COLLECTIONS,
    Fields,
    Record,
    with_ends,
)

# The collections whose names, and whose records' outermost field names, are not the user's.
OWN_COLLECTIONS = (*STANDARD_COLLECTIONS, FILES, RECORDS)
# The fields whose values are not the user's either.
_OWN_VALUES = {FILES: ("type", "sha256", "size_bytes"), ATOMS: ("modality", "media_type")}
# A record is nothing without these, and they are emptied rather than removed.
_EMPTIED: dict[str, Any] = {
    "properties": {},
    "content": "",
    "text": "",
    "items": [],
    "object": None,
}
_NEEDED = {
    RELATIONSHIPS: RELATIONSHIP_KEY_FIELDS,
    CLAIMS: ("subject", "predicate", "object_entity"),
    ATOMS: ("uri",),
    FILES: ("type", "sha256", "size_bytes", "target"),
    RECORDS: ("file", "list"),
}
# A captured variable keeps these digests of a value that it shows only in part.
_VARIABLES, _DIGEST_NAMES = "variables", ("digest", "(digest)")
_DIGESTS = ("md5", "sha1", "sha256")


def users_part(record: Record) -> list[Any]:
    """Return all of a record that a user wrote, without the names that Stillframe gave."""
    collection, key, value, _ = record
    if collection in OWN_COLLECTIONS:
        own = _OWN_VALUES.get(collection, ())
        return [key, *(it for name, it in value.items() if name not in own)]
    return [
        collection,
        key,
        *(it if name == "properties" else {name: it} for name, it in value.items()),
    ]


def edited(record: Record, chosen: Chosen, text: ErasedText, rules: MergeRules) -> Record | None:
    """Return a record as it is after the erasure, or the same object if it does not change.

    An edited record gets the key of its group.
    """
    if chosen.goes(record, rules):
        return None

    new = record
    if chosen.selection.fields and chosen.has(record) and (paths := chosen.paths(record)):
        new = record._replace(value=_without_fields(record, paths))
    if text:
        new = _without_text(new, text)
    if new is record:
        return record
    if rules.embeds(record) != rules.embeds(new._replace(collection=record.collection)):
        return None

    value = without_outdated_vectors(record.collection, record.value, new.value, rules)
    key = group_of(record.collection, new.key) if new.key == record.key else new.key
    return new._replace(key=key, value=_without_old_digests(record, value))


def _without_fields(record: Record, paths: list[FieldPath]) -> Fields:
    value = record.value
    for path in paths:
        if path[0] in _NEEDED.get(record.collection, ()):
            raise InvalidInput(
                f"The field {path[0]} makes a record in {record.collection} what it is, so it"
                " cannot go alone. Nothing was erased.",
                hint="Erase the whole record, or give the text.",
            )
        if path[1:] or path[0] not in _EMPTIED or record.collection not in OWN_COLLECTIONS:
            value = _without(value, path)
        else:
            value = value | {path[0]: _EMPTIED[path[0]]}

    if record.collection == ATOMS:
        return {name: it for name, it in value.items() if it != {}}
    return {"properties": {}} | value if "properties" in record.value else value


def _without(fields: Fields, path: FieldPath) -> Fields:
    name, rest = path[0], path[1:]
    if not rest:
        return {other: it for other, it in fields.items() if other != name}
    return fields | {name: _without(fields[name], rest)} if name in fields else fields


def _without_text(record: Record, text: ErasedText) -> Record:
    collection, key, old, local_id = record
    is_own = collection in OWN_COLLECTIONS
    kept = {name: old[name] for name in _OWN_VALUES.get(collection, ()) if name in old}
    fields = {name: it for name, it in old.items() if name not in kept} if kept else old
    value = text.in_fields(fields, list(old) if is_own else ["properties"])
    new_collection = collection if is_own else text.in_text(collection)

    is_relationship = collection.rpartition("/")[2] == RELATIONSHIPS and "source" in old
    group = group_of(collection, key)
    new_key = group if is_relationship else _key_without_text(collection, group, text)
    if value is fields and (new_collection, new_key) == (collection, group):
        return record

    value = value | kept
    if is_relationship:
        moved = with_ends(value, value["source"], value["target"], local_id)
        return moved._replace(collection=new_collection)
    if collection == ENTITIES and "labels" in value:
        value["labels"] = sorted(set(value["labels"]))
    return Record(new_collection, new_key, value, local_id)


def _key_without_text(collection: str, key: str, text: ErasedText) -> str:
    if key.startswith("#") and collection != FILES:
        with suppress(ValueError, StillframeError):
            if key_of(id := id_of(key)) == key:
                return key_of(text.in_value(id))
    return text.in_text(key)


def _without_old_digests(old: Record, value: Fields) -> Fields:
    """Replace the hashes of a record's old texts, since they would confirm a guess.

    mem0 keeps such a hash beside each memory.
    """
    if old.collection == _VARIABLES:
        return dict(_without_named_digests(value))

    before, after = old.value.get("content"), value.get("content")
    metadata = value_at(value, ("metadata",))
    if type(before) is str and type(after) is str and type(metadata) is dict:
        digests = {_digest(it, before): _digest(it, after) for it in _DIGESTS}
        fresh = {
            name: digests[it] for name, it in metadata.items() if type(it) is str and it in digests
        }
        return value | {"metadata": metadata | fresh}
    return value


def _without_named_digests(value: Any) -> Any:
    if type(value) is list:
        return list(map(_without_named_digests, value))
    if type(value) is not dict:
        return value
    own = _DIGEST_NAMES if "(type)" in value else ()
    return {name: _without_named_digests(it) for name, it in value.items() if name not in own}


def _digest(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()
