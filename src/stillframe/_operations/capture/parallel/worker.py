"""A worker process, and how it gets its pieces and hands back their parts.

Its input is a pipe that all the processes read from. Pieces are shared out by tickets, which are
single bytes in that pipe. Its output is a nameless file. The parent writes the job there before any
ticket, and the worker appends each part. Marshalling is the quickest way to give back tuples.
"""

import gc
import marshal
import os
import select
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress

import ormsgpack

from stillframe._operations.capture.parallel.piece_reader import Job, PieceReader
from stillframe._operations.capture.parallel.pieces import Frame, Piece
from stillframe._operations.capture.reading_code import code_digest

TICKETS = 256
PART_LENGTH = struct.Struct("<Q")


def claimed(pieces: list[Piece], tickets: int) -> Iterator[Piece]:
    """Yield the pieces whose tickets this process gets from the pipe, until none is left."""
    with suppress(BlockingIOError):
        while ticket := os.read(tickets, 1):
            yield from pieces[ticket[0] :: TICKETS]


def request(job: Job, reader: PieceReader) -> bytes:
    return ormsgpack.packb([os.getpid(), _identity(job, reader), job], default=list)


def _identity(job: Job, reader: PieceReader) -> list[object]:
    """Return what must be the same in a worker as in its parent, for their results to be."""
    statuses = (os.fstat(frame.descriptor) for frame in job.frames)
    files = [[it.st_dev, it.st_ino] for it in statuses]
    return [code_digest(), sys.version, reader.rules.parser, reader.of_frames.notes, files]


def main() -> None:
    gc.disable()
    tickets, file = sys.stdin.fileno(), sys.stdout.fileno()
    code_digest()
    select.select([tickets], [], [])

    parent, expected, plain_job = ormsgpack.unpackb(os.pread(file, os.fstat(file).st_size, 0))
    format, options, names, paths, frames, pieces = plain_job
    frames = [
        Frame(os.open(path, os.O_RDONLY), *it[1:]) for path, it in zip(paths, frames, strict=True)
    ]
    job = Job(format, options, names, paths, frames, [Piece(*it) for it in pieces])
    reader = PieceReader(job)
    if _identity(job, reader) != expected:
        return

    with os.fdopen(file, "wb") as output:
        for piece in claimed(job.pieces, tickets):
            # A parent that was killed has no chance to end its workers.
            if os.getppid() != parent:
                return
            data = marshal.dumps(tuple(reader.read(piece)))
            output.write(PART_LENGTH.pack(len(data)))
            output.write(data)
            output.flush()
            # A reader may leave a cycle that has few objects, and yet holds the piece's text.
            gc.collect(0)
