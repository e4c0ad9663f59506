"""Records as triples. Those read from RDF give their triples back; the rest are translated."""

import base64
import hashlib
from collections.abc import Iterator
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from stillframe._records.keys import RELATIONSHIPS, id_of, key_of
from stillframe._records.record import CLAIMS, ENTITIES, Fields, Record, labels_of
from stillframe._sources.files.rdf.terms import (
    RDF,
    RDF_TYPE,
    RDFS,
    XSD,
    spell_string,
    split_tail,
    term_named,
)
from stillframe._sources.files.text_output import to_json
from stillframe._values.tagged import to_tagged

Triple = tuple[str, str, str]

_UNTYPED_LINK = "relatedTo"
_HASH_DIGITS = 32
_XSD_TYPES = {date: "date", time: "time", datetime: "dateTime"}
_FLOAT_WORDS = {"nan": "NaN", "inf": "INF", "-inf": "-INF"}


def triples_of(record: Record, base: str) -> Iterator[Triple]:
    """Yield each subject, predicate and tail. Names that are not IRIs are put under `base`."""
    value = record.value
    if record.collection == ENTITIES:
        yield from _entity(id_of(record.key), value, base)
    elif record.collection == RELATIONSHIPS:
        yield from _relationship(record, base)
    elif record.collection == CLAIMS:
        yield from _claim(record, base)
    else:
        subject = _resource(id_of(record.key), base, quote(record.collection, safe=""))
        yield subject, RDF_TYPE, _resource(record.collection, base, "type")
        yield from _described(subject, _other_fields(value), base)


def _entity(id: Any, value: Fields, base: str) -> Iterator[Triple]:
    subject = _resource(id, base, "entity")
    for label in labels_of(value):
        yield subject, RDF_TYPE, _resource(label, base, "type")
    if "name" in value:
        yield subject, f"<{RDFS}label>", spell_string(value["name"])
    if not labels_of(value) and not term_named(id):
        yield subject, RDF_TYPE, f"<{RDFS}Resource>"
    yield from _described(subject, value["properties"], base)


def _relationship(record: Record, base: str) -> Iterator[Triple]:
    value = record.value
    triple = (
        _resource(value["source"], base, "entity"),
        _predicate(value.get("type", _UNTYPED_LINK), base),
        _resource(value["target"], base, "entity"),
    )
    yield triple

    if fields := _other_fields(value, "source", "type", "target"):
        digest = hashlib.sha256(record.key.encode()).hexdigest()[:_HASH_DIGITS]
        yield from _statement(_resource(digest, base, "relationship"), triple, fields, base)


def _claim(record: Record, base: str) -> Iterator[Triple]:
    """Yield triples that describe a claim without asserting it, since it may be false."""
    value = record.value
    if "object_entity" in value:
        object = _resource(value["object_entity"], base, "entity")
    else:
        object = _literal(value.get("object"))

    subject = _resource(value["subject"], base, "entity")
    triple = (subject, _predicate(value["predicate"], base), object)
    fields = _other_fields(value, "subject", "predicate", "object", "object_entity")
    yield from _statement(_resource(id_of(record.key), base, "claim"), triple, fields, base)


def _statement(subject: str, triple: Triple, fields: Fields, base: str) -> Iterator[Triple]:
    yield subject, RDF_TYPE, f"<{RDF}Statement>"
    for role, term in zip(("subject", "predicate", "object"), triple, strict=True):
        yield subject, f"<{RDF}{role}>", term
    yield from _described(subject, fields, base)


def _other_fields(value: Fields, *used: str) -> Fields:
    properties = value.get("properties")
    if type(properties) is not dict:
        return value
    return {name: value[name] for name in value if name not in (*used, "properties")} | properties


def _described(subject: str, fields: Fields, base: str) -> Iterator[Triple]:
    for name, value in fields.items():
        predicate = _predicate(name, base)
        may_hold_tails = type(value) is list and term_named(name) is not None
        for item in value if type(value) is list else [value]:
            if item is not None:
                yield (
                    subject,
                    predicate,
                    item if may_hold_tails and _is_tail(item) else _literal(item),
                )


def _is_tail(item: Any) -> bool:
    parts = split_tail(item) if type(item) is str else None
    return parts is not None and _is_balanced(parts["object"])


def _is_balanced(term: str) -> bool:
    opened = closed = 0
    while term.startswith("<<( "):
        opened += 1
        term = term.split(" ", 3)[3]
    while term.endswith(" )>>"):
        closed += 1
        term = term.removesuffix(" )>>")
    return opened == closed


def _resource(name: Any, base: str, kind: str) -> str:
    return term_named(name) or f"<{base}{kind}/{quote(key_of(name), safe='')}>"


def _predicate(name: str, base: str) -> str:
    term = _resource(name, base, "property")
    return term if term.startswith("<") else _resource(quote(name), base, "property")


def _literal(value: Any) -> str:
    kind = type(value)
    if kind is str:
        return spell_string(value)

    if kind is bool:
        text, datatype = str(value).lower(), "boolean"
    elif kind is int:
        text, datatype = format(Decimal(value), "f"), "integer"
    elif kind is float:
        text, datatype = _FLOAT_WORDS.get(repr(value), repr(value)), "double"
    elif kind is Decimal and value.is_finite():
        text, datatype = format(value, "f"), "decimal"
    elif kind is bytes:
        text, datatype = base64.b64encode(value).decode(), "base64Binary"
    elif kind in _XSD_TYPES:
        text, datatype = value.isoformat(), _XSD_TYPES[kind]
    else:
        return f"{spell_string(to_json(to_tagged(value)))}^^<{RDF}JSON>"
    return f'"{text}"^^<{XSD}{datatype}>'
