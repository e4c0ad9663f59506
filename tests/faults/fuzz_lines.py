"""The two short cuts for large files of lines give just what a plain read gives.

Their thresholds are lowered, so that small files take them.
"""

import random
from unittest.mock import patch

import stillframe
from stillframe._operations.capture import changed_lines, parallel
from stillframe._operations.capture.parallel import gathering, pieces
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


def _parts_in_this_process(job, reader, worker_count):
    yield from map(reader.read, reversed(job.pieces))


def capture_in_pieces(format, text, folder):
    paths = _paths(format, text, folder)
    plain = full_outcome(paths, format=format)
    with (
        patch.multiple(changed_lines, MIN_BYTES=0),
        patch.multiple(parallel, BYTES_PER_WORKER=1, spare_cores=lambda: 2),
        patch.multiple(pieces, PIECE_BYTES=3000, FRAMES_IN_PIECE=0),
        patch.multiple(gathering, parts_of=_parts_in_this_process),
    ):
        assert full_outcome(paths, format=format) == plain
