"""What a place must offer to hold a remote, and a plain folder that does."""

import os
import secrets
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from stillframe._storage.durability import replace_file, sync_file, sync_folder

_TOKEN_BYTES = 8
# Some disks have coarse times. A log entry has its hash or its nonce within this many bytes.
_STAMPED_BYTES = 64
# What operating systems leave in a folder that their user would call empty.
_CLUTTER = {"lost+found", "desktop.ini", "Thumbs.db", "System Volume Information", "$RECYCLE.BIN"}


class Tampered(Exception):
    """An object is not what was stored under its name. The message completes "NAME ..."."""


class Objects(Protocol):
    """Byte strings by name. Each appears whole or not at all, and is durable once it has."""

    is_encrypted: bool = False

    def digest(self, data: bytes) -> str:
        """Return the 64 hex digits that may stand for some content in a name."""
        return sha256(data).hexdigest()

    def is_empty(self) -> bool: ...

    def sizes(self, folder: str) -> dict[str, int]:
        """The objects directly in a folder, by their names inside it."""

    def get(self, name: str) -> bytes | None: ...

    def stamp(self, name: str) -> bytes | None:
        """Return a short value that changes when an object is written. This is cheap to get."""

    def put(self, name: str, data: bytes) -> None: ...

    def create(self, name: str, data: bytes) -> bool:
        """Store an object unless the name is taken. Of several who try, just one succeeds."""

    def remove(self, names: Sequence[str]) -> None:
        """Delete those of the objects that exist."""

    def remove_unfinished(self, folder: str) -> None:
        """Delete what interrupted writes have left, if the place keeps any of that."""
        return


class FolderObjects(Objects):
    """Objects as files in a folder. A failure is an `OSError`. Unfinished files are hidden."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def is_empty(self) -> bool:
        return all(entry.name in _CLUTTER for entry in _visible(self._root))

    def sizes(self, folder: str) -> dict[str, int]:
        return {entry.name: entry.stat().st_size for entry in _visible(self._root / folder)}

    def stamp(self, name: str) -> bytes | None:
        try:
            with (self._root / name).open("rb", buffering=0) as stream:
                stat, start = os.fstat(stream.fileno()), stream.read(_STAMPED_BYTES)
        except FileNotFoundError:
            return None
        numbers = b"%d %d %d " % (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        return sha256(numbers + start).digest()

    def get(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None

    def put(self, name: str, data: bytes) -> None:
        self._write(self._root / name, data, exclusive=False)

    def create(self, name: str, data: bytes) -> bool:
        path = self._root / name
        try:
            self._write(path, data, exclusive=True)
        except FileExistsError:
            if not path.exists():
                raise
            return False
        return True

    def remove(self, names: Sequence[str]) -> None:
        paths = [self._root / name for name in names]
        for path in paths:
            path.unlink(missing_ok=True)
        for folder in {path.parent for path in paths}:
            sync_folder(folder)

    def remove_unfinished(self, folder: str) -> None:
        self.remove([f"{folder}/{path.name}" for path in (self._root / folder).glob(".*.tmp")])

    def _write(self, path: Path, data: bytes, *, exclusive: bool) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = path.with_name(f".{secrets.token_hex(_TOKEN_BYTES)}.tmp")
        try:
            with temporary.open("xb") as stream:
                stream.write(data)
                sync_file(stream)
            if exclusive:
                _publish_once(temporary, path)
            else:
                replace_file(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)

        for folder in {path.parent, self._root, self._root.parent}:
            sync_folder(folder)


def _publish_once(temporary: Path, path: Path) -> None:
    try:
        os.link(temporary, path)
    except (FileExistsError, FileNotFoundError):
        raise
    except OSError:
        # A memory stick has no hard links, so the name is claimed with an empty file.
        path.touch(exist_ok=False)
        temporary.replace(path)


def _visible(folder: Path) -> list[os.DirEntry[str]]:
    if not folder.exists():
        return []
    with os.scandir(folder) as entries:
        return [entry for entry in entries if not entry.name.startswith(".")]
