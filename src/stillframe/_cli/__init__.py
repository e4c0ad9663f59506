"""The command line. Each command parses, calls the library, and prints."""

import sys
from typing import NoReturn

from stillframe._cli.exit_status import ExitStatus


def main() -> NoReturn:
    try:
        # Imported here so that Ctrl-C is quiet during start-up too.
        from stillframe._cli.app import run

        sys.exit(run())
    except KeyboardInterrupt:
        sys.exit(ExitStatus.INTERRUPTED)
