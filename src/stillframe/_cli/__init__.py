"""The command line. Each command parses, calls the library, and prints."""

import gc
import sys
from typing import NoReturn

from stillframe._cli.exit_status import ExitStatus

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> NoReturn:
    # Commands make many small objects and few cycles, so the default is far too eager.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        # Imported here so that Ctrl-C is quiet during start-up too.
        from stillframe._cli.app import run

        status = run()
        # On its way out, Python would search every object for cycles, several times.
        gc.freeze()
        sys.exit(status)
    except KeyboardInterrupt:
        sys.exit(ExitStatus.INTERRUPTED)
