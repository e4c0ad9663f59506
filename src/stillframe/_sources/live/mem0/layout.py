"""Finding mem0's vector store and its history among the paths that a user named."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from stillframe._sources.live.chroma.folder import holds_chroma
from stillframe._sources.live.qdrant.folder import holds_qdrant
from stillframe._sources.live.sql import MEM0_HISTORY_COLUMNS
from stillframe._sources.sqlite_files import SUFFIXES, peek

# mem0's telemetry keeps an id in a store of this name, beside history.db.
_TELEMETRY_STORES = ("migrations_qdrant", "migrations_chroma")


class Mem0Parts(NamedTuple):
    vectors: Path
    history: Path


def find_parts(paths: Sequence[Path], *, one_may_be_gone: bool = False) -> Mem0Parts | None:
    """Return the one store and the one history that are at the paths or directly inside them."""
    if len(paths) > len(Mem0Parts._fields):
        return None

    histories = {it: path for path in paths for it in _histories_at(path)}
    if not histories and not one_may_be_gone:
        return None
    stores = {it: path for path in paths for it in _stores_at(path)}

    if one_may_be_gone and len(histories) + len(stores) == 1:
        gone = {it: it for it in paths if not it.exists() or (histories and _is_empty_folder(it))}
        histories, stores = histories or gone, stores or gone
    if len(histories) == len(stores) == 1 and {*histories.values(), *stores.values()} == {*paths}:
        return Mem0Parts(*stores, *histories)
    return None


def _histories_at(path: Path) -> list[Path]:
    files = (it for it in path.iterdir() if it.name.endswith(SUFFIXES)) if path.is_dir() else [path]
    return [it for it in files if it.is_file() and _is_history(it)]


def _is_history(file: Path) -> bool:
    with suppress(sqlite3.Error):
        columns = peek(file, "SELECT name FROM pragma_table_info('history')")
        return {name for (name,) in columns} >= MEM0_HISTORY_COLUMNS
    return False


def _stores_at(path: Path) -> list[Path]:
    if _holds_store(path):
        return [path]
    inside = path.iterdir() if path.is_dir() else ()
    return [it for it in inside if it.name not in _TELEMETRY_STORES and _holds_store(it)]


def _holds_store(folder: Path) -> bool:
    return holds_qdrant(folder) or holds_chroma(folder)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())
