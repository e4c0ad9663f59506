"""Connections to PostgreSQL, and its failures as our errors."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from stillframe._errors import InvalidInput, SnapshotCorrupted, StillframeError, StorageError
from stillframe._storage.addresses import libpq_address, malformed_address, without_secrets
from stillframe._storage.database import Row, opened_before_fork

Connection = psycopg.Connection[Row]

SCHEMA = "stillframe"
LOCK_WAIT_SECONDS = 300
RECONNECT_SECONDS = 30

# The first with tcp_user_timeout. On an older one, the pool would retry in silence.
_OLDEST_SERVER = 12
_MAX_CONNECTIONS = 10
_EXIT_SECONDS, _EXIT_POLL_SECONDS = 1.0, 0.0002
# The address may override these. Both ends notice within a minute that the other has vanished.
_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 20,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
_SETTINGS = {
    "search_path": SCHEMA,
    "lock_timeout": f"{LOCK_WAIT_SECONDS}s",
    "jit": "off",
    "tcp_keepalives_idle": 20,
    "tcp_keepalives_interval": 10,
    "tcp_keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
_SET_FOR_SESSION, SET_FOR_TRANSACTION = (
    "SELECT "
    + ", ".join(f"set_config('{name}', '{it}', {local})" for name, it in _SETTINGS.items())
    for local in (False, True)
)
_DAMAGE = (
    errors.DataCorrupted,
    errors.IndexCorrupted,
    errors.UndefinedTable,
    errors.UndefinedColumn,
)

# The pool warns of each connection that it replaces, which Python would print unasked.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


class ConnectionLost(StorageError):
    """The connection broke, so the server may or may not have run the last statement."""


class PostgresConnections:
    """A pool of connections in autocommit mode, whose SQL marks its parameters with `$1`.

    A pooler such as PgBouncer may lend the server's session to another program after each
    transaction. So with `is_behind_pooler`, nothing is prepared or set for the session, and every
    transaction must begin with `SET_FOR_TRANSACTION`.
    """

    def __init__(self, address: str) -> None:
        self.place = without_secrets(address)
        self._process = os.getpid()
        self._threads: set[int] = set()
        options: dict[str, Any] = {
            **_DEFAULTS,
            **_parsed(address),
            "client_encoding": "UTF8",
            "autocommit": True,
            "cursor_factory": psycopg.RawCursor,
        }
        self.is_behind_pooler = self._probe(options)
        if self.is_behind_pooler:
            options["prepare_threshold"] = None
        else:
            # PgBouncer would pass this name on to the next client that has none of its own.
            options.setdefault("application_name", "stillframe")
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            kwargs=options,
            min_size=1,
            max_size=_MAX_CONNECTIONS,
            configure=partial(_configure, self._threads, self.is_behind_pooler),
            timeout=RECONNECT_SECONDS,
            reconnect_timeout=RECONNECT_SECONDS,
            num_workers=1,
            open=True,
        )

    @property
    def is_inherited(self) -> bool:
        """Whether the connections belong to a parent process, and so must not be touched."""
        return self._process != os.getpid()

    def require_own_process(self) -> None:
        if self.is_inherited:
            raise opened_before_fork()

    @contextmanager
    def borrowed(self) -> Iterator[Connection]:
        if self._pool.closed:
            raise StorageError("The repository is closed.")
        self.require_own_process()

        try:
            connection = self._pool.getconn()
        except psycopg.Error as error:
            raise self.translate(error, None) from error

        try:
            yield connection
        finally:
            if not self.is_inherited:
                was_lost = connection.broken
                self._pool.putconn(connection)
                if was_lost:
                    # What broke one connection has probably broken the idle ones too.
                    self._pool.drain()

    def translate(self, error: Exception, connection: Connection | None) -> StillframeError:
        reason = str(error).partition("\n")[0].rstrip(".")
        if isinstance(error, PoolTimeout):
            return StorageError(f"{self.place} gave no connection in {RECONNECT_SECONDS} seconds.")
        if connection and connection.closed:
            return ConnectionLost(f"The connection to {self.place} was lost.", hint="Try again.")
        if isinstance(error, _DAMAGE):
            return SnapshotCorrupted(f"The repository's database is damaged: {reason}.")
        if isinstance(error, errors.LockNotAvailable):
            return StorageError(
                f"Another writer has held the repository for {LOCK_WAIT_SECONDS} seconds.",
                hint="Try again when it has finished.",
            )
        if isinstance(error, psycopg.DataError):
            return InvalidInput(f"PostgreSQL cannot take a value: {reason}.")
        return StorageError(f"The repository's database failed: {reason}.")

    def close(self) -> None:
        if not self.is_inherited:
            self._pool.close()
            _await_exit(self._threads)

    def _probe(self, options: dict[str, Any]) -> bool:
        """Check the server, and return whether a pooler stands between us and it.

        Our pool would answer a wrong address or password by retrying in silence.
        """
        try:
            with psycopg.connect(**options) as connection:
                encoding = connection.info.parameter_status("server_encoding")
                release = connection.info.server_version // 10_000
                # A pooler cannot know which session will serve us, so it announces a made-up one.
                session = connection.execute("SELECT pg_backend_pid()").fetchone()
                is_behind_pooler = session != (connection.info.backend_pid,)
        except (psycopg.Error, UnicodeError) as error:
            reason = str(error).partition("\n")[0].rstrip(".")
            raise StorageError(
                f"{self.place} cannot be opened: {reason}.",
                hint="Check the address and the password. The database must exist (`createdb`).",
            ) from None

        if release < _OLDEST_SERVER:
            raise StorageError(f"{self.place} is older than PostgreSQL {_OLDEST_SERVER}.")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StorageError(
                f"{self.place} has the encoding {encoding}, which cannot hold every name.",
                hint="Use a database made with `createdb --encoding UTF8 --template template0`.",
            )
        return is_behind_pooler


def _parsed(address: str) -> dict[str, Any]:
    try:
        options = conninfo_to_dict(libpq_address(address))
    except (psycopg.Error, UnicodeError):
        # libpq's own message quotes the address.
        raise malformed_address() from None

    # Without its @HOST, USER:PASSWORD reads as HOST:PORT.
    if str(options.get("port", "")).strip("0123456789,"):
        raise malformed_address()
    return options


def _configure(threads: set[int], is_behind_pooler: bool, connection: Connection) -> None:
    """Prepare a new connection, and add the pool's thread that made it to `threads`."""
    threads.add(threading.get_native_id())
    if not is_behind_pooler:
        connection.execute(_SET_FOR_SESSION)


def _await_exit(threads: set[int]) -> None:
    """Wait, where Linux shows it, until some joined threads have really ended.

    Before Python 3.13, `join` returns while C libraries still clean up after a thread. A child
    that is forked in that moment can inherit one of their locks, and then never connects.
    """
    deadline = time.monotonic() + _EXIT_SECONDS
    while threads:
        task = Path(f"/proc/self/task/{threads.pop()}")
        while task.exists() and time.monotonic() < deadline:
            time.sleep(_EXIT_POLL_SECONDS)
