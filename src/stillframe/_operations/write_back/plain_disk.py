"""The disk under a source in the format `files`: what is there, and replacing some of it."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, cast

from stillframe._errors import Conflict
from stillframe._operations.capture.plain_files import TreeReading, require_present, tree_of
from stillframe._operations.write_back.existing_files import ExistingFiles
from stillframe._operations.write_back.job import Job
from stillframe._records import roots
from stillframe._records.file_records import FILES
from stillframe._sources import sqlite_files
from stillframe._sources.files.interface import InputFile
from stillframe._sources.files.plain.folders import FolderEntry, FolderTree
from stillframe._storage.atomic_files import Replacement
from stillframe._storage.durability import remove_file, replace_file, sync_folder
from stillframe._storage.rows import Holding

# The layout of a safety snapshot that has only those files of a folder that an export overwrote.
_PARTIAL = {"partial": True}


class ExistingTree(ExistingFiles):
    """The target as it is before the write. `touched` gets the names that will change.

    An export to a folder only adds to it, so it reads no file but those that it would overwrite.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self.tree = tree_of(job.context, job.source)
        self.warnings = []
        self.touched: list[str] = []
        content = job.staged.reader(job.content)
        self.is_partial = job.source.kind == "folder" and (
            job.is_export or content.extras.layout == _PARTIAL
        )
        if job.merge:
            require_present(self.tree)

        source = job.source._replace(records_only=False)
        self._reading = TreeReading(job.source_reader(source, job.staged))
        found = (
            self.tree.entries_at(content.keys(FILES)) if self.is_partial else self.tree.entries()
        )
        self.parsed = self._reading.holding(found)
        self.entries = self._reading.entries

    @property
    def files(self) -> dict[str, InputFile]:  # type: ignore[override]
        """The files to keep safe. Under masking they go to a file, so only those that change."""
        entries = list(self.entries.values())
        if self._job.source.masking:
            touched = filter(None, map(self.entries.get, self.touched))
            entries = [it for it in touched if it.is_file]
        return {it.name: InputFile(it.name, Path(it.path)) for it in entries}

    @property
    def is_all_parsed(self) -> bool:
        return True

    def modes(self) -> dict[str, int]:
        return self._reading.modes

    def holding(self) -> Holding:
        assert self.parsed is not None
        if not self.is_partial:
            return self.parsed
        staged = self._job.staged
        extras = replace(staged.reader(self.parsed).extras, layout=_PARTIAL)
        return self.parsed._replace(extras=roots.put_extras(staged.blocks, extras))

    def require_untouched(self, path_for: Callable[[str], Path]) -> None:
        now = {entry.name: entry for entry in self.tree.entries_at(self.touched)}
        for name in self.touched:
            entry, before = now.get(name), self.entries.get(name)
            if entry and before is None and self._is_respelled(entry):
                continue
            if entry and entry.is_database and sqlite_files.is_in_use(Path(entry.path)):
                raise in_use_error(entry)
            if not name.endswith("/") and _digest(entry) != self._reading.digests.get(name):
                raise Conflict(
                    f"{self.tree.path_of(name)} changed meanwhile, so nothing was written.",
                    hint="Stop whatever writes to it, and try again.",
                )

    def _is_respelled(self, entry: FolderEntry) -> bool:
        """Return whether a new name leads to a file that will change, in another letter case."""
        others = filter(None, map(self.entries.get, self.touched))
        return any(os.path.samestat(it.status, entry.status) for it in others)


def in_use_error(entry: FolderEntry) -> Conflict:
    return Conflict(
        f"{entry.path} is a SQLite database that a program has open, so it cannot be replaced."
        " Nothing was changed.",
        hint="Close that program, or choose other files with `only=...`. If the program has"
        " crashed, open the database and close it again.",
    )


def _digest(entry: FolderEntry | None) -> bytes | None:
    if entry is None:
        return None
    with entry.open() as stream:
        return hashlib.file_digest(cast(Any, stream), "sha256").digest()


class TreeReplacement(Replacement):
    """A `Replacement` that follows no link.

    It removes before it writes, so that a file and a folder can change places.

    `links` has the targets of the paths that become links, and `folders` those that become empty
    folders. Each has an empty temporary file until then.
    """

    def __init__(self, tree: FolderTree) -> None:
        super().__init__()
        self._tops = set(tree.tops.values())
        self._new: set[Path] = set()
        self.links: dict[Path, str] = {}
        self.folders: set[Path] = set()

    def create_new(self, path: Path, folder: Path, mode: int | None) -> IO[bytes]:
        """Return a stream for a path that is no ordinary file now. It is prepared in `folder`."""
        stand_in = folder / f".{self.token}"
        stream = self.create(stand_in, mode)
        self.temporaries[path] = self.temporaries.pop(stand_in)
        self._new.add(path)
        return stream

    def warnings(self) -> Iterator[str]:
        return self._warnings_for(path for path in self.temporaries if path not in self._new)

    def apply(self, removals: Iterable[Path] = ()) -> None:
        changed: set[Path] = set()
        for path in removals:
            if path.is_symlink() or not path.is_dir():
                remove_file(path)
            self._remove_empty_folders(path)
            changed.update(path.parents)

        # Links come last, so that nothing can be written through one.
        for path in sorted(self.temporaries, key=self.links.__contains__):
            temporary = self.temporaries[path]
            path.parent.mkdir(parents=True, exist_ok=True)
            if path in self.folders or path in self.links:
                remove_file(temporary)
            if path in self.links:
                temporary.symlink_to(self.links[path])
            if path in self.folders:
                path.mkdir(exist_ok=True)
            else:
                replace_file(temporary, path)
            changed.update(path.parents)

        for folder in changed:
            is_ours = any(it.parent == folder or folder.is_relative_to(it) for it in self._tops)
            if is_ours and folder.is_dir():
                sync_folder(folder)

    def _remove_empty_folders(self, path: Path) -> None:
        for folder in (path, *path.parents):
            if folder in self.folders or not any(top in folder.parents for top in self._tops):
                return
            with suppress(OSError):
                folder.rmdir()
