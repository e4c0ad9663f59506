"""Where staged blocks wait."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from stillframe._storage.blocks import Fetch
from stillframe._storage.database import Packed

_HELD_BYTES = 16 * 1024 * 1024


class Spool:
    """Packed blocks by hash: the first in memory, the rest in a nameless file."""

    def __init__(self) -> None:
        self._entries: dict[bytes, tuple[bytes | None, bytes | int, int]] = {}
        self._size_bytes = 0
        self._file: Any = None
        self._lock = threading.Lock()

    def __contains__(self, hash: bytes) -> bool:
        return hash in self._entries

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._entries)

    def fetch(self, fetch_others: Fetch, hashes: Sequence[bytes]) -> dict[bytes, Packed]:
        """The rows that are here, and the rest from elsewhere."""
        own = {hash: self[hash] for hash in self._entries.keys() & hashes}
        if not own:
            return fetch_others(hashes)

        others = [hash for hash in hashes if hash not in own]
        return fetch_others(others) | own if others else own

    def __setitem__(self, hash: bytes, row: Packed) -> None:
        base, packed = row
        self._size_bytes += len(packed)
        if self._size_bytes <= _HELD_BYTES:
            self._entries[hash] = (base, packed, len(packed))
            return

        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._entries[hash] = (base, self._file.seek(0, 2), len(packed))
        self._file.write(packed)

    def __getitem__(self, hash: bytes) -> Packed:
        base, place, length = self._entries[hash]
        if isinstance(place, bytes):
            return base, place

        with self._lock:
            self._file.seek(place)
            return base, self._file.read(length)
