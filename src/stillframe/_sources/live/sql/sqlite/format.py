"""What the registry of sources knows about SQLite."""

import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

from stillframe._errors import InvalidInput
from stillframe._sources.live.interface import LiveFormat, LiveSource
from stillframe._sources.live.sql.merge_rules import RULES
from stillframe._sources.live.sql.options import OPTIONS, ROWIDS_OPTION, patterns_in
from stillframe._sources.sqlite_files import MIN_PAGE_BYTES, SUFFIXES, peek


def is_database(path: Path) -> bool:
    """Return whether a file is a SQLite database, though perhaps a damaged one."""
    if not path.is_file() or path.stat().st_size < MIN_PAGE_BYTES:
        return False
    try:
        peek(path, "PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
    return True


def _is_unused(path: Path) -> bool:
    """Return whether a file is a database with no table yet. It is empty, so its name decides."""
    return path.suffix.lower() in SUFFIXES and path.is_file() and not path.stat().st_size


def _open(paths: Sequence[Path], options: Mapping[str, str]) -> LiveSource:
    from stillframe._sources.live.sql.database import SqlDatabase
    from stillframe._sources.live.sql.sqlite.engine import SqliteEngine

    if len(paths) != 1 or paths[0].is_dir():
        raise InvalidInput("A sqlite source is one database file.")
    return SqlDatabase(SqliteEngine(paths[0], patterns_in(options, "rowids")), options)


FORMAT = LiveFormat(
    name="sqlite",
    recognises=lambda paths: len(paths) == 1 and (is_database(paths[0]) or _is_unused(paths[0])),
    open_paths=_open,
    options=OPTIONS | ROWIDS_OPTION,
    merge_rules=RULES,
)
