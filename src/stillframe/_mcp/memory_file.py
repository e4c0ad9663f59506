"""The memory server's file: imported once, never written, and watched for later changes."""

from collections.abc import Callable
from pathlib import Path

from stillframe._api.repository import Repository
from stillframe._core.access import performing
from stillframe._errors import SourceError
from stillframe._mcp.graph_writing import writing
from stillframe._operations.capture.members import digest_of, unreadable_as_error
from stillframe._sources.files.interface import InputFile, Reading
from stillframe._sources.files.mcp_memory import FORMAT

_TOPIC = "imported memory file"
_MESSAGE = "Imported a memory file with SHA-256 "


class MemoryFile:
    def __init__(self, repo: Repository, path: Path, warn: Callable[[str], object]) -> None:
        self._repo = repo
        self._path = path
        self._warn = warn
        self._imported: str | None = None
        self._stamp: tuple[int, int] | None = None
        self.warning: str | None = None

    def import_once(self, *, salvage: bool) -> None:
        """Servers that start together take turns here, so only the first imports."""
        context = self._repo._context
        notes, timeline = context.store.notes, context.timeline
        if self._path.is_dir():
            raise SourceError(f"MEMORY_FILE_PATH names the folder {self._path}, not a file.")

        with performing(context, "read"), unreadable_as_error():
            digest = self._digest()
            with writing(self._repo, f"{_MESSAGE}{digest}") as writer:
                self._imported = notes.get(_TOPIC, timeline) or self._digest_in_log()
                if self._imported is None and digest:
                    reading = Reading(salvage=salvage)
                    writer.absorb(FORMAT.read([InputFile(self._path.name, self._path)], reading))
                    self._require_still(digest)
                    self._imported = digest
                    for warning in reading.warnings:
                        self._warn(warning)
                if self._imported:
                    notes.set(_TOPIC, timeline, self._imported)

        if self._imported is None:
            self._warn(f"{self._path} is missing or empty, so nothing was imported.")
        self.check()

    def check(self) -> None:
        """Warn, once for each write to the file, if it holds something that was not imported."""
        try:
            status = self._path.stat()
            stamp = status.st_mtime_ns, status.st_size
            if stamp == self._stamp:
                return
            self._stamp, digest = stamp, self._digest()
        except OSError:
            return  # Once it is imported, the file may go.

        self.warning = None
        if digest in (None, self._imported):
            return

        if self._imported is None:
            self.warning = f"{self._path} has content now. Restart the server to import it."
        else:
            self.warning = (
                f"{self._path} has changed, and its changes are not in this memory, which imports"
                " one file once. Is another memory server still writing to it?"
            )
        self._warn(self.warning)

    def _digest(self) -> str | None:
        digest = digest_of(self._path)
        return digest.hex() if digest and self._path.stat().st_size else None

    def _digest_in_log(self) -> str | None:
        """Notes stay behind in a push or a fork, and importing again would undo deletions."""
        messages = (version.message for version in self._repo.log())
        return next((it.removeprefix(_MESSAGE) for it in messages if it.startswith(_MESSAGE)), None)

    def _require_still(self, digest: str) -> None:
        if self._digest() != digest:
            raise SourceError(
                f"{self._path} changed while it was being read. Nothing was imported.",
                hint="Stop the memory server that writes to it.",
            )
