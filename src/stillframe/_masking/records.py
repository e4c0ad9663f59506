"""Masking whole records, so that each keeps the shape of its collection."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeGuard

from stillframe._masking.atoms import masked_atom
from stillframe._masking.id_leaks import require_no_id_leak
from stillframe._masking.keys import GRAPH, KeyMasker
from stillframe._masking.triples import masked_triples
from stillframe._masking.values import Hidden, ValueMasker
from stillframe._records.file_records import FILES
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import (
    ATOMS,
    CLAIMS,
    ENTITIES,
    Fields,
    Record,
)

_ID_FIELDS = {
    ENTITIES: (),
    RELATIONSHIPS: ("source", "target", "discriminator"),
    CLAIMS: ("subject", "object_entity"),
}
# Many formats identify an entity by its name.
_IDENTIFYING = ("id", "name")
# The options with which a format is told which field or column holds ids.
_ID_OPTIONS = ("id", "source", "target")
_MAX_SOUGHT_TEXTS = 64


def id_sources(keyed_by: str | None, options: Mapping[str, str]) -> str:
    """Return a comma-separated description of the fields from which a source's ids are made."""
    return ", ".join(filter(None, (keyed_by, *map(options.get, _ID_OPTIONS))))


def identifying_paths(values: ValueMasker, sources: str) -> frozenset[str]:
    """Return the masked paths that match a field in `sources`, a result of `id_sources`."""
    names = {*_IDENTIFYING, *re.findall(r"\w+", sources)}
    names.update(part.strip() for part in re.split("[,()]", sources) if part.strip())
    properties = values.top.child("properties")
    return frozenset().union(*(properties.child(name).matched for name in names))


def entity_ids_in(collection: str, key: str, value: Fields) -> list[Any]:
    """Return an entity's id, or the ids of the entities that another record links."""
    if collection == ENTITIES:
        return [id_of(key)]
    return [value.get(it) for it in _ID_FIELDS.get(collection, ()) if it != "discriminator"]


class RecordMasker:
    """Masks the key, the value and the local id of records from one source."""

    def __init__(self, values: ValueMasker, *, hides_ids: bool, is_rdf: bool) -> None:
        self.values = values
        self.keys = KeyMasker(values, hides_ids=hides_ids, is_rdf=is_rdf)
        self._is_rdf = is_rdf

    def record(self, record: Record, hidden: Hidden, *, is_rekeyed: bool) -> Record:
        """Return a masked record, or raise `IdLeak` if its id would reveal a masked value.

        The local id of a rekeyed entity starts with the id that it has in its file.
        """
        collection, key, value, local_id = record
        masked = self.value(collection, value, hidden)
        keys_are_ids = self.keys.is_id(collection, key)
        key = self.keys.key(collection, key)
        ids = [masked.get(name) for name in _ID_FIELDS.get(collection, ())]
        if collection != RELATIONSHIPS:
            ids.append(key)

        if local_id is not None:
            sought = [text for _, item in hidden for text in _texts(item)]
            if self.keys.hides_ids and self._is_rdf:
                sought.append(" ")  # Matches every note on a triple, since any may name an id.
            if is_rekeyed and collection == ENTITIES:
                local_id = [self.keys.id(local_id[0]), self._local_id(local_id[1], sought)]
                ids.append(local_id[0])
            else:
                local_id = self._local_id(local_id, sought)

        if hidden and not self.keys.hides_ids and keys_are_ids:
            require_no_id_leak(ids, hidden)
        return Record(collection, key, masked, local_id)

    def value(self, collection: str, value: Fields, hidden: Hidden) -> Fields:
        values, keys = self.values, self.keys
        if collection == ATOMS:
            return masked_atom(value, values, keys, hidden)

        if collection == FILES and value.get("unparsed") and values.rules.fields:
            # No path can find a field in a broken document.
            value = value | {"text": values.whole(value.get("text"))}

        masked = {}
        for name, item in value.items():
            matcher = values.top.child(name)
            if name in _ID_FIELDS.get(collection, ()):
                masked[name] = keys.id(item)
            elif name == "properties" and self._is_rdf and collection == ENTITIES:
                masked[name] = masked_triples(item, values, keys, hidden)
            elif name == "properties" and type(item) is dict:
                masked[name] = values.fields(item, matcher, hidden, keeps_maps=collection == GRAPH)
            elif collection not in _ID_FIELDS:
                masked |= values.fields({name: item}, values.top, hidden)
            else:
                masked[name] = item if name == "directed" else values.value(item, matcher, hidden)

        # A format's own collections repeat a record's id among its properties.
        properties = masked.get("properties")
        if keys.hides_ids and collection not in _ID_FIELDS and _has_text_id(properties):
            masked["properties"]["id"] = keys.id(properties["id"])
        return _resorted(collection, masked)

    def _local_id(self, local_id: Any, sought: list[str]) -> Any:
        """Mask a local id. It has no field paths, so it is searched for the `sought` hidden texts.

        It has no field paths, so it is searched for the `sought` hidden texts.
        """
        if type(local_id) is list:
            return [self._local_id(item, sought) for item in local_id]
        if type(local_id) is dict:
            return {
                self._local_id(name, sought if self._is_rdf else []): self._local_id(item, sought)
                for name, item in local_id.items()
            }
        if type(local_id) is str and (
            len(sought) > _MAX_SOUGHT_TEXTS or any(text in local_id for text in sought)
        ):
            return self.values.whole(local_id)
        return self.values.value(local_id, self.values.nowhere, [])


def _has_text_id(properties: Any) -> TypeGuard[Fields]:
    return type(properties) is dict and type(properties.get("id")) is str


def _resorted(collection: str, masked: Fields) -> Fields:
    """Sort again whatever was sorted by its clear text, so that the order reveals nothing."""
    if collection not in _ID_FIELDS:
        return dict(sorted(masked.items()))

    if "labels" in masked:
        masked["labels"] = sorted(masked["labels"])
    if "directed" in masked:
        masked["source"], masked["target"] = sorted(
            (masked["source"], masked["target"]), key=key_of
        )
    if collection == CLAIMS and type(masked.get("evidence")) is str:
        masked["evidence"] = [masked["evidence"]]
    return masked


def _texts(value: Any) -> Iterator[str]:
    for item in value if type(value) is list else [value]:
        if type(item) is str and item:
            yield item
