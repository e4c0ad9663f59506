"""A table, and the records that stand for it and its rows.

A row is an entity. Its id lists the table's name and the values of the key, its type is the table's
name, and its properties are the columns. A table's definition is a record of `TABLES`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import repeat, starmap
from json.encoder import encode_basestring
from operator import itemgetter
from typing import Any, NamedTuple, cast

from stillframe._diff.fields import SPELLING
from stillframe._records.keys import key_of
from stillframe._records.record import ENTITIES, Fields, Record
from stillframe._sources.live.sql import json_cells
from stillframe._values.types import Vector

Cells = Sequence[Any]
Row = dict[str, Any]

_JSON_BLOB_START = re.compile(rb"\s*[{[]")
_FLOAT32_BYTES = 4
_MAX_PLAIN_ID = 2**53 - 1
_UNDECODED = "text"


class UndecodedText(bytes):
    """The bytes of a text that is not valid UTF-8."""


class Holds(Enum):
    """What a column's cells may be, besides plain values."""

    PLAIN = auto()
    JSON_TEXT = auto()
    # The database stores the value, and spells it in its own way.
    JSON_VALUE = auto()
    JSON_TEXT_OR_FLOATS = auto()
    FLOATS = auto()


class Column(NamedTuple):
    """A column. `expression` is the SQL that reads it, if its name does not.

    A generated column is listed only if it is part of the key.
    """

    name: str
    type: str
    holds: Holds = Holds.PLAIN
    expression: str | None = None
    is_generated: bool = False


class ForeignKey(NamedTuple):
    """A foreign key, as the table that it points at sees it.

    `child` is the name of the table that has it, and `child_sql` is how a query names that. The
    rest is left out where foreign keys take no action during a write. `follows` says that the
    child's columns are updated along with the parent's.
    """

    child: str
    child_sql: str
    columns: tuple[str, ...] = ()
    parent_columns: tuple[str, ...] = ()
    acts_on_delete: bool = False
    clears_on_update: bool = False
    follows: bool = False


class Reference(NamedTuple):
    """A foreign key, as its own table's record lists it."""

    columns: list[str]
    parent: str
    parent_columns: list[str]


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table's definition, and the conversion between its rows and records.

    `sql` is how a statement names it, and `only` goes before that to leave out the tables that
    inherit from it. `definition` has the statements that create it, if the database keeps them.
    `referrers` are the foreign keys that point at it, and `references` are its own. `is_index`
    marks a full-text or other virtual table.
    """

    name: str
    sql: str
    only: str = ""
    columns: tuple[Column, ...]
    key: tuple[str, ...]
    definition: tuple[str, ...] = ()
    referrers: tuple[ForeignKey, ...] = ()
    references: tuple[Reference, ...] = ()
    generated: tuple[str, ...] = ()
    has_triggers: bool = False
    is_index: bool = False
    lacks_key: bool = False

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def shape(self) -> Fields:
        """The value of this table's record."""
        columns = [f"{column.name} {column.type}".strip() for column in self.columns]
        value: Fields = {"type": self.name, "columns": columns, "primary_key": list(self.key)}
        if self.references:
            value["foreign_keys"] = [it._asdict() for it in sorted(self.references)]
        return value | ({"sql": list(self.definition)} if self.definition else {})

    def records(self, batch: Sequence[Cells]) -> Iterator[Record]:
        """Return the records of some rows. Work is done by column, so that most runs in C."""
        rows: Iterable[Row] = starmap(_row_maker(self.names), batch)
        for column, cells in zip(self.columns, zip(*batch, strict=True), strict=True):
            if _may_hold_more(column, cells):
                rows = _unpacked(column, cells, rows)

        name = self.name
        values = ({"type": name, "properties": row} for row in rows)
        fields = zip(repeat(ENTITIES), self.keys(batch), values, repeat(None))
        return map(tuple.__new__, repeat(Record), fields)

    def record(self, row: Row) -> Record:
        return next(self.records([[row.get(name) for name in self.names]]))

    def key_of(self, row: Row) -> str:
        cells = (row.get(name) for name in self.key)
        return key_of([self.name, *(bytes(it) if isinstance(it, bytes) else it for it in cells)])

    def row_of(self, value: Fields) -> Row:
        """Return the cells that a record's value stands for."""
        row = dict(value["properties"])
        spellings = row.pop(SPELLING, None)
        spellings = spellings if type(spellings) is dict else {}
        for name, _, holds, *_ in self.columns:
            cell = row.get(name)
            if type(cell) in (dict, list):
                row[name] = json_cells.spelled(cell, spellings.get(name))
            elif type(cell) is Vector and holds is Holds.JSON_TEXT_OR_FLOATS:
                row[name] = cell.data
            elif type(cell) is bytes and spellings.get(name) == _UNDECODED:
                row[name] = UndecodedText(cell)
        return row

    def row_from(self, cells: Cells) -> Row:
        """Return a row as it was read, in a form that compares with those of `row_of`."""
        row = dict(zip(self.names, cells, strict=False))
        for name, _, holds, *_ in self.columns:
            if holds is Holds.JSON_VALUE and row[name]:
                found = json_cells.parsed(row[name], is_spelled=False)
                row[name] = json_cells.spelled(found[0], None) if found else row[name]
        return row

    def keys(self, batch: Sequence[Cells]) -> Iterator[str]:
        """Return what `key_of` gives for each row, by a quicker way for integers and texts."""
        columns = [list(map(itemgetter(self.names.index(name)), batch)) for name in self.key]
        parts: list[Any] = [repeat(encode_basestring(self.name), len(batch))]
        for cells in columns:
            kinds = set(map(type, cells))
            if kinds == {str}:
                parts.append(map(encode_basestring, cells))
            elif kinds == {int} and max(map(abs, cells)) <= _MAX_PLAIN_ID:
                parts.append(map(str, cells))
            else:
                rows = zip(*columns, strict=True)
                return (self.key_of(dict(zip(self.key, it, strict=True))) for it in rows)
        return map("#({})".format, map(",".join, zip(*parts, strict=True)))


