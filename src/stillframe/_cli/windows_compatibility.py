"""What a POSIX shell or kernel does for a command, and Windows leaves undone."""

import errno
import glob
import sys
from collections.abc import Sequence
from pathlib import Path


def expand_homes(words: Sequence[str]) -> list[str]:
    """Replace a leading `~/` with the home folder. Other words stay as they were typed."""
    return [
        str(Path.home()) + word[1:] if _is_windows() and word[:2] in ("~/", "~\\") else word
        for word in words
    ]


def expand_wildcards(sources: Sequence[str]) -> Sequence[str]:
    """Replace a source that has `*` or `?` with the files that match. Brackets are not special."""
    if not _is_windows():
        return sources

    found = []
    for source in sources:
        is_pattern = "://" not in source and ("*" in source or "?" in source)
        # Path.glob takes no absolute pattern.
        matches = glob.glob(source.replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        found += sorted(matches) or [source]
    return found


def is_closed_pipe(error: OSError) -> bool:
    is_bad_write = error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (_is_windows() and is_bad_write)


def _is_windows() -> bool:
    return sys.platform == "win32"
