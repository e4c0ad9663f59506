"""Reading large files on several cores, for the formats that have `LineRules`.

`pieces.py` cuts the files at line ends. This process and its `workers.py` take pieces in turn, and
`piece_reader.py` parses and encodes each. `gathering.py` puts the results together. They are
exactly those of a read in one process, or else `NeedsFullRead` is raised. So an error in a file is
always reported by that plain read, with its line.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stillframe._operations.python_process import spare_cores

if TYPE_CHECKING:
    from stillframe._operations.capture.parallel.workers import Workers

# With less to read, a worker does not make up for the time that it takes to start.
BYTES_PER_WORKER = 6 * 1024 * 1024
# More would add memory and save little, since one process builds the trees.
_MAX_WORKERS = 4
_LIKELY_SUFFIXES = (".jsonl", ".csv", ".tsv", ".nt", ".nq")


def worker_count(paths: Iterable[Path]) -> int:
    size_bytes = sum(path.stat().st_size for path in paths)
    return min(size_bytes // BYTES_PER_WORKER, _MAX_WORKERS, spare_cores())


@contextmanager
def early_workers(locations: Sequence[str | os.PathLike[str]]) -> Iterator["Workers | None"]:
    """Start workers for files that are likely to need them, before their format is known.

    They then load their code on cores that would be idle.
    """
    with ExitStack() as cleanup:
        workers = None
        with suppress(OSError, ValueError):
            paths = (it for it in map(Path, locations) if it.suffix.lower() in _LIKELY_SUFFIXES)
            if count := worker_count(paths):
                from stillframe._operations.capture.parallel.workers import Workers

                workers = cleanup.enter_context(closing(Workers(count)))
        yield workers
