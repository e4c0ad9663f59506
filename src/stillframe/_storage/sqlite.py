"""A repository in one SQLite file, or in memory."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from stillframe._errors import Conflict, SnapshotCorrupted, StillframeError, StorageError
from stillframe._storage import schema
from stillframe._storage.database import Packed, Row

FILE_NAME = "repository.sqlite"

# 3.24 has INSERT … ON CONFLICT, but gets it wrong on a table with two unique indexes.
_OLDEST_SQLITE = (3, 26)
_LOG_BYTES = 4 * 1024 * 1024
_LOCK_WAIT_SECONDS = 300
# SQLite waits without looking at signals, so it waits briefly and Python tries again.
_BUSY_SECONDS = 0.1
# Each size of a batch of blocks is a statement of its own.
_CACHED_STATEMENTS = 256
_PRAGMAS = (
    # Packed leaves and chunks often leave much of a larger page empty. Smaller ones slow commits.
    "page_size = 2048",
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",
    f"journal_size_limit = {_LOG_BYTES}",
    "wal_autocheckpoint = 0",
    "cache_size = -16384",
    "cell_size_check = ON",
    "trusted_schema = OFF",
)
_PRIMARY_CODE_MASK = 0xFF
# SQLITE_ERROR is among them because our SQL is valid unless the stored schema is hurt.
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_FAILURES = (sqlite3.Error, UnicodeDecodeError)


class _Link:
    """A connection, closed when its thread ends, and the lock that guards its use."""

    def __init__(self, uri: str) -> None:
        self.connection = sqlite3.connect(
            uri,
            uri=True,
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=_CACHED_STATEMENTS,
        )
        # A cell that is not valid text must fail its own row's check, not the whole query.
        self.connection.text_factory = lambda cell: cell.decode(errors="replace")
        self.lock = threading.RLock()
        self.process = os.getpid()
        self.close = weakref.finalize(self, self.connection.close)


class SqliteDatabase:
    """A file has a connection for each thread. In memory, all threads take turns on one."""

    is_remote = False

    def __init__(self, folder: Path | None) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StorageError(
                f"This Python uses SQLite {sqlite3.sqlite_version}, which is too old.",
                hint="Use a Python with SQLite {}.{} or later.".format(*_OLDEST_SQLITE),
            )

        self.folder = folder
        self._log = folder / f"{FILE_NAME}-wal" if folder else None
        self._local = threading.local()
        self._links: weakref.WeakSet[_Link] = weakref.WeakSet()
        self._writer = threading.RLock()
        self._closed = False
        self._shared: _Link | None = None
        self._uri = _prepare_file(folder) if folder else "file::memory:"

        try:
            if folder is None:
                self._shared = self._link()
            self._create_if_new()
            schema.check_format(self)
        except BaseException:
            self.close()
            raise

    @property
    def is_read_only(self) -> bool:
        if self.folder is None:
            return False
        files = self.folder.glob(f"{FILE_NAME}*")
        return self._uri.endswith("?immutable=1") or not all(os.access(it, os.W_OK) for it in files)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        link = self._link()
        with self._writer, link.lock:
            if link.connection.in_transaction:
                raise Conflict(
                    "This thread is already writing to the repository.",
                    hint="Finish the `with repo.edit()` block first.",
                )

            try:
                self.execute("BEGIN IMMEDIATE")
                yield
                self.execute("COMMIT")
            finally:
                if not self._closed and link.connection.in_transaction:
                    self.execute("ROLLBACK")
            self._checkpoint_if_due()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        link = self._link()
        with link.lock:
            try:
                return _patiently(link.connection, sql, parameters).fetchall()
            except _FAILURES as error:
                raise _translate(error) from error

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        link = self._link()
        with link.lock:
            try:
                return _patiently(link.connection, sql, parameters).rowcount
            except _FAILURES as error:
                raise _translate(error) from error

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> int:
        link = self._link()
        with link.lock:
            try:
                return link.connection.executemany(sql, rows).rowcount
            except _FAILURES as error:
                raise _translate(error) from error

    def fetch_blocks(self, hashes: Sequence[bytes]) -> dict[bytes, Packed]:
        rows = self.query(_blocks_query(len(hashes)), hashes) if hashes else ()
        return {hash: (base, data) for hash, base, data in rows}

    def check(self) -> list[str]:
        # Pages that SQLite holds in memory would hide damage to the file.
        self.execute("PRAGMA shrink_memory")
        return [line for (line,) in self.query("PRAGMA integrity_check(20)") if line != "ok"]

    def compact(self) -> None:
        with self._writer:
            self.execute("VACUUM")
            if self._log:
                self._checkpoint()
                self._empty_log()

    def size_bytes(self) -> int:
        sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(self.query(sql)[0][0])

    def close(self) -> None:
        self._closed = True
        for link in list(self._links):
            with link.lock:
                link.close()

    def _checkpoint_if_due(self) -> None:
        """A failure leaves the log as it is, for the next commit to deal with."""
        with suppress(OSError, StillframeError):
            if self._log and self._log.stat().st_size > _LOG_BYTES:
                self._checkpoint()

    def _checkpoint(self) -> None:
        """Copy the log into the database, while no other connection can write.

        SQLite's own checkpoints run beside writers, which before 3.51.3 can lose commits (its
        "WAL-reset bug"). So does a TRUNCATE checkpoint that fails to get the lock. If another
        writer has the lock, the log is left to that one.
        """
        link = self._link()
        # A connection cannot checkpoint inside a transaction of its own.
        with link.lock, closing(self._connect()) as second:
            try:
                link.connection.execute("BEGIN IMMEDIATE")
                second.connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            except _FAILURES as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise _translate(error) from error
            finally:
                link.connection.rollback()

    def _empty_log(self) -> None:
        """The first write after a checkpoint starts the log again, and cuts it to the limit."""
        with closing(self._connect()) as second, suppress(sqlite3.Error):
            second.connection.execute("PRAGMA journal_size_limit = 0").fetchall()
            second.connection.execute("PRAGMA user_version = 0")

    def _link(self) -> _Link:
        if self._closed:
            raise StorageError("The repository is closed.")
        if self._shared:
            return self._shared

        link: _Link | None = getattr(self._local, "link", None)
        if link and link.process == os.getpid():
            return link
        if link:
            # SQLite's record of its locks is copied by fork, but the locks are not.
            raise StorageError(
                "The repository was opened before this process was forked.",
                hint="Close it before forking, or start workers with the spawn method.",
            )

        self._local.link = link = self._connect()
        return link

    def _connect(self) -> _Link:
        try:
            link = _Link(self._uri)
            self._links.add(link)
            for pragma in _PRAGMAS:
                _patiently(link.connection, f"PRAGMA {pragma}", ()).fetchall()
        except _FAILURES as error:
            raise _translate(error) from error
        return link

    def _create_if_new(self) -> None:
        any_table = "SELECT 1 FROM sqlite_master LIMIT 1"
        if self.query(any_table):
            return

        with self.transaction():
            if not self.query(any_table):
                if self.query("PRAGMA page_count")[0][0] > 1:
                    raise SnapshotCorrupted("The repository's database has lost its tables.")
                schema.create_tables(
                    self, bytes_type="BLOB", text_type="TEXT", serial_key="INTEGER PRIMARY KEY"
                )


def _prepare_file(folder: Path) -> str:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(f"{folder} cannot hold a repository: {error.strerror}.") from error

    # `as_uri` would make a host of a Windows share's server, and SQLite refuses hosts.
    uri = "file:" + quote(os.fsencode(folder / FILE_NAME), safe="")
    if os.access(folder, os.W_OK) or (folder / f"{FILE_NAME}-wal").exists():
        return uri
    # Even a reader of a WAL database must create files beside it, unless it is declared still.
    return f"{uri}?immutable=1"


@lru_cache(_CACHED_STATEMENTS)
def _blocks_query(count: int) -> str:
    """`IN` would first sort the hashes into a temporary index."""
    wanted = ",".join(["(?)"] * count)
    return f"SELECT hash, base, data FROM (VALUES {wanted}) CROSS JOIN blocks ON hash = column1"


def _patiently(connection: sqlite3.Connection, sql: str, values: Sequence[Any]) -> sqlite3.Cursor:
    deadline = None
    while True:
        try:
            return connection.execute(sql, values)
        except sqlite3.OperationalError as error:
            deadline = deadline or time.monotonic() + _LOCK_WAIT_SECONDS
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & _PRIMARY_CODE_MASK


def _translate(error: Exception) -> StillframeError:
    if _code(error) in _DAMAGE_CODES or isinstance(error, UnicodeDecodeError):
        return SnapshotCorrupted(f"The repository's database is damaged: {error}.")
    if _code(error) == sqlite3.SQLITE_BUSY:
        return StorageError(
            f"Another writer has held the repository for {_LOCK_WAIT_SECONDS} seconds.",
            hint="Try again when it has finished.",
        )
    return StorageError(f"The repository's database failed: {error}.")
