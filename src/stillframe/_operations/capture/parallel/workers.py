"""Starting worker processes, collecting their parts, and ending them.

A worker is a new interpreter that imports only Stillframe. It is not a fork, so it has none of the
program's threads, connections or `__main__`.
"""

import marshal
import os
import subprocess
import tempfile
import time
from collections.abc import Generator
from contextlib import ExitStack
from typing import IO

import ormsgpack

from stillframe._operations.capture.parallel import worker
from stillframe._operations.capture.parallel.piece_reader import Job, Part, PieceReader
from stillframe._operations.python_process import python_command
from stillframe._sources.files.line_rules import NeedsFullRead

_POLL_SECONDS = 0.002


def parts_of(job: Job, reader: PieceReader, worker_count: int) -> Generator[Part, None, None]:
    """Yield the part of each piece, in any order. Closing the iterator ends the workers."""
    with ExitStack() as cleanup:
        tickets = _ticket_pipe(cleanup)
        request = ormsgpack.packb(
            [os.getpid(), tickets, worker.identity(reader), job], default=list
        )
        shared = [tickets, *(it.descriptor for it in job.frames)]
        workers = [_Worker(request, shared, cleanup) for _ in range(worker_count)]

        own = map(reader.read, worker.claimed(job.pieces, tickets))
        for _ in job.pieces:
            yield _written_part(workers) or next(own, None) or _awaited_part(workers)


def _ticket_pipe(cleanup: ExitStack) -> int:
    tickets, inlet = os.pipe()
    cleanup.callback(os.close, tickets)
    with os.fdopen(inlet, "wb") as stream:
        stream.write(bytes(range(worker.TICKETS)))
    return tickets


class _Worker:
    def __init__(self, request: bytes, descriptors: list[int], cleanup: ExitStack) -> None:
        self._output: IO[bytes] = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._position = 0
        with tempfile.TemporaryFile() as input:
            input.write(request)
            input.seek(0)
            self.process = subprocess.Popen(
                python_command(worker.__name__, with_site=False),
                stdin=input,
                stdout=self._output,
                stderr=subprocess.DEVNULL,
                pass_fds=descriptors,
            )
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.kill)

    def next_part(self) -> Part | None:
        """Return the next part, if the worker has written all of it."""
        descriptor, header = self._output.fileno(), worker.PART_LENGTH
        start = self._position + header.size
        written = os.fstat(descriptor).st_size - start
        if written < 0:
            return None
        (length,) = header.unpack(os.pread(descriptor, header.size, self._position))
        if written < length:
            return None

        self._position = start + length
        return Part(*marshal.loads(os.pread(descriptor, length, start)))


def _written_part(workers: list[_Worker]) -> Part | None:
    if any(it.process.poll() for it in workers):
        raise NeedsFullRead
    return next(filter(None, map(_Worker.next_part, workers)), None)


def _awaited_part(workers: list[_Worker]) -> Part:
    while True:
        have_ended = all(it.process.poll() is not None for it in workers)
        if part := _written_part(workers):
            return part
        if have_ended:
            raise NeedsFullRead
        time.sleep(_POLL_SECONDS)
