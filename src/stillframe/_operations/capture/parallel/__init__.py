"""Reading large files on several cores, for the formats that have `LineRules`.

`pieces.py` cuts the files at line ends. This process and its `workers.py` take pieces in turn, and
`piece_reader.py` parses and encodes each. `gathering.py` puts the results together. They are
exactly those of a read in one process, or else `NeedsFullRead` is raised. So an error in a file is
always reported by that plain read, with its line.
"""

from collections.abc import Iterable

from stillframe._operations.python_process import spare_cores
from stillframe._sources.files.interface import InputFile

# With less to read, a worker does not make up for the time that it takes to start.
BYTES_PER_WORKER = 6 * 1024 * 1024
# More would add memory and save little, since one process builds the trees.
_MAX_WORKERS = 4


def worker_count(files: Iterable[InputFile]) -> int:
    size_bytes = sum(file.path.stat().st_size for file in files)
    return min(size_bytes // BYTES_PER_WORKER, _MAX_WORKERS, spare_cores())
