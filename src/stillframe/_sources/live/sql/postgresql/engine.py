"""Reading and writing the tables of a PostgreSQL database.

Numbers, truth values and bytes are read as such. Every other type travels as the server's own text,
which it reads back exactly under the settings below.
"""

from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.types.string import TextLoader

from stillframe._errors import Conflict, StillframeError, StorageError
from stillframe._sources.live.interface import ChangedWhileReading, PartlyWritten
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
from stillframe._sources.live.sql.postgresql import statements
from stillframe._sources.live.sql.postgresql.schema import Connection, read_schema
from stillframe._sources.live.sql.postgresql.sequences import advance_sequences
from stillframe._sources.live.sql.steps import batches_of
from stillframe._sources.live.sql.tables import Cells, Holds, Row, Schema, Table, quoted
from stillframe._values.batches import batched
from stillframe._values.types import Vector

_SETTINGS = {
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "TimeZone": "UTC",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "lc_monetary": "C",
    "xmloption": "content",
    "array_nulls": "on",
    # A query that a policy would filter then fails.
    "row_security": "off",
}
_NATIVE_TYPES = ("bool", "int2", "int4", "int8", "oid", "float4", "float8", "numeric", "bytea")
_TRIGGERS = """
    SELECT tgrelid::regclass::text, tgname, tgenabled = 'A' FROM pg_trigger
    WHERE NOT tgisinternal AND tgenabled IN ('O', 'A')
        AND coalesce(pg_partition_root(tgrelid), tgrelid::regclass) = %s::regclass"""
_CONNECT_SECONDS = 10
_MAX_JOINED_STATEMENTS = 1000
_VECTOR_HEADER_BYTES = 4


