"""Starting worker processes, collecting their parts, and ending them.

A worker is a new interpreter that imports only Stillframe. It is not a fork, so it has none of the
program's threads, connections or `__main__`.
"""

import marshal
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from stillframe._operations.capture.parallel import worker
from stillframe._operations.capture.parallel.piece_reader import Job, Part, PieceReader
from stillframe._operations.python_process import python_command
from stillframe._sources.files.line_rules import NeedsFullRead

_POLL_SECONDS = 0.002


class Workers:
    """Processes that load their code, and then wait for one job. Closing this ends them."""

    def __init__(self, count: int) -> None:
        with ExitStack() as cleanup:
            self._tickets, inlet = os.pipe()
            cleanup.callback(os.close, self._tickets)
            self._inlet = cleanup.enter_context(os.fdopen(inlet, "wb"))
            # If the program forks meanwhile, its child holds the inlet, and the pipe has no end.
            os.set_blocking(self._tickets, False)
            self._workers = [_Worker(self._tickets, cleanup) for _ in range(count)]
            self.close = cleanup.pop_all().close

    def parts_of(self, job: Job, reader: PieceReader) -> Iterator[Part]:
        """Yield the part of each piece, in any order. This process reads some of them too."""
        request = worker.request(job, reader)
        for each in self._workers:
            each.give(request)
        with self._inlet:
            self._inlet.write(bytes(range(worker.TICKETS)))

        own = map(reader.read, worker.claimed(job.pieces, self._tickets))
        for _ in job.pieces:
            yield self._written_part() or next(own, None) or self._awaited_part()

    def _written_part(self) -> Part | None:
        if any(it.process.poll() for it in self._workers):
            raise NeedsFullRead
        return next(filter(None, map(_Worker.next_part, self._workers)), None)

    def _awaited_part(self) -> Part:
        while True:
            have_ended = all(it.process.poll() is not None for it in self._workers)
            if part := self._written_part():
                return part
            if have_ended:
                raise NeedsFullRead
            time.sleep(_POLL_SECONDS)


class _Worker:
    def __init__(self, tickets: int, cleanup: ExitStack) -> None:
        self._file: IO[bytes] = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._position = 0
        self.process = subprocess.Popen(
            python_command(worker.__name__, with_site=False),
            stdin=tickets,
            stdout=self._file,
            stderr=subprocess.DEVNULL,
        )
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.kill)

    def give(self, request: bytes) -> None:
        self._file.write(request)
        self._file.flush()
        self._position = len(request)

    def next_part(self) -> Part | None:
        """Return the next part, if the worker has written all of it."""
        descriptor, header = self._file.fileno(), worker.PART_LENGTH
        start = self._position + header.size
        written = os.fstat(descriptor).st_size - start
        if written < 0:
            return None
        (length,) = header.unpack(os.pread(descriptor, header.size, self._position))
        if written < length:
            return None

        self._position = start + length
        return Part(*marshal.loads(os.pread(descriptor, length, start)))
