"""Printing what a block of code changed."""

import sys
from typing import Any, Self, TextIO

from stillframe._frames.capture import capture
from stillframe._frames.changes import FrameDiff
from stillframe._frames.compare import diff
from stillframe._frames.display import encodable
from stillframe._frames.snapshot import check_frame_label


class Watch:
    """The context manager that `watch` returns. It sets `diff` when the block ends or raises."""

    def __init__(self, label: str | None, file: TextIO | None, options: dict[str, Any]) -> None:
        self._prefix = "" if label is None else f"{label}: "
        self._file = file
        self._options = options
        self.diff: FrameDiff | None = None

    def __enter__(self) -> Self:
        self._before = capture(self._prefix + "before", **self._options)
        return self

    def __exit__(self, *exception: object) -> None:
        self.diff = diff(self._before, capture("after", **self._options))
        del self._before

        file = self._file or sys.stdout
        print(encodable(str(self.diff), file), file=file)


def watch(
    label: str | None = None, *, depth: int = 3, file: TextIO | None = None, **options: Any
) -> Watch:
    """Return a context manager that prints what its block changed. Options are as in `capture`."""
    check_frame_label(label)
    return Watch(label, file, {"depth": depth, **options})
