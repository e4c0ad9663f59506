"""The one table from errors to exit statuses."""

from enum import IntEnum
from typing import NoReturn

import click

from stillframe import _errors


class ExitStatus(IntEnum):
    DONE = 0
    FOUND = 1
    BAD_INPUT = 2
    CONFLICT = 3
    STORAGE = 4
    DENIED = 5
    UNAVAILABLE = 6
    DECLINED = 7
    BUG = 70
    INTERRUPTED = 130
    CLOSED_PIPE = 141


# The first kind that matches decides.
_BY_ERROR: dict[type[Exception], ExitStatus] = {
    _errors.SnapshotCorrupted: ExitStatus.FOUND,
    _errors.Conflict: ExitStatus.CONFLICT,
    _errors.StorageError: ExitStatus.STORAGE,
    _errors.PermissionDenied: ExitStatus.DENIED,
    _errors.FeatureNotAvailable: ExitStatus.UNAVAILABLE,
    _errors.StillframeError: ExitStatus.BAD_INPUT,
    OSError: ExitStatus.STORAGE,
}


def exit_with(status: ExitStatus) -> NoReturn:
    raise click.exceptions.Exit(status)


def status_of(error: Exception) -> ExitStatus:
    matches = (status for kind, status in _BY_ERROR.items() if isinstance(error, kind))
    return next(matches, ExitStatus.BUG)
