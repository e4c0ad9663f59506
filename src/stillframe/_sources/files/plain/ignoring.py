"""Which paths `.gitignore` files name."""

import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from stillframe._errors import InvalidInput

IGNORE_FILE = ".gitignore"

# pathspec lets a pattern match all that is below what it names, even where a later pattern has
# taken that folder back. Git does not, so patterns and names both get this mark at their ends.
_END = "\0"
_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def honours_gitignore(options: Mapping[str, str]) -> bool:
    answer = options.get("gitignore", "false")
    if answer.lower() not in _ANSWERS:
        raise InvalidInput(f"The option gitignore is true or false, not {answer!r:.80}.")
    return _ANSWERS[answer.lower()]


class IgnoreRules:
    """`text_of` returns the text of the `.gitignore` with some name, if there is one."""

    def __init__(self, text_of: Callable[[str], str | None]) -> None:
        self._text_of = text_of
        self._patterns: dict[str, list[Any]] = {}

    def ignores(self, name: str) -> bool:
        """Judge a name, whose folder is not ignored. A folder's name ends with a slash.

        The rules themselves are never left out, since a restore needs to know what they named.
        """
        *folders, last = name.rstrip("/").split("/")
        for depth in range(len(folders), -1, -1) if last != IGNORE_FILE else ():
            folder = "".join(f"{it}/" for it in folders[:depth])
            for pattern, only_folders in self._patterns_in(folder):
                if only_folders and not name.endswith("/"):
                    continue
                if pattern.match_file(name.removeprefix(folder).rstrip("/") + _END):
                    return bool(pattern.include)
        return False

    def hides(self, name: str) -> bool:
        """Return whether a name is ignored, or any folder on the way to it."""
        folders = (name[: at + 1] for at, sign in enumerate(name) if sign == "/")
        return any(map(self.ignores, (*folders, name)))

    def _patterns_in(self, folder: str) -> list[Any]:
        """Return a folder's patterns, the last first, each with whether it is only for folders."""
        if folder not in self._patterns:
            text = (self._text_of(folder + IGNORE_FILE) or "").removeprefix("\ufeff")
            self._patterns[folder] = list(filter(None, map(_pattern, reversed(text.splitlines()))))
        return self._patterns[folder]


def _pattern(line: str) -> tuple[Any, bool] | None:
    from pathspec.util import lookup_pattern

    line = line if line.endswith("\\ ") else line.rstrip(" ")
    bare = line.removesuffix("/")
    # Git passes over a pattern that makes no sense.
    with suppress(ValueError, re.error), warnings.catch_warnings(action="ignore"):
        pattern = lookup_pattern("gitignore")(bare + "/*" * bare.endswith("/**") + _END)
        return None if pattern.include is None else (pattern, bare != line)
    return None
