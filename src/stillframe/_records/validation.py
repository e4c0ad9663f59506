"""Checking a state that was made elsewhere. Hashes prove only that it arrived as it was sent."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from stillframe._errors import SnapshotCorrupted
from stillframe._records.reader import StateReader
from stillframe._records.roots import Tree, put_state
from stillframe._records.stored import load_values, logical_size
from stillframe._tree import read
from stillframe._tree.builder import build


class _Hashing:
    """A `BlockSink` that keeps nothing."""

    def put(self, data: bytes, similar: bytes | None = None, decoded: Any = None) -> bytes:
        return sha256(data).digest()


def require_well_formed(reader: StateReader) -> None:
    """The trees must be those that their records build, with true totals and readable values."""
    rebuilt = {name: _rebuilt(reader, tree.root) for name, tree in reader.state.items()}
    if put_state(_Hashing(), rebuilt) != reader.holding.state:
        raise SnapshotCorrupted("The snapshot's trees are not those that its records make.")


def _rebuilt(reader: StateReader, root: bytes | None) -> Tree:
    count = size_bytes = 0

    def entries() -> Iterator[tuple[str, bytes]]:
        nonlocal count, size_bytes
        last = None
        for _, keys, stored in read.leaves(reader.blocks, root):
            values = load_values(reader.blocks, stored)
            for key, data, value in zip(keys, stored, values, strict=True):
                if (last is not None and key <= last) or type(value) is not dict:
                    raise SnapshotCorrupted(f"The snapshot's record {key!r} is out of place.")
                last = key
                count += 1
                size_bytes += logical_size(key, data)
                yield key, data

    new_root = build(_Hashing(), entries())
    return Tree(new_root, count, size_bytes)
