"""The question that a terminal gets before something is overwritten or deleted."""

import sys
from typing import NoReturn

from stillframe._cli.exit_status import ExitStatus, exit_with
from stillframe._cli.terminal import console, line, tell


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> bool:
    """Return whether the user says yes. Anything else, even the end of input, is a no."""
    console(stderr=True).print(line((question, "bold"), " [y/N] "), end="")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def exit_declined(message: str = "Nothing was changed.") -> NoReturn:
    tell(message)
    exit_with(ExitStatus.DECLINED)
