"""Containers that move to disk when they grow. Their files have no name, so none is left behind."""

import sqlite3
import struct
import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse, repeat
from operator import itemgetter
from typing import IO, Any

import ormsgpack

from stillframe._errors import StorageError

Row = tuple[Any, ...]

# What Python spends on a row, besides its text and bytes.
_ROW_OVERHEAD_BYTES = 200
_RUN_BYTES = 80 * 1024 * 1024
_BATCH_BYTES = 128 * 1024
_MAP_ENTRIES = 400_000
_LENGTH = struct.Struct("<Q")


class SpillList:
    """Tuples of plain MessagePack values, given back as often as needed: sorted, or as added."""

    def __init__(self, *, sort: bool, run_bytes: int = _RUN_BYTES) -> None:
        self._sort = sort
        self._run_bytes = run_bytes
        self._rows: list[Row] = []
        self._held_bytes = self._sorted_count = 0
        self._file: IO[bytes] | None = None
        self._runs: list[tuple[int, int]] = []

    def add(self, row: Row, size_bytes: int) -> None:
        self._rows.append(row)
        self._held_bytes += size_bytes + _ROW_OVERHEAD_BYTES
        if self._held_bytes > self._run_bytes:
            self._write_run()

    def extend(self, rows: list[Row], size_bytes: int) -> None:
        self._rows += rows
        self._held_bytes += size_bytes + _ROW_OVERHEAD_BYTES * len(rows)
        if self._held_bytes > self._run_bytes:
            self._write_run()

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Row]]:
        """Return the rows in short lists, none of them empty."""
        runs = [*(self._read_run(*run) for run in self._runs), self._held_batches()]
        return merge_runs(runs) if self._sort else chain.from_iterable(runs)

    def close(self) -> None:
        self._rows = []
        if self._file:
            self._file.close()

    def _held_batches(self) -> Iterator[list[Row]]:
        rows = self._rows
        if self._sort and self._sorted_count != len(rows):
            sort_rows(rows)
            self._sorted_count = len(rows)

        step = max(1, len(rows) * _BATCH_BYTES // (self._held_bytes or 1))
        return (rows[first : first + step] for first in range(0, len(rows), step))

    def _write_run(self) -> None:
        self._file = file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        start = file.seek(0, 2)
        for batch in map(ormsgpack.packb, self._held_batches()):
            file.write(_LENGTH.pack(len(batch)) + batch)

        self._runs.append((start, file.tell()))
        self._rows = []
        self._held_bytes = self._sorted_count = 0

    def _read_run(self, position: int, end: int) -> Iterator[list[Row]]:
        assert self._file
        while position < end:
            self._file.seek(position)
            (length,) = _LENGTH.unpack(self._file.read(_LENGTH.size))
            position += _LENGTH.size + length
            yield list(map(tuple, ormsgpack.unpackb(self._file.read(length))))


def sort_rows(rows: list[Row]) -> None:
    # Comparing the first items alone is twice as quick, and leaves little for the full sort to do.
    rows.sort(key=itemgetter(0))
    rows.sort()


def merge_runs(runs: Iterable[Iterator[list[Row]]]) -> Iterator[list[Row]]:
    """Merge sorted runs of batches into one run.

    No row up to the lowest of the batches' ends is still to come, so those can be sorted together.
    That is several times quicker than a heap, which takes a step of Python for each row.
    """
    heads = {run: batch for run in runs if (batch := next(run, None))}
    while len(heads) > 1:
        bound = min(batch[-1] for batch in heads.values())
        rows: list[Row] = []
        for run, batch in list(heads.items()):
            end = bisect_right(batch, bound)
            rows += batch[:end]
            heads[run] = batch[end:] or next(run, [])
            if not heads[run]:
                del heads[run]
        rows.sort()
        yield rows

    for run, batch in heads.items():
        yield batch
        yield from run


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

    def claim(self, key: str) -> bool:
        """Add a key, and return whether it is new."""
        is_new = self.get(key) is None
        self[key] = 1
        return is_new

    def add_keys(self, keys: Iterable[str]) -> None:
        """Give each of a few keys the value 1."""
        self._held.update(zip(keys, repeat(1)))
        if len(self._held) > self._max_held:
            self._write_out()

    def get(self, key: str) -> Any:
        """Return a key's value, or None if it has none."""
        value = self._held.get(key)
        if value is None and self._database:
            row = self._database.execute("SELECT value FROM map WHERE key = ?", (key,)).fetchone()
            return row[0] if row else None
        return value

    def lacking(self, keys: Iterable[str]) -> set[str]:
        """Return those of a few keys that have no value."""
        unheld = set(filterfalse(self._held.__contains__, keys))
        return {key for key in unheld if self.get(key) is None}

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
