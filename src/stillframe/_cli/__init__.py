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

        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(ExitStatus.INTERRUPTED)
