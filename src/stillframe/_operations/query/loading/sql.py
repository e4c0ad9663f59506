"""A state as a SQLite database, with a table for each collection and for each captured table."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any

from stillframe._diff.fields import SPELLING
from stillframe._errors import StorageError
from stillframe._operations.query.content import Content
from stillframe._operations.query.loading.names import UniqueNames
from stillframe._operations.query.loading.values import json_text, plain
from stillframe._operations.query.running.sql import DATABASE
from stillframe._records.atoms import media_type_of
from stillframe._records.keys import RELATIONSHIPS, key_of
from stillframe._records.record import ATOMS, CLAIMS, ENTITIES, Fields, labels_of
from stillframe._sources.live.sql.merge_rules import TABLES
from stillframe._sources.live.sql.tables import quoted
from stillframe._values.types import INT64

Row = Sequence[Any]

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA temp_store = MEMORY;
CREATE TABLE entities (key TEXT, type TEXT, name TEXT, properties TEXT);
CREATE TABLE relationships (key TEXT, source TEXT, type TEXT, target TEXT, properties TEXT);
CREATE TABLE claims (key TEXT, subject TEXT, predicate TEXT, object, object_entity TEXT,
    confidence REAL, evidence TEXT, properties TEXT);
CREATE TABLE atoms (key TEXT, namespace TEXT, content, uri TEXT, media_type TEXT, embedding TEXT,
    properties TEXT);
CREATE TABLE _several_labels (key TEXT, label TEXT);
CREATE VIEW labels AS SELECT key, type AS label FROM entities WHERE type IS NOT NULL
    UNION ALL SELECT key, label FROM _several_labels;
"""
_INDEXES = """
CREATE INDEX _entities_by_key ON entities (key);
CREATE INDEX _relationships_by_source ON relationships (source);
CREATE INDEX _relationships_by_target ON relationships (target);
PRAGMA analysis_limit = 1000;
ANALYZE;
"""


def write(content: Content, folder: Path) -> list[str]:
    try:
        with closing(sqlite3.connect(folder / DATABASE)) as connection:
            connection.executescript(_SCHEMA)
            loader = _Loader(connection, content)
            loader.load()
            connection.commit()
            connection.executescript(_INDEXES)
    except sqlite3.Error as error:
        raise StorageError(
            f"The version could not be loaded for a query: {error}. Nothing was changed."
        ) from error
    return loader.warnings


class _Loader:
    def __init__(self, connection: sqlite3.Connection, content: Content) -> None:
        self._connection = connection
        self._content = content
        self._names = UniqueNames(
            name for (name,) in connection.execute("SELECT name FROM sqlite_master")
        )
        self._several_labels: list[Row] = []
        self.warnings: list[str] = []

    def load(self) -> None:
        row_makers: dict[str, Callable[[str, Fields], Row]] = {
            ENTITIES: self._entity,
            RELATIONSHIPS: _relationship,
            CLAIMS: _claim,
            ATOMS: _atom,
        }
        for collection, make in row_makers.items():
            self._insert(collection, (make(*it) for it in self._content.items(collection)))
        self._insert("_several_labels", self._several_labels)

        self._load_captured_tables()
        for collection in self._content.counts:
            if collection not in row_makers:
                table = self._create(collection, ["key", "properties"])
                items = self._content.items(collection)
                self._insert(table, ((key, json_text(value)) for key, value in items))

    def _entity(self, key: str, value: Fields) -> Row:
        if "labels" in value:
            self._several_labels += [(key, label) for label in labels_of(value)]
        name = self._content.name_of(key, value)
        return key, value.get("type"), name, json_text(value["properties"])

    def _load_captured_tables(self) -> None:
        """Give each table of a captured database its own name and columns again."""
        shapes = self._content.items(TABLES) if TABLES in self._content.counts else ()
        declared = {
            it["type"]: list(map(str, it["columns"]))
            for _, it in shapes
            if type(it.get("type")) is str and type(it.get("columns")) is list and it["columns"]
        }
        if not declared:
            return

        made: dict[str, tuple[str, list[str]]] = {}
        entities = (value for _, value in self._content.items(ENTITIES))
        for name, group in groupby(entities, lambda value: value.get("type", "")):
            if name in declared:
                rows = (value["properties"] for value in group)
                first = next(rows)
                if name not in made:
                    columns = _column_names(declared[name], first)
                    made[name] = self._create(name, columns), columns
                table, columns = made[name]
                for batch in ([first], rows):
                    self._insert(table, _cells(batch, columns))

        for name in declared.keys() - made.keys():
            self._create(name, _column_names(declared[name], {}))

    def _create(self, wanted: str, columns: Sequence[str]) -> str:
        """Create a table, and return the name that it got."""
        name = self._names.claim(f"_{wanted}" if wanted.lower().startswith("sqlite_") else wanted)
        if name != wanted:
            self.warnings.append(f"The name {wanted} is taken, so that table is called {name}.")
        names = map(quoted, map(UniqueNames().claim, columns))
        self._connection.execute(f"CREATE TABLE {quoted(name)} ({', '.join(names)})")
        return name

    def _insert(self, table: str, rows: Iterable[Row]) -> None:
        width = len(self._connection.execute(f"SELECT * FROM {quoted(table)} LIMIT 0").description)
        marks = ", ".join("?" * width)
        self._connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)


def _column_names(declared: Sequence[str], row: Fields) -> list[str]:
    """Return the name in each "name type". Either may hold spaces, so a row's fields decide."""
    names = []
    for column in declared:
        fitting = (it for it in row if it != SPELLING and f"{column} ".startswith(f"{it} "))
        names.append(max(fitting, key=len, default=column.partition(" ")[0]))
    return names


def _cells(rows: Iterable[Fields], columns: Sequence[str]) -> Iterator[Row]:
    return ([_cell(row.get(name)) for name in columns] for row in rows)


def _cell(value: Any) -> Any:
    """Return a value as SQLite can hold it. Lists and maps become JSON."""
    kind = type(value)
    if value is None or kind in (str, bytes, bool, float) or (kind is int and value in INT64):
        return value
    if kind not in (int, list, dict):
        value = plain(value)
    return json_text(value) if kind is int or type(value) in (list, dict) else value


def _relationship(key: str, value: Fields) -> Row:
    source, target = key_of(value["source"]), key_of(value["target"])
    return key, source, value.get("type"), target, json_text(value["properties"])


def _claim(key: str, value: Fields) -> Row:
    return (
        key,
        key_of(value["subject"]),
        value["predicate"],
        _cell(value.get("object")),
        key_of(value["object_entity"]) if "object_entity" in value else None,
        _cell(value.get("confidence")),
        json_text(value.get("evidence", [])),
        json_text(value["properties"]),
    )


def _atom(key: str, value: Fields) -> Row:
    media_type = media_type_of(value)
    namespace = value.pop("namespace", None)
    content, uri, embedding = (_cell(value.pop(it, None)) for it in ("content", "uri", "embedding"))
    value.pop("media_type", None)
    path = "/".join(map(str, namespace)) if type(namespace) is list else _cell(namespace)
    return key, path, content, uri, media_type, embedding, json_text(value)
