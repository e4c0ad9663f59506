"""The types that a header can give its cells."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

from stillframe._sources.files.tables import notation
from stillframe._sources.files.tables.numbers import parse_float, parse_integer
from stillframe._sources.files.tables.table import TableColumn
from stillframe._values.encoding import encode
from stillframe._values.tagged import from_tagged, to_tagged
from stillframe._values.types import INT64, Duration, Point, PreciseTime, Vector

PARSE_ERRORS = (ValueError, LookupError, ArithmeticError, RecursionError)
INTEGER_KINDS = ("int", "integer", "long", "short", "byte")
VECTOR_TYPES = {
    "byte": "i8",
    "short": "i16",
    "int": "i32",
    "long": "i64",
    "float": "f32",
    "double": "f64",
}

_BOOLEANS = {"true": True, "false": False}
_FLOAT_WORDS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_FORMULA_START = r"(?:[\t\r\n]|\s*+[-=+@＝＋－＠])"
_is_guarded = re.compile(rf"'++{_FORMULA_START}").match
_needs_guard = re.compile(rf"'*+{_FORMULA_START}").match

# A signed number starts like a formula, but a spreadsheet runs nothing for it.
is_formula = re.compile(rf"(?![-+]\d++(?:\.\d++)?\Z){_FORMULA_START}").match


@dataclass(frozen=True)
class CellType:
    """How to parse and write one type of cell.

    `expected` describes a valid cell, for errors. Every value of the type `exact` reads back
    unchanged.
    """

    expected: str
    parse: Callable[[str], Any]
    spell: Callable[[Any], str]
    exact: type | None = None

    def holds(self, value: Any) -> bool:
        if self.exact:
            return type(value) is self.exact
        try:
            return encode(self.parse(self.spell(value))) == encode(value)
        except (*PARSE_ERRORS, TypeError, AttributeError):
            return False


def is_long(value: Any) -> bool:
    return type(value) is int and value in INT64


def spell_json(value: Any) -> str:
    return json.dumps(to_tagged(value), ensure_ascii=False, separators=(",", ":"))


def split_items(text: str, separator: str, *, escapes: bool) -> list[str]:
    """Split an array. With `escapes`, a backslash keeps the next separator inside an item."""
    if escapes and "\\" in text:
        items = re.split(rf"(?<!\\){re.escape(separator)}", text)
        return [item.replace("\\" + separator, separator) for item in items]
    return text.split(separator) if text else []


def join_items(items: list[str], separator: str, *, escapes: bool) -> str:
    if escapes:
        items = [item.replace(separator, "\\" + separator) for item in items]
    return separator.join(items)


def _spell_float(number: float) -> str:
    text = repr(number)
    return _FLOAT_WORDS.get(text, text)


def _storable(value: Any) -> Any:
    """Return a value, after checking that it can be stored while its line is still known."""
    encode(value)
    return value


def _parse_day(text: str) -> date | datetime | PreciseTime:
    """Parse a date, which in Neptune's files may have a time of day."""
    has_time = ":" in text
    return notation.parse_moment(datetime, text, None) if has_time else notation.parse_date(text)


def _moment_type(kind: Any, example: str, zone: str | None) -> CellType:
    return CellType(
        f"a time such as {example}",
        lambda text: notation.parse_moment(kind, text, zone),
        notation.spell_time,
    )


_STRING = CellType("text", str, str, str)
_INTEGER = CellType("a whole number such as 1234", parse_integer, str, int)
_FLOAT = CellType("a number such as 1234.5", parse_float, _spell_float, float)
_BOOLEAN = CellType("true or false", lambda text: _BOOLEANS[text.strip().lower()], json.dumps, bool)

_FIXED: dict[str, CellType] = {
    "string": _STRING,
    "char": _STRING,
    "text": CellType(
        "text",
        lambda text: text[1:] if _is_guarded(text) else text,
        lambda text: "'" + text if _needs_guard(text) else text,
        str,
    ),
    **dict.fromkeys(INTEGER_KINDS, _INTEGER),
    "float": _FLOAT,
    "double": _FLOAT,
    "bool": _BOOLEAN,
    "boolean": _BOOLEAN,
    "date": CellType("a date such as 2024-01-31", _parse_day, notation.spell_time),
    "localtime": _moment_type(time, "13:45:00", None),
    "localdatetime": _moment_type(datetime, "2024-01-31T13:45:00", None),
    "duration": CellType(
        "a duration such as P1M2DT3S",
        lambda text: _storable(notation.parse_duration(text)),
        notation.spell_duration,
    ),
    "json": CellType("JSON", lambda text: _storable(from_tagged(json.loads(text))), spell_json),
}
KINDS = frozenset({*_FIXED, "time", "datetime", "point"})

_KIND_OF_TYPE = {
    str: "string",
    int: "long",
    float: "double",
    bool: "boolean",
    date: "date",
    time: "time",
    datetime: "datetime",
    Duration: "duration",
    Point: "point",
}


def natural_kind(value: Any) -> str | None:
    """Return the usual kind for a value's type, without checking that this value fits it."""
    if type(value) is PreciseTime:
        return _KIND_OF_TYPE[type(value.base)]
    if type(value) is not list:
        return _KIND_OF_TYPE.get(type(value))
    if not value:
        return "string[]"

    item_kind = None if type(value[0]) is list else natural_kind(value[0])
    return item_kind and item_kind + "[]"


def cell_type(column: TableColumn, array_separator: str, *, escapes: bool) -> CellType:
    if column.kind == "vector":
        return _vector_type(column.details, array_separator)
    if column.kind == "bytes":
        return _bytes_type(array_separator)

    item = _scalar_type(column.kind.removesuffix("[]"), column.details)
    if not column.kind.endswith("[]"):
        return item

    return CellType(
        f"a list with {array_separator} between its items, each {item.expected}",
        lambda text: [*map(item.parse, split_items(text, array_separator, escapes=escapes))],
        lambda items: join_items([*map(item.spell, items)], array_separator, escapes=escapes),
    )


def _scalar_type(kind: str, details: Mapping[str, str]) -> CellType:
    if kind == "time":
        return _moment_type(time, "13:45:00+01:00", details.get("timezone"))
    if kind == "datetime":
        return _moment_type(datetime, "2024-01-31T13:45:00Z", details.get("timezone"))
    if kind == "point":
        return CellType(
            "a point such as {x:1.5, y:2}",
            lambda text: _storable(notation.parse_point(text, details)),
            notation.spell_point,
        )
    return _FIXED[kind]


def _bytes_type(separator: str) -> CellType:
    """Return the type of a `byte[]` column. Neo4j's bytes are signed."""

    def parse(text: str) -> bytes:
        numbers = [*map(parse_integer, split_items(text, separator, escapes=False))]
        return Vector.of(numbers, "i8").data

    return CellType(
        f"numbers from -128 to 127 with {separator} between them",
        parse,
        lambda data: separator.join(map(str, Vector("i8", data).tolist())),
    )


def _vector_type(details: Mapping[str, str], separator: str) -> CellType:
    dtype = VECTOR_TYPES[details["coordinatetype"].lower()]
    number = _FLOAT if dtype.startswith("f") else _INTEGER

    def parse(text: str) -> Vector:
        vector = Vector.of([*map(number.parse, text.split(separator))], dtype)
        if str(len(vector)) != details["dimensions"]:
            raise ValueError("the wrong number of dimensions")
        return vector

    return CellType(
        f"{details['dimensions']} numbers with {separator} between them",
        parse,
        lambda vector: separator.join(map(number.spell, vector.tolist())),
    )
