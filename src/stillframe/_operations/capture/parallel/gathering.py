"""Putting the parts of some files together, as a read in one process would give them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, groupby
from operator import eq, itemgetter
from typing import Any

from stillframe._errors import InvalidInput
from stillframe._operations.capture.parallel.piece_reader import Job, Part, PieceReader
from stillframe._operations.capture.parallel.pieces import frame_of, pieces_of
from stillframe._operations.capture.parallel.workers import Workers
from stillframe._records.encoded_rows import JOINT, size_of
from stillframe._records.record import ENTITIES
from stillframe._records.spill import Row, SpillList
from stillframe._records.stored import encode_record
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.line_rules import LineRules, NeedsFullRead
from stillframe._values.encoding import decode

# A plain read explains bad input with the right line, and needs no other process.
_FAILURES = (InvalidInput, RecursionError, OSError)
_place = itemgetter(0)


class ParallelReader:
    """Reads files into `rows`, and fills in a reading. Close it when the rows have been used.

    If `read` returns, the files follow their rules, unless the reading has merged lines.
    """

    def __init__(self, format: str, rules: LineRules, reading: Reading) -> None:
        self._format, self._rules, self._reading = format, rules, reading
        self.rows = SpillList(sort=True)

    def read(
        self,
        files: Sequence[InputFile],
        worker_count: int,
        progress: Callable[[int], None],
        started: Workers | None = None,
    ) -> None:
        """Read the files with new workers, or with some that have been `started`, and end those."""
        try:
            with ExitStack() as cleanup:
                workers = cleanup.enter_context(closing(started or Workers(worker_count)))
                streams = [cleanup.enter_context(file.path.open("rb")) for file in files]
                frames = [frame_of(it.fileno(), self._rules.head_lines) for it in streams]
                names, pieces = [file.name for file in files], pieces_of(frames, worker_count + 1)
                paths = [bytes(file.path.absolute()) for file in files]
                job = Job(self._format, dict(self._reading.options), names, paths, frames, pieces)

                reader = PieceReader(job)
                self._gather(chain([reader.of_frames], workers.parts_of(job, reader)), progress)
            if self._rules.join or self._rules.implies_entities:
                self._join_rows()
        except _FAILURES as error:
            raise NeedsFullRead from error

    def close(self) -> None:
        self.rows.close()

    def _gather(self, parts: Iterator[Part], progress: Callable[[int], None]) -> None:
        reading, notes, count = self._reading, set(), 0
        for part in parts:
            self.rows.extend(part.rows, part.size_bytes)
            notes.add(part.notes)
            reading.has_merged_lines |= part.has_merged_lines
            progress(count := count + len(part.rows))

        noted = _union(list(map(decode, notes)))
        reading.layout |= noted["layout"]
        reading.warnings += noted["warnings"]
        reading.keyed_by = noted["keyed_by"]
        if not self._rules.accepts(reading.layout, reading.warnings):
            raise NeedsFullRead

    def _join_rows(self) -> None:
        """Make one row of those that several pieces gave for the same record."""
        with closing(self.rows) as apart:
            self.rows = SpillList(sort=True)
            for batch in _with_whole_places(apart.batches()):
                places = list(map(_place, batch))
                if any(map(eq, places, places[1:])):
                    groups = (list(group) for _, group in groupby(batch, _place))
                    batch = [row for group in groups for row in self._joined(group)]
                self.rows.extend(batch, size_of(batch))

    def _joined(self, rows: list[Row]) -> list[Row]:
        if len(rows) == 1:
            return rows

        place, _, local_id = rows[0]
        collection, _, key = place.partition(JOINT)
        if self._rules.join is None:
            return rows[:1] if collection == ENTITIES else rows

        value, has_repeat = self._rules.join([decode(row[1]) for row in rows])
        self._reading.has_merged_lines |= has_repeat
        return [(place, encode_record(collection, key, value), local_id)]


def _with_whole_places(batches: Iterator[list[Row]]) -> Iterator[list[Row]]:
    """Yield the same sorted rows, in batches that never part two rows with the same place."""
    held: list[Row] = []
    for batch in batches:
        held += batch
        end = bisect_left(held, held[-1][:1])
        yield held[:end]
        del held[:end]
    yield held


def _union(values: list[Any]) -> Any:
    """Return what the notes of several pieces add up to, where their order cannot matter."""
    first = values[0]
    if all(it == first for it in values):
        return first
    if all(type(it) is dict and it.keys() == first.keys() for it in values):
        return {name: _union([it[name] for it in values]) for name in first}

    if all(type(it) is list for it in values):
        longest = max(values, key=len)
        if all(it == [item for item in longest if item in it] for it in values):
            return longest
    raise NeedsFullRead
