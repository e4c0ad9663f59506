"""The `key` of a capture: identifying entities by their fields. `file_ids.py` is the way back.

An entity's new id is the value of the one key field, or the list of the values of several. Where
a value is missing, or two entities share them, the file's id is appended to that list, so that no
entity is merged with another and no relationship changes its ends.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import CLAIMS, ENTITIES, Fields, Record, with_ends
from stillframe._records.spill import SpillList, SpillMap
from stillframe._records.stored import encode_record
from stillframe._values.encoding import decode, encode

_RUN_BYTES = 24 * 1024 * 1024


def rekeyed(
    records: Iterable[Record], fields: Sequence[str], warn: Callable[[str], None]
) -> Iterator[Record]:
    """Yield records keyed by fields. An entity's local id becomes [file's id, former local id]."""
    with (
        closing(SpillList(sort=False, run_bytes=_RUN_BYTES)) as held,
        closing(SpillMap()) as uses,
        closing(SpillMap()) as new_keys,
    ):
        unseen, has_entities = set(fields), False
        for collection, key, value, local_id in records:
            if collection == ENTITIES:
                values = key_values(key, value, fields)
                unseen -= {name for name, it in zip(fields, values, strict=True) if it is not None}
                has_entities = True
                uses[key_of(values)] = (uses.get(key_of(values)) or 0) + 1
            data = encode_record(collection, key, value)
            held.add((collection, key, data, encode(local_id)), len(key) + len(data))

        if unseen and has_entities:
            raise InvalidInput(
                f"No entity has the field {', '.join(sorted(unseen))}. Nothing was stored.",
                hint="`key=...` takes names of properties, or `id`, `name` and `type`.",
            )

        unclear = 0
        for collection, key, data, local in held:
            if collection == ENTITIES:
                value = decode(data)
                values = key_values(key, value, fields)
                if None in values or uses.get(key_of(values)) > 1:
                    values.append(id_of(key))
                    unclear += 1
                new_key = key_from_values(values)
                new_keys[key] = new_keys.get(key) or new_key
                yield Record(ENTITIES, new_key, value, [id_of(key), decode(local)])

        if unclear:
            warn(
                f"Entities whose {', '.join(fields)} is missing or not unique: {unclear:,}."
                " Their ids tell them apart."
            )

        def new_id(id: Any) -> Any:
            new_key = new_keys.get(key_of(id))
            return [*[None] * len(fields), id] if new_key is None else id_of(new_key)

        for collection, key, data, local in held:
            if collection != ENTITIES:
                yield with_ids(Record(collection, key, decode(data), decode(local)), new_id)


def key_values(key: str, entity: Fields, fields: Sequence[str]) -> list[Any]:
    """Return an entity's value for each key field, with None for one that it lacks."""
    structure = {"id": id_of(key), "name": entity.get("name"), "type": entity.get("type")}
    properties = entity["properties"]
    names = (name.removeprefix("properties.") for name in fields)
    return [properties.get(name, structure.get(name)) for name in names]


def key_from_values(values: list[Any]) -> str:
    """Return the key of the entity with these values. A lone value is the id itself."""
    return key_of(values[0] if len(values) == 1 else values)


def with_ids(record: Record, new_id: Callable[[Any], Any]) -> Record:
    """Return the record with each entity id that it mentions replaced."""
    value = record.value
    if record.collection == RELATIONSHIPS:
        return with_ends(value, new_id(value["source"]), new_id(value["target"]), record.local_id)
    if record.collection == CLAIMS:
        ends = {name: new_id(value[name]) for name in ("subject", "object_entity") if name in value}
        return record._replace(value=value | ends)
    return record
