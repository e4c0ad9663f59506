"""Containers that move to disk when they grow. Their files have no name, so none is left behind."""

import heapq
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import ormsgpack

from stillframe._errors import StorageError

Row = tuple[Any, ...]

# What Python spends on a row, besides its text and bytes.
_ROW_OVERHEAD_BYTES = 200
_RUN_BYTES = 64 * 1024 * 1024
_BATCH_BYTES = 128 * 1024
_MAP_ENTRIES = 400_000
_LENGTH = struct.Struct("<Q")


class SpillList:
    """Tuples of plain MessagePack values, given back as often as needed: sorted, or as added."""

    def __init__(self, *, sort: bool, run_bytes: int = _RUN_BYTES) -> None:
        self._sort = sort
        self._run_bytes = run_bytes
        self._rows: list[Row] = []
        self._held_bytes = 0
        self._file: IO[bytes] | None = None
        self._runs: list[tuple[int, int]] = []

    def add(self, row: Row, size_bytes: int) -> None:
        self._rows.append(row)
        self._held_bytes += size_bytes + _ROW_OVERHEAD_BYTES
        if self._held_bytes > self._run_bytes:
            self._write_run()

    def __iter__(self) -> Iterator[Row]:
        if self._sort:
            self._rows.sort()

        runs = [*(self._read_run(*run) for run in self._runs), iter(self._rows)]
        if len(runs) == 1:
            return runs[0]
        return heapq.merge(*runs) if self._sort else (row for run in runs for row in run)

    def close(self) -> None:
        self._rows = []
        if self._file:
            self._file.close()

    def _write_run(self) -> None:
        if self._sort:
            self._rows.sort()

        self._file = file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        start = file.seek(0, 2)
        step = max(1, len(self._rows) * _BATCH_BYTES // self._held_bytes)
        for first in range(0, len(self._rows), step):
            batch = ormsgpack.packb(self._rows[first : first + step])
            file.write(_LENGTH.pack(len(batch)) + batch)

        self._runs.append((start, file.tell()))
        self._rows = []
        self._held_bytes = 0

    def _read_run(self, position: int, end: int) -> Iterator[Row]:
        assert self._file
        while position < end:
            self._file.seek(position)
            (length,) = _LENGTH.unpack(self._file.read(_LENGTH.size))
            position += _LENGTH.size + length
            yield from map(tuple, ormsgpack.unpackb(self._file.read(length)))


class SpillMap:
    """A map from text to text, bytes or integers. With any fixed value it is a set."""

    def __init__(self, *, max_held: int = _MAP_ENTRIES) -> None:
        self._max_held = max_held
        self._held: dict[str, Any] = {}
        self._database: sqlite3.Connection | None = None

    def __setitem__(self, key: str, value: str | bytes | int) -> None:
        self._held[key] = value
        if len(self._held) > self._max_held:
            self._write_out()

    def get(self, key: str) -> Any:
        """The value, or None."""
        value = self._held.get(key)
        if value is None and self._database:
            row = self._database.execute("SELECT value FROM map WHERE key = ?", (key,)).fetchone()
            return row[0] if row else None
        return value

    def close(self) -> None:
        self._held = {}
        if self._database:
            self._database.close()

    def _write_out(self) -> None:
        try:
            self._insert_held()
        except sqlite3.OperationalError as error:
            raise StorageError(f"A temporary file could not be written: {error}.") from error

    def _insert_held(self) -> None:
        if not self._database:
            # An empty name is SQLite's private temporary database.
            self._database = sqlite3.connect("", check_same_thread=False)
            self._database.execute("CREATE TABLE map (key TEXT PRIMARY KEY, value) WITHOUT ROWID")

        self._database.executemany("REPLACE INTO map VALUES (?, ?)", sorted(self._held.items()))
        self._held = {}
