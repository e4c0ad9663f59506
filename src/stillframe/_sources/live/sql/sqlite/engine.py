"""Reading and writing a SQLite file that its program may have open."""

import importlib
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from stillframe._errors import InvalidInput, SourceError, StillframeError, StorageError
from stillframe._sources.live.sql import engine
from stillframe._sources.live.sql.engine import (
    Engine,
    Rejected,
    Step,
    Write,
    locked,
    refusal,
    select_sql,
)
from stillframe._sources.live.sql.sqlite import checks
from stillframe._sources.live.sql.sqlite.rowids import add_rowids
from stillframe._sources.live.sql.sqlite.schema import entries, read_schema
from stillframe._sources.live.sql.tables import Cells, Row, Schema, Table, UndecodedText, quoted
from stillframe._storage.schema import is_repository

_FIRST = re.compile(
    r"CREATE (VIRTUAL )?TABLE\b|CREATE VIEW\b|PRAGMA (user_version|application_id) = -?\d+$"
)
_LAST = re.compile(r"CREATE (UNIQUE )?INDEX\b|CREATE TRIGGER\b")
_OWN_POLICY = re.compile(r"\bON\s+CONFLICT\b", re.IGNORECASE)
_ONLY_IN_PROGRAM = re.compile(r"(no such|unknown) (collation|function|module|tokenizer)")
_BAD_DATA = (sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_ERROR)
_PRIMARY_CODE = 0xFF


