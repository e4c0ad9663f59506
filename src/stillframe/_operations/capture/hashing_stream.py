"""Hashing a stream while it is read."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import IO

from stillframe._storage.background import in_background

_BATCH_BYTES = 2 * 1024 * 1024


class HashingStream:
    """Another core hashes a long stream, while the caller works on what it has read."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._sha256 = hashlib.sha256()
        self._unhashed: list[bytes] = []
        self._unhashed_bytes = 0
        self._wait: Callable[[], None] = lambda: None
        self.size_bytes = 0

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.size_bytes += len(data)
        self._unhashed.append(data)
        self._unhashed_bytes += len(data)
        if self._unhashed_bytes >= _BATCH_BYTES:
            self._wait = in_background(partial(self._hash, self._next_batch()))
        return data

    def digest(self) -> bytes:
        """Return the SHA-256 of all that has been read."""
        self._hash(self._next_batch())
        return self._sha256.digest()

    def _hash(self, batch: list[bytes]) -> None:
        self._sha256.update(b"".join(batch))

    def _next_batch(self) -> list[bytes]:
        self._wait()
        batch, self._unhashed, self._unhashed_bytes = self._unhashed, [], 0
        return batch
