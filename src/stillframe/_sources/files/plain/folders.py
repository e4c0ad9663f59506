"""Finding all that is below some named files and folders. No link inside them is followed."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from stillframe._errors import InvalidInput
from stillframe._sources import sqlite_files
from stillframe._sources.files.plain.ignoring import IgnoreRules, honours_gitignore
from stillframe._storage.atomic_files import is_temporary
from stillframe._storage.file_marks import marks_of
from stillframe._storage.file_names import folded, is_file_name, stored_name, system_name
from stillframe._storage.opening import FOLDER_NAME

# The reasons for which something is left out.
GIT, IGNORED, SPECIAL = "git's own", "named in .gitignore", "no ordinary files"

_GIT_FOLDER = ".git"
_SAFE_OPENING = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class FolderEntry(NamedTuple):
    """A file, a link or an empty folder. `is_database` marks a SQLite file that is in use."""

    name: str
    path: str
    status: os.stat_result
    is_database: bool = False

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.status.st_mode)

    def open(self) -> AbstractContextManager[IO[bytes]]:
        """Open a file's bytes, or a link's text."""
        if self.is_database:
            return sqlite_files.consistent_copy(Path(self.path))
        if self.is_file:
            return open(self.path, "rb", buffering=0, opener=_open_safely)
        is_link = stat.S_ISLNK(self.status.st_mode)
        return BytesIO(os.fsencode(os.readlink(self.path)) if is_link else b"")  # noqa: PTH115

    def has_changed(self) -> bool:
        """Return whether it was written since it was listed. A database's copy is always whole."""
        return not self.is_database and marks_of(os.lstat(self.path)) != marks_of(self.status)


class FolderTree:
    """The files of a source, by their stored names. `left_out` fills as they are listed.

    With `is_one_folder`, names start inside the only path. Otherwise they start in the nearest
    folder that holds all of the paths. A link that is itself one of the paths is followed.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        options: Mapping[str, str],
        *,
        is_one_folder: bool,
        repository: Path | None,
    ) -> None:
        self.tops = {"": paths[0].resolve()}
        if not is_one_folder:
            root = os.path.commonpath([path.absolute().parent for path in paths])
            names = (stored_name(path.absolute().relative_to(root).as_posix()) for path in paths)
            self.tops = dict(sorted(zip(names, map(Path.resolve, paths), strict=True)))
        self.left_out: defaultdict[str, list[str]] = defaultdict(list)
        self._repository = str(repository.resolve()) if repository else None
        self._ignoring = IgnoreRules(self._text_of) if honours_gitignore(options) else None

    def entries(self) -> Iterator[FolderEntry]:
        for name, path in self.tops.items():
            if self._top_of(name) != name or not path.exists():
                continue
            if path.is_dir():
                yield from self._below(name and f"{name}/", str(path))
            else:
                yield from self.entries_at([name])

    def entries_at(self, names: Iterable[str]) -> Iterator[FolderEntry]:
        """Yield the files and links that have some names, without listing any folder."""
        for name in names:
            path = self.path_of(name)
            if os.path.lexists(path) and self.nearest_folder(name) == path.parent:
                status = path.lstat()
                if stat.S_ISLNK(status.st_mode) and not name.endswith("/"):
                    yield FolderEntry(name, str(path), status)
                elif stat.S_ISREG(status.st_mode) and not name.endswith("/"):
                    is_database = bool(sqlite_files.side_files(path)) and sqlite_files.is_database(
                        path
                    )
                    yield FolderEntry(name, str(path), status, is_database)

    def path_of(self, name: str) -> Path:
        """Return where a name leads. Raise `InvalidInput` unless a capture could find it there."""
        top = self._top_of(name)
        if top is None:
            raise InvalidInput(
                f"The content needs a file {name}, which is not among the source's files.",
                hint="Write it to a folder with `to=...`.",
            )
        rest = name.removesuffix("/").removeprefix(top and f"{top}/")
        steps = [] if name.removesuffix("/") == top else system_name(rest).split("/")
        path = self.tops[top].joinpath(*steps)

        is_reserved = any(folded(it) in (_GIT_FOLDER, FOLDER_NAME) for it in steps)
        is_in_repository = self._repository and path.is_relative_to(self._repository)
        if is_reserved or is_in_repository or not all(map(is_file_name, steps)):
            raise InvalidInput(f"{name!r} cannot be the name of a file here. Nothing was changed.")
        return path

    def nearest_folder(self, name: str) -> Path:
        """Return the last folder on the way to a name that exists, and that no link leads to."""
        path, top = self.path_of(name), self.tops[self._top_of(name) or ""]
        folder = top.parent if path == top else top
        for step in path.parent.relative_to(folder).parts:
            if (folder / step).is_symlink() or not (folder / step).is_dir():
                break
            folder /= step
        return folder

    def hides(self, name: str) -> bool:
        """Return whether the `.gitignore` files that are there now leave a name out."""
        return bool(self._ignoring and self._ignoring.hides(name))

    def _top_of(self, name: str) -> str | None:
        return next((it for it in self.tops if not it or f"{name}/".startswith(f"{it}/")), None)

    def _below(self, top_name: str, top_path: str) -> Iterator[FolderEntry]:
        waiting = [(top_name, top_path)]
        for prefix, folder in waiting:
            with os.scandir(folder) as listing:
                found = {it.name: it for it in listing if not is_temporary(it.name)}
            if prefix and not found:
                yield FolderEntry(prefix, folder, os.lstat(folder))

            beside_databases: set[str] = set()
            for own_name, item in sorted(found.items()):
                is_folder = item.is_dir(follow_symlinks=False)
                name = prefix + stored_name(own_name) + "/" * is_folder
                is_own = own_name == FOLDER_NAME or item.path == self._repository
                if is_own or own_name in beside_databases:
                    continue

                is_file = item.is_file(follow_symlinks=False)
                sides = [
                    own_name + it for it in sqlite_files.SIDE_SUFFIXES if own_name + it in found
                ]
                is_database = bool(sides) and is_file and sqlite_files.is_database(Path(item.path))
                beside_databases.update(sides if is_database else ())
                if own_name == _GIT_FOLDER:
                    self.left_out[GIT].append(name)
                elif self._ignoring and self._ignoring.ignores(name):
                    self.left_out[IGNORED].append(name)
                elif is_folder:
                    waiting.append((name, item.path))
                elif is_file or item.is_symlink():
                    yield FolderEntry(name, item.path, os.lstat(item.path), is_database)
                else:
                    self.left_out[SPECIAL].append(name)

    def _text_of(self, name: str) -> str | None:
        for entry in self.entries_at([name] if self._top_of(name) is not None else []):
            if entry.is_file:
                with entry.open() as stream:
                    return stored_name(os.fsdecode(stream.read()))
        return None


def _open_safely(path: str, flags: int) -> int:
    """Open a file, but no link or pipe that has taken its place since it was listed."""
    return os.open(path, flags | _SAFE_OPENING)
