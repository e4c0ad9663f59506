"""The typed columns that Ladybug needs, chosen from the values that a table's rows have."""

import secrets
from collections import defaultdict
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from stillframe._operations.query.loading.names import UniqueNames
from stillframe._operations.query.loading.values import json_text, plain
from stillframe._records.record import Fields
from stillframe._sources.files.tables.rows import quoted_cell
from stillframe._values.types import INT64, Vector

KEY = "_key"
# Some releases of Ladybug take this for null even between quotes, so no text may equal it.
NULL_TEXT = secrets.token_hex(8)
# Ladybug cannot read every list of texts from CSV. So each text follows this mark, and is cut out.
ITEM_MARK = "\x1f"

_RESERVED = (KEY, "_id", "_label", "_src", "_dst", "_nodes", "_rels", "_length", "_direction")
_MAX_EXACT_IN_DOUBLE = 2**53
_SIMPLE_KINDS = {str: "STRING", float: "DOUBLE", bool: "BOOL", date: "DATE", type(None): None}
# The first type whose kinds of value cover a column's is chosen. Any other column is text.
_TYPES = {
    "STRING": {"STRING"},
    "INT64": {"INT64", "long"},
    "DOUBLE": {"INT64", "DOUBLE"},
    "BOOL": {"BOOL"},
    "DATE": {"DATE"},
    "TIMESTAMP": {"TIMESTAMP"},
    "TIMESTAMP_TZ": {"TIMESTAMP_TZ"},
    "STRING[]": {"STRING[]", "empty"},
    "INT64[]": {"INT64[]", "empty"},
    "DOUBLE[]": {"INT64[]", "DOUBLE[]", "empty"},
}


class ColumnNames(dict[str, str]):
    """The column of each property. It is the same in all tables, since a pattern may span them."""

    def __init__(self) -> None:
        self._names = UniqueNames(_RESERVED)

    def __missing__(self, name: str) -> str:
        self[name] = self._names.claim(name)
        return self[name]


class Columns:
    """The columns of one table. Call `note` with each row, then `settle`, and then `spelled`."""

    def __init__(self) -> None:
        self._kinds: dict[str, set[str | None]] = defaultdict(set)
        self.types: dict[str, str] = {}

    def note(self, row: Fields) -> None:
        kinds = self._kinds
        for name, value in row.items():
            kinds[name].add("STRING" if type(value) is str else _kind(value))

    def settle(self) -> None:
        for name, kinds in self._kinds.items():
            fitting = (it for it, covered in _TYPES.items() if kinds - {None} <= covered)
            self.types[name] = next(fitting, "STRING")

    def mixed(self) -> list[str]:
        """Return the properties in which numbers had to become text."""
        numbers = {"INT64", "long", "DOUBLE"}
        texts = (name for name, type in self.types.items() if type == "STRING")
        return [name for name in texts if self._kinds[name] & numbers]

    def spelled(self, row: Fields) -> list[str]:
        return [_cell(row.get(name), type) for name, type in self.types.items()]


def _kind(value: Any) -> str | None:
    kind = type(value)
    if kind in _SIMPLE_KINDS:
        return _SIMPLE_KINDS[kind]
    if kind is int and value in INT64:
        return "INT64" if abs(value) <= _MAX_EXACT_IN_DOUBLE else "long"
    if kind is datetime:
        return "TIMESTAMP_TZ" if value.tzinfo else "TIMESTAMP"
    if kind in (Decimal, UUID, Vector):
        return _kind(plain(value))
    if kind is not list:
        return "other"

    items = set(map(_kind, value)) if {str, int, float} >= set(map(type, value)) else {"other"}
    if items == {"STRING"} and ITEM_MARK not in "".join(value):
        return "STRING[]"
    if items <= {"INT64", "DOUBLE"}:
        return "DOUBLE[]" if "DOUBLE" in items else "INT64[]" if items else "empty"
    return "other"


def _cell(value: Any, column_type: str) -> str:
    if value is None:
        return NULL_TEXT if column_type.startswith("STRING") else ""
    kind = type(value)
    if kind is str:
        return quoted_cell(value)
    if column_type == "TIMESTAMP_TZ":
        value = value.astimezone(UTC)
    if kind not in (int, float, bool, list, dict):
        value = plain(value)

    if column_type in ("INT64", "DOUBLE", "BOOL"):
        return repr(value)
    if column_type == "STRING[]":
        return quoted_cell("".join(ITEM_MARK + item for item in value))
    if column_type.endswith("[]"):
        return quoted_cell(repr(value))
    return quoted_cell(value if type(value) is str else json_text(value))
