"""SQLite files that a program may have open.

Such a file is not whole without its log, and closing a descriptor of it would drop the locks that
this process holds on it. So only SQLite itself reads it.
"""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from stillframe._errors import SourceError

SUFFIXES = (".db", ".sqlite", ".sqlite3")
# What SQLite adds to a database's name, for the files that it keeps beside it.
SIDE_SUFFIXES = ("-wal", "-shm", "-journal")
_WAIT_SECONDS = 5
MIN_PAGE_BYTES = 512


def side_files(path: Path) -> list[Path]:
    named = (path.with_name(path.name + suffix) for suffix in SIDE_SUFFIXES)
    return [it for it in named if it.is_file()]


def is_in_use(path: Path) -> bool:
    """Return whether a database's log would be applied to any file that took its place."""
    for file in side_files(path):
        if not file.name.endswith("-journal"):
            return True
        # In some modes, an idle journal is kept, either empty or with its header wiped.
        with file.open("rb") as stream:
            if stream.read(1).strip(b"\0"):
                return True
    return False


def is_database(path: Path) -> bool:
    size_bytes = path.stat().st_size
    if not size_bytes or size_bytes % MIN_PAGE_BYTES:
        return False
    try:
        with _reading(path):
            return True
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname != "SQLITE_NOTADB"


@contextmanager
def consistent_copy(path: Path) -> Iterator[IO[bytes]]:
    """Give the bytes of a database as it was at one instant, with all that its log has."""
    with tempfile.TemporaryDirectory(prefix="stillframe-") as folder:
        copy = Path(folder, "copy")
        try:
            with _reading(path) as source, closing(sqlite3.connect(copy)) as target:
                source.backup(target)
        except sqlite3.Error as error:
            raise SourceError(
                f"{path} is a SQLite database that is in use, and cannot be read: {error}.",
                hint="Try again when the program that writes to it has finished.",
            ) from error
        with copy.open("rb") as stream:
            yield stream


def peek(path: Path, query: str) -> list[Any]:
    """Return the rows of a query, without taking a lock or looking at the database's log."""
    address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as connection:
        return connection.execute(query).fetchall()


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Give a connection that has its read lock. A backup would wait for that without limit."""
    address = f"{path.absolute().as_uri()}?mode=ro"
    with closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True)) as connection:
        connection.execute("BEGIN")
        connection.execute("PRAGMA schema_version").fetchall()
        yield connection
