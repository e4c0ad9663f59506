"""A worker process, and how it gets its pieces and hands back their parts.

Its input is the job, and its output is a nameless file to which it appends each part. Parts are
marshalled, which is the quickest way to give back tuples. Pieces are shared out by tickets: single
bytes in a pipe that all the processes read from.
"""

import gc
import marshal
import os
import struct
import sys
from collections.abc import Iterator

import ormsgpack

from stillframe._operations.capture.parallel.piece_reader import Job, PieceReader
from stillframe._operations.capture.parallel.pieces import Frame, Piece
from stillframe._operations.capture.reading_code import code_digest

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
TICKETS = 256
PART_LENGTH = struct.Struct("<Q")


def claimed(pieces: list[Piece], tickets: int) -> Iterator[Piece]:
    """Yield the pieces whose tickets this process gets from the pipe, until none is left."""
    while ticket := os.read(tickets, 1):
        yield from pieces[ticket[0] :: TICKETS]


def identity(reader: PieceReader) -> list[object]:
    """Return what must be the same in a worker as in its parent, for their results to be."""
    return [code_digest(), sys.version, reader.rules.parser, reader.of_frames.notes]


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    parent, tickets, expected, plain_job = ormsgpack.unpackb(sys.stdin.buffer.read())
    format, options, names, frames, pieces = plain_job
    job = Job(format, options, names, [Frame(*it) for it in frames], [Piece(*it) for it in pieces])
    reader = PieceReader(job)
    if identity(reader) != expected:
        return

    with os.fdopen(sys.stdout.fileno(), "wb") as output:
        for piece in claimed(job.pieces, tickets):
            # A parent that was killed has no chance to end its workers.
            if os.getppid() != parent:
                return
            data = marshal.dumps(tuple(reader.read(piece)))
            output.write(PART_LENGTH.pack(len(data)))
            output.write(data)
            output.flush()
