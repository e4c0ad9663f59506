"""Masking whole records, so that each keeps the shape of its collection."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeGuard

from stillframe._masking.atoms import masked_atom
from stillframe._masking.giveaways import require_no_giveaway
from stillframe._masking.keys import GRAPH, KeyMasker
from stillframe._masking.triples import masked_triples
from stillframe._masking.values import Hidden, ValueMasker
from stillframe._records.keys import RELATIONSHIPS, key_of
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
    """The fields from which a source's ids are made, with commas between. It may be prose."""
    return ", ".join(filter(None, (keyed_by, *map(options.get, _ID_OPTIONS))))


def identifying_paths(values: ValueMasker, sources: str) -> frozenset[str]:
    """The paths that match a field from which ids are made. `id_sources` gives `sources`."""
    names = {*_IDENTIFYING, *re.findall(r"\w+", sources)}
    names.update(part.strip() for part in re.split("[,()]", sources) if part.strip())
    properties = values.top.child("properties")
    return frozenset().union(*(properties.child(name).matched for name in names))


class RecordMasker:
    def __init__(self, values: ValueMasker, *, hides_ids: bool, is_rdf: bool) -> None:
        self.values = values
        self.keys = KeyMasker(values, hides_ids=hides_ids, is_rdf=is_rdf)
        self._is_rdf = is_rdf

    def record(self, record: Record, hidden: Hidden, *, is_rekeyed: bool) -> Record:
        """Refuse a record whose id would give away what was masked in it.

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
                sought.append(" ")  # In every note on a triple, which may name an id.
            if is_rekeyed and collection == ENTITIES:
                local_id = [self.keys.id(local_id[0]), self._local_id(local_id[1], sought)]
                ids.append(local_id[0])
            else:
                local_id = self._local_id(local_id, sought)

        if hidden and not self.keys.hides_ids and keys_are_ids:
            require_no_giveaway(ids, hidden)
        return Record(collection, key, masked, local_id)

    def value(self, collection: str, value: Fields, hidden: Hidden) -> Fields:
        values, keys = self.values, self.keys
        if collection == ATOMS:
            return masked_atom(value, values, keys, hidden)

        masked = {}
        for name, item in value.items():
            place = values.top.child(name)
            if name in _ID_FIELDS.get(collection, ()):
                masked[name] = keys.id(item)
            elif name == "properties" and self._is_rdf and collection == ENTITIES:
                masked[name] = masked_triples(item, values, keys, hidden)
            elif name == "properties" and type(item) is dict:
                masked[name] = values.fields(item, place, hidden, keeps_maps=collection == GRAPH)
            elif collection not in _ID_FIELDS:
                masked |= values.fields({name: item}, values.top, hidden)
            else:
                masked[name] = item if name == "directed" else values.value(item, place, hidden)

        # A format's own collections repeat a record's id among its properties.
        properties = masked.get("properties")
        if keys.hides_ids and collection not in _ID_FIELDS and _has_text_id(properties):
            masked["properties"]["id"] = keys.id(properties["id"])
        return _in_order(collection, masked)

    def _local_id(self, local_id: Any, sought: list[str]) -> Any:
        """A local id has no field paths, but it may copy what one of them hid."""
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


def _in_order(collection: str, masked: Fields) -> Fields:
    """What was sorted by its clear text is sorted again, so that the order tells nothing."""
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
