"""Stillframe's own JSON Lines, which carries every collection and type of value.

    {"collection":"entities","key":"ada","value":{"type":"Person","properties":{"born":1815}}}

A hand-written line may leave out `properties`, and a relationship may leave out its key.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._records.atoms import atom_value
from stillframe._records.encoded_rows import JOINT
from stillframe._records.keys import RELATIONSHIPS, id_of, key_of, relationship_key, repeat_key
from stillframe._records.record import (
    ATOMS,
    CLAIMS,
    ENTITIES,
    STANDARD_COLLECTIONS,
    Fields,
    Record,
    entity_record,
    with_ends,
)
from stillframe._sources.files.interface import (
    Content,
    FileFormat,
    InputFile,
    Output,
    Reading,
    on_use,
)
from stillframe._sources.files.json_stream import head_text, open_json
from stillframe._sources.files.text_output import create_text, to_json
from stillframe._values.tagged import from_tagged, to_tagged

_Shape = Mapping[str, tuple[type, ...]]

_ANY: tuple[type, ...] = ()
_LINE: _Shape = {"collection": (str,), "key": (str,), "value": (dict,)}
_ENTITY: _Shape = {"type": (str,), "labels": (list,), "name": (str,), "properties": (dict,)}
_RELATIONSHIP: _Shape = {
    "source": _ANY,
    "target": _ANY,
    "type": (str,),
    "directed": (bool,),
    "discriminator": _ANY,
    "properties": (dict,),
}
_CLAIM: _Shape = {
    "subject": _ANY,
    "predicate": (str,),
    "object": _ANY,
    "object_entity": _ANY,
    "confidence": (float, int),
    "evidence": (list,),
    "properties": (dict,),
}
_WORDS = {str: "text", dict: "an object", list: "a list", bool: "true or false", float: "a number"}

_find_ordinal = re.compile(r"#([2-9]|[1-9][0-9]{1,17})\]?\Z").search
_starts_like_ours = re.compile(r'\[?\s*\{\s*"(collection|key|value)"\s*:').match


def _recognises(file: InputFile) -> int:
    head = head_text(file)
    if '"collection"' not in head or '"value"' not in head:
        return 0

    # If the first line is damaged, match on a later one, so that the reader can report it.
    return 3 if _starts_like_ours(head) else int('\n{"collection"' in head)


def _read(files: Sequence[InputFile], reading: Reading) -> Iterator[Record]:
    for file in files:
        with open_json(file) as stream:
            for line in stream.lines(reading):
                text = stream.value_text
                try:
                    record = line_record(line, may_hold_tags="$" in text or "\\u0024" in text)
                except InvalidInput as error:
                    raise stream.error(str(error).removesuffix("."), hint=error.hint) from None
                yield record


def line_record(line: Any, *, may_hold_tags: bool) -> Record:
    _check(line, _LINE, "a line", required=("collection", "value"))
    collection, key, value = line["collection"], line.get("key"), line["value"]
    if may_hold_tags:
        value = from_tagged(value)

    if collection == RELATIONSHIPS:
        return _relationship(key, value)
    if key is None:
        raise InvalidInput("a line needs 'key'")
    if collection == ENTITIES:
        return _entity(key, value)
    if collection == CLAIMS:
        return _claim(key, value)
    if not collection or type(value) is not dict:
        raise InvalidInput("a record needs the name of a collection, and an object as its value")
    if JOINT in collection:
        raise InvalidInput(f"the collection's name {collection!r:.80} holds a control character")
    if collection == ATOMS:
        _check_id_key(ATOMS, key)
        value = atom_value(value)
    return Record(collection, key, value)


def _entity(key: str, value: Fields) -> Record:
    _check(value, _ENTITY, "an entity")
    _check_id_key(ENTITIES, key)
    value.setdefault("properties", {})

    if "labels" in value:
        if any(type(label) is not str for label in value["labels"]):
            raise InvalidInput("an entity's labels must be text")
        value = entity_record(key, **value).value
    return Record(ENTITIES, key, value)


def _relationship(key: str | None, value: Fields) -> Record:
    _check(value, _RELATIONSHIP, "a relationship", required=("source", "target"))
    value.setdefault("properties", {})
    record = with_ends(value, value["source"], value["target"])
    if key is None or key == record.key:
        return record

    as_written = relationship_key(
        value["source"],
        value.get("type"),
        value["target"],
        directed=value.get("directed", True),
        discriminator=value.get("discriminator"),
    )
    if key == as_written:
        return record
    if _is_repeat(RELATIONSHIPS, key, record.key):
        return record._replace(key=key)

    raise InvalidInput(
        f"the key {key!r:.200} does not agree with the value, whose key is {record.key!r:.200}",
        hint="A relationship's key can be left out.",
    )


def _claim(key: str, value: Fields) -> Record:
    _check(value, _CLAIM, "a claim", required=("subject", "predicate"))
    _check_id_key(CLAIMS, key)
    if ("object" in value) == ("object_entity" in value):
        raise InvalidInput("a claim needs either 'object' or 'object_entity'")

    value.setdefault("properties", {})
    if value.get("evidence") == []:
        del value["evidence"]
    return Record(CLAIMS, key, value)


def _check(fields: Any, shape: _Shape, what: str, *, required: Sequence[str] = ()) -> None:
    if type(fields) is not dict:
        raise InvalidInput(f"{what} must be an object")

    for name, item in fields.items():
        kinds = shape.get(name)
        if kinds is None:
            raise InvalidInput(
                f"{what} has no field {name!r:.80}",
                hint=f"Its fields are {', '.join(shape)}. Your own go in the value's `properties`.",
            )
        if kinds and type(item) not in kinds:
            raise InvalidInput(f"the {name!r} of {what} must be {_WORDS[kinds[0]]}")

    for name in required:
        if name not in fields:
            raise InvalidInput(f"{what} needs {name!r}")


def _check_id_key(collection: str, key: str) -> None:
    if not key.startswith("#"):
        return

    try:
        plain = key_of(id_of(key))
    except (ValueError, RecursionError):
        plain = None

    if plain is None or not (key == plain or _is_repeat(collection, key, plain)):
        raise InvalidInput(
            f"{key!r:.200} is not a key",
            hint='After "#" comes an id as compact JSON: #7 is the number, and #"#a" the text #a.',
        )


def _is_repeat(collection: str, key: str, first: str) -> bool:
    ordinal = _find_ordinal(key)
    return ordinal is not None and key == repeat_key(collection, first, int(ordinal[1]))


def _write(content: Content, output: Output) -> None:
    others = sorted(set(content.counts) - set(STANDARD_COLLECTIONS))
    with create_text(output, "records.jsonl") as text:
        for collection in (*STANDARD_COLLECTIONS, *others):
            for record in content.records(collection):
                value = to_tagged(record.value)
                line = {"collection": collection, "key": record.key, "value": value}
                text.write(to_json(line) + "\n")


FORMAT = FileFormat(
    name="stillframe",
    recognises=_recognises,
    read=_read,
    write=_write,
    splice=on_use(f"{__name__}_splicer", "splice"),
    suffixes=(".jsonl", ".ndjson"),
    keeps_keys=True,
)