@dataclass
class Schema:
    """The tables that can be read, and the reason why each other one cannot.

    `others` creates what belongs to no table, such as views.
    """

    tables: dict[str, Table] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)

    def add(self, table: Table) -> None:
        if SPELLING in table.names:
            self.unread[table.name] = f"it has a column {SPELLING}, which is a reserved name"
        else:
            self.tables[table.name] = table


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def same_cell(one: Any, other: Any) -> bool:
    """Return whether two cells are stored alike. 1 is not 1.0, nor is 1.0 the decimal 1.00."""
    if type(one) is not type(other):
        return False
    return repr(one) == repr(other) if type(one) in (float, Decimal) else bool(one == other)


def differing(wanted: Mapping[str, Any], present: Mapping[str, Any]) -> Row:
    """Return those of the wanted cells that a row does not have."""
    return {
        name: cell
        for name, cell in wanted.items()
        if name not in present or not same_cell(cell, present[name])
    }


@lru_cache
def _row_maker(names: tuple[str, ...]) -> Callable[..., Row]:
    """Return a function from cells to a row. A dict display takes half the time of `dict(zip())`.

    The code holds only numbers. The names reach it as variables.
    """
    places = range(len(names))
    parameters = ", ".join(f"cell{at}" for at in places)
    items = ", ".join(f"name{at}: cell{at}" for at in places)
    variables = {f"name{at}": name for at, name in enumerate(names)}
    return cast(Callable[..., Row], eval(f"lambda {parameters}: {{{items}}}", variables))


def _may_hold_more(column: Column, cells: Cells) -> bool:
    with suppress(TypeError):
        text = "".join(cells)
        return column.holds is not Holds.PLAIN and ("{" in text or "[" in text)

    kinds = set(map(type, cells))
    if UndecodedText in kinds:
        return True
    if column.holds is Holds.PLAIN or not kinds & {str, bytes}:
        return False
    if kinds <= {str, type(None)}:
        return _may_hold_more(column, list(filter(None, cells)))
    return True


def _unpacked(column: Column, cells: Cells, rows: Iterable[Row]) -> Iterator[Row]:
    """Yield rows in which a column's cell is replaced by the JSON or the vector that it holds."""
    name, holds = column.name, column.holds
    alike = json_cells.parsed_alike(cells) if holds is Holds.JSON_TEXT else repeat(None)
    for row, cell, known in zip(rows, cells, alike, strict=False):
        if found := known or _content_of(cell, holds):
            row[name], spelling = found
            if spelling:
                row.setdefault(SPELLING, {})[name] = spelling
        yield row


def _content_of(cell: Any, holds: Holds) -> tuple[Any, str] | None:
    """Return the value and the spelling of a cell, or None if it stands for itself."""
    kind = type(cell)
    if kind is UndecodedText:
        return bytes(cell), _UNDECODED
    if holds is Holds.PLAIN:
        return None
    if kind is str and cell[:1] in "{[ \t\r\n":
        return json_cells.parsed(cell, is_spelled=holds is not Holds.JSON_VALUE)
    if kind is not bytes:
        return None

    found = json_cells.parsed(cell) if _JSON_BLOB_START.match(cell) else None
    if not found and holds is Holds.JSON_TEXT_OR_FLOATS and not len(cell) % _FLOAT32_BYTES:
        return Vector("f32", cell), ""
    return found
