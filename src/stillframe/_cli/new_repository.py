"""Removing a repository that was made for a command that then failed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stillframe._storage.opening import IGNORE_FILE, IGNORE_HEADING
from stillframe._storage.sqlite_connections import FILE_NAME, remove_if_unused


@dataclass(frozen=True)
class NewRepository:
    """The database file and the folders, deepest first, that were not there before."""

    file: Path
    folders: tuple[Path, ...]

    @classmethod
    def about_to_be_made(cls, location: str) -> NewRepository | None:
        folder = Path(location).absolute()
        if "://" in location or (folder / FILE_NAME).exists():
            return None
        missing = (it for it in (folder, *folder.parents) if not it.exists())
        return cls(folder / FILE_NAME, tuple(missing))

    def remove(self) -> None:
        """Remove the repository, unless it holds something or is open. Close our handle first."""
        if not remove_if_unused(self.file):
            return

        with suppress(OSError):
            ignore = self.file.with_name(IGNORE_FILE)
            if ignore.is_file() and ignore.read_bytes().startswith(IGNORE_HEADING.strip().encode()):
                ignore.unlink()
            for folder in self.folders:
                folder.rmdir()
