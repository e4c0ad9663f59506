"""Checking a state that was made elsewhere. Hashes prove only that it arrived as it was sent."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import islice
from typing import Any

from stillframe._errors import SnapshotCorrupted
from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY_TREE, Tree, put_state
from stillframe._records.stored import load_value, load_values, logical_size
from stillframe._storage.blocks import Block, BlockSource
from stillframe._storage.packing import Splice, spliced
from stillframe._tree import read
from stillframe._tree.builder import build
from stillframe._tree.compare import compare
from stillframe._tree.edit import apply_edits

# Beyond this, reading a whole tree takes less memory than replaying its changes.
_MAX_REPLAYED = 20_000


class _Hashing:
    """A `BlockSink` that keeps nothing."""

    def put(self, data: bytes, similar: bytes | None = None, decoded: Any = None) -> bytes:
        return sha256(data).digest()


class _Scratch:
    """Blocks that are put stay in memory, over a source that is left alone."""

    def __init__(self, blocks: BlockSource) -> None:
        self._blocks = blocks
        self._own: dict[bytes, Block] = {}

    def put(self, data: bytes, similar: bytes | None = None, decoded: Any = None) -> bytes:
        hash = sha256(data).digest()
        self._own[hash] = Block(data)
        return hash

    def put_spliced(self, base: bytes, block: Block, splices: list[Splice], decoded: Any) -> bytes:
        return self.put(spliced(block.data, splices))

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        self._blocks.prefetch([hash for hash in hashes if hash not in self._own])
        return [self.get(hash) for hash in hashes]

    def get(self, hash: bytes) -> Block:
        return self._own.get(hash) or self._blocks.get(hash)

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        return map(self.get, hashes)

    def prefetch(self, hashes: Sequence[bytes]) -> None:
        self._blocks.prefetch(hashes)


def require_well_formed(reader: StateReader) -> None:
    """The trees must be those that their records build, with true totals and readable values."""
    _require_state(reader, {name: _rebuilt(reader, it.root) for name, it in reader.state.items()})


def require_well_formed_after(reader: StateReader, sound: StateReader) -> None:
    """The same, at the cost of the changes since a state that is known to be well formed."""
    trees = {
        name: _replayed(reader, sound.state.get(name, EMPTY_TREE), tree.root)
        for name, tree in reader.state.items()
    }
    _require_state(reader, trees)


def _replayed(reader: StateReader, old: Tree, root: bytes | None) -> Tree:
    """The tree that `old` becomes by the changes that lead to `root`."""
    blocks = reader.blocks
    if old.root is None:
        return _rebuilt(reader, root)
    changes = list(islice(compare(blocks, old.root, root), _MAX_REPLAYED))
    if len(changes) == _MAX_REPLAYED:
        return _rebuilt(reader, root)

    edits = {key: new for key, _, new in changes}
    new_root, replaced = apply_edits(_Scratch(blocks), old.root, edits)
    added = {key: data for key, data in edits.items() if data is not None}
    for key, data in added.items():
        if type(load_value(blocks, data)) is not dict:
            raise SnapshotCorrupted(f"The snapshot's record {key!r} is out of place.")

    size_bytes = old.size_bytes + logical_size(added) - logical_size(replaced)
    return Tree(new_root, old.records + len(added) - len(replaced), size_bytes)


def _require_state(reader: StateReader, rebuilt: dict[str, Tree]) -> None:
    if put_state(_Hashing(), rebuilt) != reader.holding.state:
        raise SnapshotCorrupted("The snapshot's trees are not those that its records make.")


def _rebuilt(reader: StateReader, root: bytes | None) -> Tree:
    count = size_bytes = 0

    def entries() -> Iterator[tuple[str, bytes]]:
        nonlocal count, size_bytes
        last = None
        for _, keys, stored in read.leaves(reader.blocks, root):
            size_bytes += logical_size(dict(zip(keys, stored, strict=True)))
            values = load_values(reader.blocks, stored)
            for key, data, value in zip(keys, stored, values, strict=True):
                if (last is not None and key <= last) or type(value) is not dict:
                    raise SnapshotCorrupted(f"The snapshot's record {key!r} is out of place.")
                last = key
                count += 1
                yield key, data

    new_root = build(_Hashing(), entries())
    return Tree(new_root, count, size_bytes)
