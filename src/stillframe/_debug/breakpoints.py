"""Line breakpoints. The protocol replaces a file's whole set at once, so the set is kept here."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from stillframe._debug.connection import Body, Connection
from stillframe._debug.errors import DebugError
from stillframe._errors import InvalidInput


@dataclass(frozen=True, slots=True)
class Breakpoint:
    # A misspelt `condition` must not give a breakpoint that always stops.
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    file: str
    line: int
    condition: str | None = None

    def __post_init__(self) -> None:
        if not self.file.strip() or self.line < 1:
            raise InvalidInput("A breakpoint needs a file, and a line counted from 1.")


class Breakpoints:
    def __init__(self, connection: Connection, folder: Path, capabilities: Body) -> None:
        self._connection = connection
        self._folder = folder
        self._has_conditions = capabilities.get("supportsConditionalBreakpoints")
        self._lock = threading.Lock()

        # Maps each file, and the line that the adapter chose, to the requested breakpoint.
        self._files: dict[str, dict[int, Breakpoint]] = {}

    def set(self, wanted: Breakpoint) -> Body:
        """Set a breakpoint, replacing any on its line, and return where the adapter put it."""
        if wanted.condition and not self._has_conditions:
            raise InvalidInput("This debug adapter has no conditional breakpoints.")

        with self._lock:
            path = self._path(wanted.file)
            placed = self._send(path, [*self._others(path, wanted.line), wanted])[-1]

        result = {"file": path, "line": placed.get("line", wanted.line)}
        result |= {"condition": wanted.condition, "verified": placed.get("verified", False)}
        return result | ({"message": placed["message"]} if placed.get("message") else {})

    def remove(self, file: str, line: int) -> int:
        """Remove a breakpoint by its requested or actual line, and return how many remain."""
        with self._lock:
            path = self._path(file)
            others = self._others(path, line)
            if len(others) == len(self._files.get(path, ())):
                raise DebugError("BREAKPOINT_NOT_FOUND", f"No breakpoint is at {path}:{line}.")

            self._send(path, others)
            return sum(map(len, self._files.values()))

    def _path(self, file: str) -> str:
        # A path on a remote POSIX machine has no drive, and must stay as it is on Windows.
        return file if file.startswith("/") else os.path.normpath(self._folder / file)

    def _others(self, path: str, line: int) -> list[Breakpoint]:
        present = self._files.get(path, {})
        return [it for placed, it in present.items() if line not in (placed, it.line)]

    def _send(self, path: str, wanted: list[Breakpoint]) -> list[Body]:
        specs = [
            {"line": it.line} | ({"condition": it.condition} if it.condition else {})
            for it in wanted
        ]
        arguments = {"source": {"path": path}, "breakpoints": specs}
        placed: list[Body] = self._connection.request("setBreakpoints", arguments)["breakpoints"]

        pairs = zip(wanted, placed, strict=False)
        self._files[path] = {answer.get("line", it.line): it for it, answer in pairs}
        return placed
