"""The short cuts for large files of lines give just what a plain read gives.

Their thresholds are lowered, so that small files take them.
"""

import random
from unittest.mock import patch

import stillframe
from stillframe._operations.capture import changed_lines, parallel
from stillframe._operations.capture.parallel import pieces, workers
from stillframe._sources.files import json_stream, mcp_memory
from stillframe._sources.files.rdf import parsing
from stillframe._sources.files.tables import reader as table_reader
from stillframe._tree import chunks
from tests.faults.fuzz_sources import put
from tests.faults.mutating import mutation, with_edits
from tests.sources.line_files import full_outcome, outcome

_EDITS = 3


def _paths(format, text, folder):
    put(format, text, folder)
    return sorted(folder.iterdir())


@patch.multiple(changed_lines, MIN_BYTES=0, MAX_EXCERPT_SHARE=2)
@patch.multiple(chunks, _MIN_CHUNK_BYTES=64, _AVERAGE_CHUNK_BYTES=256, _MAX_CHUNK_BYTES=1024)
def capture_by_line(format, text, folder):
    chance = random.Random(text)
    with stillframe.open(":memory:") as repo:
        repo.capture(_paths(format, text, folder), format=format)
        for _ in range(_EDITS):
            edited = with_edits(text, mutation(text, chance))
            paths = _paths(format, edited, folder)
            plain = full_outcome(paths, format=format)
            assert outcome(repo, paths, format=format) == plain
            text = text if isinstance(plain, str) else edited


def _parts_in_this_process(_, job, reader):
    yield from map(reader.read, reversed(job.pieces))


def capture_in_pieces(format, text, folder):
    paths = _paths(format, text, folder)
    plain = full_outcome(paths, format=format)
    with (
        patch.multiple(changed_lines, MIN_BYTES=0),
        patch.multiple(parallel, BYTES_PER_WORKER=1, spare_cores=lambda: 2),
        patch.multiple(pieces, PIECE_BYTES=3000, FRAMES_IN_PIECE=0),
        patch.multiple(workers, _Worker=lambda *_: None),
        patch.multiple(workers.Workers, parts_of=_parts_in_this_process),
    ):
        assert full_outcome(paths, format=format) == plain


@patch.multiple(json_stream, _BULK_CHARACTERS=500)
@patch.multiple(parsing, _BLOCK_CHARACTERS=500)
@patch.multiple(table_reader, _BLOCK_CHARACTERS=500)
def capture_in_bulk(format, text, folder):
    paths = _paths(format, text, folder)
    found = full_outcome(paths, format=format)
    with (
        patch.multiple(mcp_memory, usual_records=lambda lines: None),
        patch.multiple(parsing, _MAX_BLOCK_CHARACTERS=1),
        patch.multiple(table_reader, _all_at_once=lambda *_: None),
    ):
        assert found == full_outcome(paths, format=format)
