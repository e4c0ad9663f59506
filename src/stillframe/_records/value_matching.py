"""Deciding whether a field has a value that a user typed, as in `elev=0`."""

import json
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from stillframe._records.field_lookup import LABEL_PATHS, FieldPath
from stillframe._records.vocabulary import Vocabulary
from stillframe._values.special import SPECIALS

# LightRAG joins the members of a set with this.
SET_SEPARATOR = "<SEP>"
_is_number = re.compile(r"[+-]?(?>[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?").fullmatch
_is_numeric_datatype = re.compile(
    r"http://www\.w3\.org/2001/XMLSchema#(?:decimal|double|float|\w*(?i:integer|int|long|short|byte))"
).fullmatch
# An RDF object in N-Triples spelling, followed by the name of its graph if it has one.
_RDF_TERM = re.compile(
    r"""(?: (?P<text> "(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-fA-F]{4})*+" )
            (?: @[\w-]++ | \^\^<(?P<datatype> [^<>]*+ )> )?
          | <(?P<iri> [^<>]*+ )>
        ) (?: [ ]\S++ )?
    """,
    re.VERBOSE,
)


def literal_text(term: Any) -> str | None:
    """Return the text of an RDF literal without its quotes, language or datatype, else None."""
    parts = _RDF_TERM.fullmatch(term) if type(term) is str else None
    return str(json.loads(parts["text"])) if parts and parts["text"] else None


def value_as_text(value: Any) -> str | None:
    """Return a single value as a user would type it, or None if it has no such spelling."""
    if isinstance(value, str):
        return value
    if value is None or type(value) is bool:
        return json.dumps(value)
    if type(value) is float:
        return repr(value)
    spelled = SPECIALS[type(value)].spell(value) if type(value) in SPECIALS else None
    return spelled if isinstance(spelled, str) else None


class WantedValue:
    """The right side of `FIELD=VALUE`.

    It is read as the type of the stored value. So `0` finds 0, 0.0 and "0", but text is compared
    as text, and `7` does not find "007".
    """

    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self._text = text
        self._vocabulary = vocabulary
        self._number = _number(text)

    def is_in(self, field: Any, path: FieldPath) -> bool:
        """Return whether the field at a path is this value, or has it as a member."""
        if type(field) in (list, dict):
            return any(type(it) is not dict and self.is_in(it, path) for it in field)
        if type(field) is str:
            return self._is_in_text(field, path)
        if type(field) is bool:
            return self._text.lower() == value_as_text(field)
        if type(field) in (int, float, Decimal) and self._number is not None:
            return bool(field == (float(self._number) if type(field) is float else self._number))
        return self._text == value_as_text(field)

    def _is_in_text(self, field: str, path: FieldPath) -> bool:
        if field == self._text or (
            SET_SEPARATOR in field and self._text in field.split(SET_SEPARATOR)
        ):
            return True
        if path in LABEL_PATHS:
            return self._vocabulary.means(self._text, field)

        # Only a field that is named by an IRI holds RDF terms.
        term = _RDF_TERM.fullmatch(field) if ":" in path[-1] else None
        if term is None:
            return False
        if term["text"] is None:
            return self._vocabulary.means(self._text, term["iri"])

        text = json.loads(term["text"])
        if self._number is not None and _is_numeric_datatype(term["datatype"] or ""):
            return self._number == _number(text)
        return bool(text == self._text)


def _number(text: str) -> Decimal | None:
    with suppress(InvalidOperation):
        return Decimal(text) if _is_number(text) else None
    return None
