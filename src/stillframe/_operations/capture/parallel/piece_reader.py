"""Parsing and encoding the pieces of some files. The workers and their parent both do this."""

from bisect import bisect_left
from pathlib import Path
from typing import Any, NamedTuple

from stillframe._operations.capture.parallel.pieces import Frame, Piece
from stillframe._operations.capture.rule_checks import lines_pass
from stillframe._records.encoded_rows import JOINT, parsed_rows
from stillframe._records.record import ENTITIES, Record
from stillframe._records.spill import Row, sort_rows
from stillframe._sources import registry
from stillframe._sources.files.interface import Excerpt, Reading
from stillframe._sources.files.line_rules import NeedsFullRead
from stillframe._values.encoding import decode, encode

_MAX_REMEMBERED_ENTITIES = 200_000


class Job(NamedTuple):
    """What is to be read. `names`, `paths` and `frames` have an item for each file."""

    format: str
    options: dict[str, str]
    names: list[str]
    paths: list[bytes]
    frames: list[Frame]
    pieces: list[Piece]


class Part(NamedTuple):
    """The sorted rows of a piece. `notes` is the encoded layout, warnings and `keyed_by`."""

    rows: list[Row]
    size_bytes: int
    notes: bytes
    has_merged_lines: bool


class PieceReader:
    """`of_frames` is what the frames give by themselves, which is taken out of every other part."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._format = registry.format_named(job.format)
        frames = self._excerpts(None)
        rules = self._format.line_rules and self._format.line_rules(frames, job.options)
        if rules is None:
            raise NeedsFullRead
        self.rules = rules
        self._given_entities: set[str] = set()
        self.of_frames = self._read(frames)

    def read(self, piece: Piece) -> Part:
        part = self._read(self._excerpts(piece))
        for row in self.of_frames.rows:
            self._take_out(part.rows, row)
        return part

    def _excerpts(self, piece: Piece | None) -> list[Excerpt]:
        excerpts = []
        for file, (name, frame) in enumerate(zip(self._job.names, self._job.frames, strict=True)):
            span = (piece.start, piece.end) if piece and piece.file == file else ()
            text = frame.around(*span)
            excerpts.append(Excerpt(name, Path(name), text))
        return excerpts

    def _read(self, files: list[Excerpt]) -> Part:
        if not lines_pass(self.rules, files):
            raise NeedsFullRead

        reading = Reading(options=self._job.options)
        rows: list[Row] = []
        size_bytes = 0
        records = self._format.read(files, reading)
        if self.rules.implies_entities:
            records = filter(self._is_new, records)
        for batch, batch_bytes in parsed_rows(records):
            rows += batch
            size_bytes += batch_bytes
        if not self.rules.accepts(reading.layout, reading.warnings):
            raise NeedsFullRead

        sort_rows(rows)
        notes: dict[str, Any] = {
            "layout": reading.layout,
            "warnings": reading.warnings,
            "keyed_by": reading.keyed_by,
        }
        return Part(rows, size_bytes, encode(notes), reading.has_merged_lines)

    def _is_new(self, record: Record) -> bool:
        """Return False for an implied entity that an earlier part gave. Pieces share many."""
        if record.collection != ENTITIES:
            return True
        if record.key in self._given_entities:
            return False
        if len(self._given_entities) < _MAX_REMEMBERED_ENTITIES:
            self._given_entities.add(record.key)
        return True

    def _take_out(self, rows: list[Row], row: Row) -> None:
        place, data, local_id = row
        collection, _, key = place.partition(JOINT)
        if self.rules.implies_entities and collection == ENTITIES:
            return

        combine = self.rules.combine
        wanted = (place,) if combine else row
        index = bisect_left(rows, wanted)
        if index == len(rows) or rows[index][: len(wanted)] != wanted:
            raise NeedsFullRead

        if combine and (rest := combine(key, decode(rows[index][1]), decode(data), None)):
            rows[index] = (place, encode(rest), local_id)
        else:
            del rows[index]