class PostgresEngine(Engine):
    row_address = ("tableoid", "ctid")

    def __init__(self, location: str, secrets: Mapping[str, str]) -> None:
        self._location = location
        self._secrets = secrets
        self._connection: Connection

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[None]:
        try:
            with closing(self._connect()) as self._connection:
                self._begin(writes=writes)
                yield
                try:
                    self._execute("COMMIT")
                except psycopg.Error as error:
                    if writes and self._connection.broken:
                        raise PartlyWritten(
                            f"The connection to {self._location} was lost during the commit, so"
                            " either all of the changes were made, or none."
                        ) from error
                    raise
        except psycopg.Error as error:
            raise self._explained(error) from error

    def schema(self) -> Schema:
        return read_schema(self._connection)

    def hold(self, tables: Sequence[Table], *, writes: bool) -> None:
        """Begin again, with the locks first. A snapshot does not protect against TRUNCATE."""
        self._execute("ROLLBACK")
        self._begin(writes=writes)
        if tables:
            # EXCLUSIVE admits readers, and keeps out rows that would newly refer to these tables.
            mode = "EXCLUSIVE" if writes else "ACCESS SHARE"
            self._execute(f"LOCK {', '.join(it.only + it.sql for it in tables)} IN {mode} MODE")
        if not writes:
            present = self.schema().tables
            if any(present.get(table.name) != table for table in tables):
                raise ChangedWhileReading(f"The schema of {self._location} changed meanwhile.")

    def scan(self, table: Table, further: Sequence[str] = ()) -> Iterator[Sequence[Cells]]:
        self._execute(f"DECLARE scan NO SCROLL CURSOR FOR {select_sql(table, further)}")
        while batch := self._execute(f"FETCH {engine.BATCH_ROWS} FROM scan").fetchall():
            yield _with_vectors(table, batch)
        self._execute("CLOSE scan")

    def fetch(self, table: Table, addresses: Sequence[Row]) -> Iterator[Cells]:
        for batch in batched(addresses, engine.BATCH_ROWS):
            condition = statements.among(batch)
            found = self._execute(f"{select_sql(table)} this WHERE {condition}").fetchall()
            yield from _with_vectors(table, found)

    def run(self, steps: Sequence[Step]) -> None:
        with self._attempt():
            cursor = self._execute("; ".join(_statements(steps)))
            count = cursor.rowcount
            while cursor.nextset():
                count += cursor.rowcount
            if count < len(steps):
                raise Rejected(_why_passed_over(steps[0]))

    def run_together(self, steps: Sequence[Step]) -> None:
        """Make the steps in one statement, since foreign keys are checked at a statement's end."""
        batches = list(batches_of(steps))
        places = [
            f"SELECT {statements.PLACE.format('this')} FROM {table.only}{table.sql} this"
            f" WHERE {statements.among([it.address or {} for it in batch])}"
            for batch in batches
            if batch[0].address and (table := batch[0].table)
        ]
        parts = [it for batch in batches for it in _statements(batch, "TABLE busy")]
        if len(parts) > _MAX_JOINED_STATEMENTS:
            raise Rejected("too many rows wait for one another")
        named = [f"step{at} AS ({it} RETURNING 1)" for at, it in enumerate(parts)]
        named[:0] = [f"busy AS ({' UNION ALL '.join(places)})"] if places else []
        counts = ", ".join(f"(SELECT count(*) FROM step{at})" for at in range(len(parts)))
        with self._attempt():
            query = f"WITH {', '.join(named)} SELECT sum(n) FROM unnest(ARRAY[{counts}]) n"
            if self._execute(query).fetchall()[0][0] < len(steps):
                raise Rejected(_why_passed_over(steps[0]))

    def run_deferred(self) -> None:
        try:
            with self._attempt():
                self._execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")
        except Rejected as error:
            raise refusal(str(error)) from error

    def exposed_tables(self, write: Write) -> list[Table]:
        for name, goals in write.goals.items():
            table = write.tables[name]
            followed = {it for key in table.referrers if key.follows for it in key.parent_columns}
            followed -= set(table.key)
            if table.has_triggers or any(followed & it.keys() for it in goals.values() if it):
                return list(write.tables.values())
        return []

    @contextmanager
    def without_triggers(self, tables: Sequence[Table]) -> Iterator[None]:
        """Disable the triggers of the tables that this user owns. No other connection sees it."""
        enabling = []
        for table in tables:
            for relation, name, is_always in self._connection.execute(_TRIGGERS, [table.sql]):
                altering, trigger = f"ALTER TABLE ONLY {relation}", f"TRIGGER {quoted(name)}"
                with suppress(Rejected), self._attempt():
                    self._execute(f"{altering} DISABLE {trigger}")
                    enabling.append(f"{altering} ENABLE {'ALWAYS' * is_always} {trigger}")
        yield
        for statement in enabling:
            self._execute(statement)

    @contextmanager
    def checking(self, write: Write) -> Iterator[None]:
        self._execute("SET CONSTRAINTS ALL DEFERRED")
        yield
        advance_sequences(self._connection, write)

    def _connect(self) -> Connection:
        settings: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS}
        settings |= psycopg.conninfo.conninfo_to_dict(self._location)
        settings |= {**self._secrets, "client_encoding": "UTF8"}
        # Nothing outlasts a transaction, so a pooler may hand the session to others.
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        for known in connection.adapters.types:
            if known.array_oid:
                connection.adapters.register_loader(known.array_oid, TextLoader)
            if known.name not in _NATIVE_TYPES:
                connection.adapters.register_loader(known.oid, TextLoader)
        return connection

    def _begin(self, *, writes: bool) -> None:
        settings = _SETTINGS | {"lock_timeout": f"{engine.LOCK_WAIT_SECONDS}s"}
        setting = "; ".join(f"SET LOCAL {name} = '{value}'" for name, value in settings.items())
        access = "READ WRITE" if writes else "READ ONLY"
        self._execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ {access}; {setting}")

    def _execute(self, statement: str) -> psycopg.Cursor[tuple[Any, ...]]:
        return self._connection.execute(statement.encode())

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """Undo what is done inside, if the data is at fault, and raise `Rejected`."""
        self._execute("SAVEPOINT attempt")
        try:
            yield
        except (psycopg.DatabaseError, Rejected) as error:
            if isinstance(error, psycopg.OperationalError) and not _is_too_large(error):
                raise
            self._execute("ROLLBACK TO attempt; RELEASE attempt")
            raise Rejected(_cause(error)) from error
        self._execute("RELEASE attempt")

    def _explained(self, error: psycopg.Error) -> StillframeError:
        if isinstance(error, errors.LockNotAvailable | errors.DeadlockDetected):
            return locked(self._location)
        if isinstance(error, errors.SerializationFailure):
            return Conflict(
                f"{self._location} was written to meanwhile. Nothing was changed.",
                hint="Run the same command again.",
            )

        cause = _cause(error)
        hint = "No password is recorded. Set PGPASSWORD, or put it in ~/.pgpass."
        return StorageError(
            f"{self._location}: {cause}. Nothing was changed.",
            hint=hint if "password" in cause and not error.sqlstate else None,
        )


def _statements(steps: Sequence[Step], busy: str | None = None) -> list[str]:
    if steps[0].address is None:
        return [statements.inserting(steps)]
    if steps[0].cells is None:
        return [statements.deleting(steps, busy)]
    return [statements.updating(step, busy) for step in steps]


def _why_passed_over(step: Step) -> str:
    acting = (it for it in step.table.referrers if it.acts_on_delete or it.clears_on_update)
    children = " or ".join(sorted({it.child for it in acting})) if step.address else ""
    causes = [f"rows of {children} that are to stay refer to it"] if children else []
    if step.table.has_triggers or not causes:
        causes.append("a trigger passes over the change")
    return ", or ".join(causes)


def _is_too_large(error: psycopg.Error) -> bool:
    return (error.sqlstate or "").startswith("54")


def _cause(error: Exception) -> str:
    """Return an error's first line. The others can quote a row, which masking may have to hide."""
    return str(error).strip().partition("\n")[0].rstrip(".")


def _with_vectors(table: Table, batch: Sequence[Cells]) -> Sequence[Cells]:
    places = [at for at, column in enumerate(table.columns) if column.holds is Holds.FLOATS]
    if not places:
        return batch

    rows = [list(cells) for cells in batch]
    for cells in rows:
        for at in (it for it in places if cells[it] is not None):
            numbers = array("f", cells[at][_VECTOR_HEADER_BYTES:])
            numbers.byteswap()
            cells[at] = Vector("f32", numbers.tobytes())
    return rows
