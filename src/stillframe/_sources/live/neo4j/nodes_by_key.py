"""Finding a node in the database from its record's key."""

import struct
from typing import NamedTuple

from stillframe._records.spill import SpillMap

_ID = struct.Struct("<q")


class SeenNode(NamedTuple):
    """A node's id in the database, and the digest of its content when it was last seen."""

    id: int
    content: bytes


class NodesByKey:
    """A map from keys to nodes, which moves to a temporary file when it grows large."""

    def __init__(self) -> None:
        self._entries = SpillMap()

    def put(self, key: str, id: int, content: bytes) -> None:
        self._entries[key] = _ID.pack(id) + content

    def remove(self, key: str) -> None:
        self._entries[key] = b""

    def get(self, key: str) -> SeenNode | None:
        entry = self._entries.get(key)
        return SeenNode(_ID.unpack_from(entry)[0], entry[_ID.size :]) if entry else None

    def close(self) -> None:
        self._entries.close()
