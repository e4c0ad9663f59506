"""The earlier versions of the files that are being spliced."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Generic, TypeVar

from stillframe._errors import StillframeError
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.splicing import CannotSplice, SpliceRequest

_Version = TypeVar("_Version")
_Opened = TypeVar("_Opened")


class EarlierVersions(Generic[_Opened]):
    """The earlier versions that can be read, each opened when it is first needed."""

    def __init__(
        self, versions: Iterable[_Version], open_version: Callable[[_Version], _Opened]
    ) -> None:
        self._waiting = _readable(versions, open_version)
        self._opened: list[_Opened] = []

    def __iter__(self) -> Iterator[_Opened]:
        for position in count():
            if position == len(self._opened):
                self._opened += islice(self._waiting, 1)
            if position == len(self._opened):
                return
            yield self._opened[position]

    def first(self) -> _Opened | None:
        return next(iter(self), None)


def open_files(
    request: SpliceRequest, open_file: Callable[[InputFile, SpliceRequest], _Opened]
) -> tuple[list[_Opened], EarlierVersions[list[_Opened]]]:
    """Return the present files and the earlier ones, for a format that opens each by itself."""

    def open_version(files: Sequence[InputFile]) -> list[_Opened]:
        return [open_file(file, request) for file in files]

    return open_version(request.files), EarlierVersions(request.earlier, open_version)


def _readable(
    versions: Iterable[_Version], open_version: Callable[[_Version], _Opened]
) -> Iterator[_Opened]:
    for version in versions:
        with suppress(CannotSplice, StillframeError):
            yield open_version(version)
