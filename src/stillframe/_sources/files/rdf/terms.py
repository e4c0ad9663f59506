"""Terms as records hold them: in N-Triples spelling, which is ours to keep stable.

A record's property is a predicate and a sorted list of tails. A tail is what follows the
predicate on an N-Quads line: the object, then the graph's name if it has one.
"""

import re
from collections.abc import Iterator
from json.encoder import encode_basestring
from typing import Any

from stillframe._records.record import Fields, labels_of

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
XSD = "http://www.w3.org/2001/XMLSchema#"
OWL = "http://www.w3.org/2002/07/owl#"
PLAIN_DATATYPE = f"{XSD}string"
RDF_TYPE = f"<{RDF}type>"

# A literal's text with its quotes. A pattern that looks for other terms must pass over these.
QUOTED_TEXT = r'"(?:[^"\\]|\\.)*+"'
LANGUAGE = r"[a-z]+(?:-[a-z0-9]+)*"
FORBIDDEN = r'\x00-\x20<>"{}|^`\\'
_IRI = rf"<(?:[^{FORBIDDEN}]|\\u00[0-7][0-9A-F])*+>"
_BLANK = r"_:[A-Za-z0-9_]+"
_RESOURCE = rf"(?:{_IRI}|{_BLANK})"
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u00[01][0-9a-f])*+"'
_LITERAL = rf"{_STRING}(?:@{LANGUAGE}(?:--ltr|--rtl)?|\^\^{_IRI})?"

_forbidden = re.compile(f"[{FORBIDDEN}]")
is_absolute_iri = re.compile(rf"[A-Za-z][A-Za-z0-9+.-]*:[^{FORBIDDEN}]*").fullmatch
is_resource = re.compile(_RESOURCE).fullmatch
split_tail = re.compile(
    rf"(?P<object>(?:<<\( {_RESOURCE} {_IRI} )*+(?:{_RESOURCE}|{_LITERAL})(?: \)>>)*+)"
    rf"(?: (?P<graph>{_RESOURCE}))?"
).fullmatch
spell_string = encode_basestring


def spell_iri(iri: str) -> str:
    return f"<{_forbidden.sub(_escape, iri)}>"


def _escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04X}"


def name_of(term: str) -> str:
    """Return a resource as an id, type or property name. An absolute IRI loses its brackets."""
    return iri if term[0] == "<" and is_absolute_iri(iri := term[1:-1]) else term


def term_named(name: Any) -> str | None:
    """Return the term that `name_of` gave this name, or None if it is not an RDF name."""
    if type(name) is not str:
        return None
    if is_absolute_iri(name):
        return f"<{name}>"
    return name if is_resource(name) else None


def pairs_of(entity: Fields) -> Iterator[tuple[str, Any]]:
    """Yield the predicate's name and the tail of each triple that an entity holds."""
    for label in labels_of(entity):
        yield name_of(RDF_TYPE), term_named(label) or label
    for name, tails in entity.get("properties", {}).items():
        for tail in tails if type(tails) is list else [tails]:
            yield name, tail