class SqliteEngine(Engine):
    """One SQLite file. `rowids` has patterns for the tables whose rowids are always captured."""

    def __init__(self, path: Path, rowids: Sequence[str] = ()) -> None:
        self._path = path
        self._rowids = list(rowids)
        self._connection: sqlite3.Connection
        self._files_as_read: list[tuple[int, int]] = []
        self._is_as_read = False

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[None]:
        is_new = writes and not self._path.exists()
        try:
            if not writes:
                self._files_as_read = self._file_states()
            self._connection = self._writer() if writes else self._reader()
            self._is_as_read = self._file_states() == self._files_as_read
            # Closing without a commit rolls back.
            with closing(self._connection):
                yield
                self._connection.commit()
        except sqlite3.Error as error:
            raise self._explained(error) from error
        finally:
            if is_new and self._path.exists() and not self._path.stat().st_size:
                self._path.unlink()

    def schema(self) -> Schema:
        if any(entry.module == "vec0" for entry in entries(self._connection)):
            _load_sqlite_vec(self._connection)
        schema = read_schema(self._connection)
        if is_repository(schema.tables):
            raise InvalidInput(
                f"{self._path.name} is the database of a Stillframe repository, and no source.",
                hint="`repo.push(REMOTE)` makes a copy of a repository.",
            )
        add_rowids(self._connection, schema, self._rowids)
        return schema

    def scan(self, table: Table, further: Sequence[str] = ()) -> Iterator[Sequence[Cells]]:
        query, count = select_sql(table), 0
        self._connection.text_factory = str
        try:
            cursor = self._connection.execute(query)
            while batch := cursor.fetchmany(engine.BATCH_ROWS):
                count += len(batch)
                yield batch
            return
        except sqlite3.OperationalError as error:
            if "decode" not in str(error):
                raise
        finally:
            self._connection.text_factory = _text

        # Some text is not UTF-8. The rest of the table is read in the slower way that allows that.
        cursor = self._connection.execute(f"{query} LIMIT -1 OFFSET {count}")
        yield from iter(lambda: cursor.fetchmany(engine.BATCH_ROWS), [])

    def fetch(self, table: Table, addresses: Sequence[Row]) -> Iterator[Cells]:
        for address in addresses:
            query = f"{select_sql(table)} WHERE {_assigned(table, address, ' AND ')}"
            yield from self._connection.execute(query, [*address.values()]).fetchall()

    def run(self, steps: Sequence[Step]) -> None:
        connection = self._connection
        connection.execute("SAVEPOINT steps")
        try:
            for step in steps:
                for statement, row in self._statements(step):
                    if not connection.execute(statement, row).rowcount:
                        raise Rejected("a trigger passes over the change")
        except (sqlite3.Error, OverflowError, Rejected) as error:
            if _code(error) not in (0, *_BAD_DATA):
                raise
            if _ONLY_IN_PROGRAM.search(str(error)):
                raise refusal(
                    f"{steps[0].table.name}: {error}",
                    hint="Writing this table needs something that its program adds to SQLite."
                    " Choose the other tables with `type=...`.",
                ) from error
            if not connection.in_transaction:
                # A trigger has rolled back, so any further statement would be committed at once.
                raise refusal(f"{steps[0].table.name}: {error}") from error
            connection.execute("ROLLBACK TO steps")
            connection.execute("RELEASE steps")
            raise Rejected(str(error)) from error
        connection.execute("RELEASE steps")

    def run_together(self, steps: Sequence[Step]) -> None:
        raise Rejected("foreign keys are checked only at the end, so they are not the cause")

    def exposed_tables(self, write: Write) -> list[Table]:
        written = {name.lower() for name in write.goals}
        reached = checks.reached_tables(entries(self._connection), written)
        return [table for name, table in write.tables.items() if name.lower() in reached]

    @contextmanager
    def without_triggers(self, tables: Sequence[Table]) -> Iterator[None]:
        """Drop the triggers and create them again, which no other connection can see.

        Those that only feed an index which is not captured stay, since it has to keep in step.
        """
        everything = entries(self._connection)
        ordinary = {
            it.name.lower() for it in everything if it.kind == "table" and it.content is None
        }
        triggers = [it for it in everything if it.kind == "trigger"]
        dropped = [it for it in triggers if checks.written_by(it) & ordinary]
        for trigger in dropped:
            self._connection.execute(f"DROP TRIGGER {quoted(trigger.name)}")
        yield

        # All are created in their first order, which is what decides the order of firing.
        for trigger in triggers if dropped else ():
            self._connection.execute(f"DROP TRIGGER IF EXISTS {quoted(trigger.name)}")
            self._connection.execute(trigger.sql)

    @contextmanager
    def checking(self, write: Write) -> Iterator[None]:
        connection = self._connection
        references = checks.keeping_references(connection, write, is_as_read=self._is_as_read)
        with references, checks.keeping_indexes(connection, write):
            yield

    @contextmanager
    def creating(self, definitions: Sequence[Sequence[str]]) -> Iterator[None]:
        statements = [statement for definition in definitions for statement in definition]
        if not all(_FIRST.match(it) or _LAST.match(it) for it in statements):
            raise refusal("the snapshot has a definition that creates no table")
        if any("vec0" in statement for statement in statements):
            _load_sqlite_vec(self._connection)

        for statement in filter(_FIRST.match, statements):
            self._connection.execute(statement)
        yield
        for statement in filter(_LAST.match, statements):
            self._connection.execute(statement)

    def _statements(self, step: Step) -> Iterator[tuple[str, list[Any]]]:
        table, _, address, cells = step
        if address and cells and table.is_index and "vec0" in table.definition[0]:
            # sqlite-vec cannot update every kind of column.
            (present,) = self.fetch(table, [address])
            yield from self._statements(step._replace(cells=None))
            address, cells = None, table.row_from(present) | cells

        # A table's own policy could be to replace other rows. Ours would also bind its triggers.
        policy = " OR ABORT" if _OWN_POLICY.search(table.definition[0]) else ""
        where = _assigned(table, address or {}, " AND ")
        if cells is None:
            statement = f"DELETE FROM {table.sql} WHERE {where}"
        elif address is None:
            marks = ", ".join(_mark(table, *it) for it in cells.items())
            names = ", ".join(map(quoted, cells))
            statement = f"INSERT{policy} INTO {table.sql} ({names}) VALUES ({marks})"
        else:
            changes = _assigned(table, cells, ", ")
            statement = f"UPDATE{policy} {table.sql} SET {changes} WHERE {where}"
        yield statement, [*(cells or {}).values(), *(address or {}).values()]

    def _file_states(self) -> list[tuple[int, int]]:
        states = []
        for suffix in ("", "-wal"):
            with suppress(FileNotFoundError):
                state = Path(f"{self._path.resolve()}{suffix}").stat()
                states += [(state.st_size, state.st_mtime_ns)] if state.st_size else []
        return states

    def _connect(self, mode: str) -> sqlite3.Connection:
        address = f"{self._path.as_uri()}?mode={mode}"
        wait = engine.LOCK_WAIT_SECONDS
        connection = sqlite3.connect(address, uri=True, timeout=wait, isolation_level=None)
        connection.text_factory = _text
        return connection

    def _writer(self) -> sqlite3.Connection:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        connection = self._connect("rwc")
        try:
            connection.execute("PRAGMA foreign_keys = OFF")
            connection.execute("BEGIN IMMEDIATE")
        except BaseException:
            connection.close()
            raise
        return connection

    def _reader(self) -> sqlite3.Connection:
        """Return a connection that sees one moment, and keeps no writer waiting for long."""
        if not self._path.exists():
            return sqlite3.connect(":memory:")

        # A connection that may write would move a log that it finds into the database. One that
        # may not would leave an empty log behind, where it had found none.
        real = self._path.resolve()
        has_log = any(Path(f"{real}-{suffix}").exists() for suffix in ("wal", "journal"))
        connection = self._connect("ro" if has_log else "rw")
        try:
            connection.execute("PRAGMA query_only = ON")
            connection.execute("BEGIN")
            connection.execute("SELECT 1 FROM sqlite_master").fetchall()
            if connection.execute("PRAGMA journal_mode").fetchone()[0] == "wal":
                return connection

            # Without a log, a reader blocks all writers. Copying the pages takes the least time.
            copy = sqlite3.connect("", isolation_level=None)
            connection.backup(copy)
        except BaseException:
            connection.close()
            raise
        connection.close()
        return copy

    def _explained(self, error: sqlite3.Error) -> StillframeError:
        name, code = self._path.name, _code(error)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return locked(name)
        if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            return SourceError(
                f"{name} is damaged, or no SQLite database: {error}. Nothing was changed.",
                hint="Move it and any -wal file aside, and `repo.restore(REF)` creates it anew.",
            )
        if getattr(error, "sqlite_errorname", "") == "SQLITE_READONLY_ROLLBACK":
            return StorageError(
                f"{name} has a transaction that a crash left unfinished. Nothing was changed.",
                hint="Open it once with its own program, which rolls that back.",
            )
        return StorageError(f"{name}: {error}. Nothing was changed.")


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE


def _text(data: bytes) -> str | UndecodedText:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return UndecodedText(data)


def _load_sqlite_vec(connection: sqlite3.Connection) -> None:
    """Load the extension if its package is installed, and this Python can load extensions."""
    with suppress(ImportError, AttributeError, sqlite3.OperationalError):
        package = importlib.import_module("sqlite_vec")
        connection.enable_load_extension(True)
        try:
            package.load(connection)
        finally:
            connection.enable_load_extension(False)


def _mark(table: Table, name: str, cell: Any) -> str:
    if type(cell) is UndecodedText:
        return "CAST(? AS TEXT)"
    # sqlite-vec takes bytes for floats unless it is told otherwise.
    declared = rf"[(,]\s*{re.escape(name)}\s+(int8|bit)\s*\["
    vector = table.is_index and re.search(declared, table.definition[0], re.IGNORECASE)
    return f"vec_{vector[1]}(?)" if vector else "?"


def _assigned(table: Table, row: Row, joint: str) -> str:
    return joint.join(f"{quoted(name)} = {_mark(table, name, it)}" for name, it in row.items())
