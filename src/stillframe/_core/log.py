"""The logger `stillframe`. Most commands log nothing, and start sooner without `logging`."""

import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger


@cache
def logger() -> "Logger":
    import logging

    return logging.getLogger("stillframe")


def debug(message: str, *arguments: object) -> None:
    # A program that has not imported `logging` cannot have asked for such messages.
    if "logging" in sys.modules:
        logger().debug(message, *arguments, stacklevel=2)
