"""Reading blocks: byte strings named by their SHA-256, which is checked on every read from disk."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from typing import Any, Protocol, cast

from stillframe._errors import SnapshotCorrupted
from stillframe._storage import packing
from stillframe._storage.database import Database, Packed
from stillframe._storage.packing import Splice

HASH_BYTES = 32
BATCH_BLOCKS = 128

_FIRST_READ_AHEAD = 4
_CACHE_BYTES = 32 * 1024 * 1024
_BLOCK_OVERHEAD_BYTES = 200

Fetch = Callable[[Sequence[bytes]], dict[bytes, Packed]]


class MissingBlock(SnapshotCorrupted):
    """Damage, unless a gc has removed what a reader was still using."""


class Block:
    """`depth` counts the patches under it. `decoded` is for the layer above to fill."""

    __slots__ = ("data", "decoded", "depth")

    def __init__(self, data: bytes, depth: int = 0, decoded: Any = None) -> None:
        self.data = data
        self.depth = depth
        self.decoded = decoded


class BlockSource(Protocol):
    def get(self, hash: bytes) -> Block:
        """Raise `SnapshotCorrupted` if the block is missing or damaged."""

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        """As `get` for each, with few queries."""

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        """Blocks that are needed once, in order. They do not displace others from the cache."""

    def prefetch(self, hashes: Sequence[bytes]) -> None:
        """A hint that `get` will be called for these."""


class BlockSink(Protocol):
    def put(self, data: bytes, similar: bytes | None = None, decoded: Any = None) -> bytes:
        """Keep a block and return its hash. `similar` names a stored block that resembles it."""


class Blocks(BlockSource, BlockSink, Protocol):
    def put_spliced(self, base: bytes, block: Block, splices: list[Splice], decoded: Any) -> bytes:
        """As `put`, for what some splices make of the block that has the hash `base`."""


class BlockCache:
    """Recently used blocks, in two generations. Threads may race: the worst result is a miss."""

    def __init__(self, capacity_bytes: int = _CACHE_BYTES) -> None:
        self._generation_bytes = capacity_bytes // 2
        self._young: dict[bytes, Block] = {}
        self._old: dict[bytes, Block] = {}
        self._young_bytes = 0

    def get(self, hash: bytes) -> Block | None:
        block = self._young.get(hash)
        if block is None and (block := self._old.get(hash)):
            self.add(hash, block)
        return block

    def clear(self) -> None:
        self._young, self._old, self._young_bytes = {}, {}, 0

    def add(self, hash: bytes, block: Block) -> None:
        self._young[hash] = block
        self._young_bytes += len(block.data) + _BLOCK_OVERHEAD_BYTES
        if self._young_bytes > self._generation_bytes:
            self._old, self._young, self._young_bytes = self._young, {}, 0


class BlockReader:
    """A `BlockSource` on stored rows."""

    def __init__(self, fetch: Fetch, *, is_remote: bool, cache: BlockCache | None = None) -> None:
        self.fetch = fetch
        self.is_remote = is_remote
        self.cache = cache or BlockCache()
        self.on_damage: Callable[[SnapshotCorrupted], object] = lambda error: None

    @classmethod
    def of(cls, database: Database) -> BlockReader:
        return cls(database.fetch_blocks, is_remote=database.is_remote)

    def fresh(self) -> BlockReader:
        """A reader that knows nothing yet, so that what it returns is proved to be stored."""
        return BlockReader(self.fetch, is_remote=self.is_remote)

    def get(self, hash: bytes) -> Block:
        block = self.cache.get(hash)
        if block is None:
            try:
                block = self._load(hash, self._rows_with_bases([hash]))
            except SnapshotCorrupted as error:
                self.on_damage(error)
                raise
            self.cache.add(hash, block)
        return block

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        cache = self.cache
        blocks = list(map(cache.get, hashes))
        missing = [index for index, block in enumerate(blocks) if block is None]
        for first in range(0, len(missing), BATCH_BLOCKS):
            batch = missing[first : first + BATCH_BLOCKS]
            rows = self._rows_with_bases([hashes[index] for index in batch])
            for index in batch:
                blocks[index] = block = self._load(hashes[index], rows)
                cache.add(hashes[index], block)
        return cast(list[Block], blocks)

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        # Many readers want only the first few, so reading ahead starts small.
        first, count = 0, _FIRST_READ_AHEAD
        while first < len(hashes):
            for _, outcome in self.attempt(hashes[first : first + count]):
                if isinstance(outcome, SnapshotCorrupted):
                    self.on_damage(outcome)
                    raise outcome
                yield outcome
            first, count = first + count, count * _FIRST_READ_AHEAD

    def prefetch(self, hashes: Sequence[bytes]) -> None:
        if self.is_remote:
            for hash, outcome in self.attempt(hashes[:BATCH_BLOCKS]):
                if isinstance(outcome, Block):
                    self.cache.add(hash, outcome)

    def attempt(self, hashes: Sequence[bytes]) -> Iterator[tuple[bytes, Block | SnapshotCorrupted]]:
        """Like `stream`, but damage is yielded and the rest is still read."""
        for first in range(0, len(hashes), BATCH_BLOCKS):
            batch = [(hash, self.cache.get(hash)) for hash in hashes[first : first + BATCH_BLOCKS]]
            wanted = [hash for hash, block in batch if block is None]
            rows = self._rows_with_bases(wanted)
            for hash, block in batch:
                try:
                    yield hash, block or self._load(hash, rows)
                except SnapshotCorrupted as error:
                    yield hash, error

    def _rows_with_bases(self, hashes: list[bytes]) -> dict[bytes, Packed]:
        """A query for each step down the chains, not for each block."""
        rows: dict[bytes, Packed] = {}
        while hashes:
            found = self.fetch(hashes)
            rows |= found
            bases = {base for base, _ in found.values() if base and base not in rows}
            hashes = [base for base in bases if not self.cache.get(base)]
        return rows

    def _load(self, hash: bytes, rows: dict[bytes, Packed]) -> Block:
        try:
            return self._rebuild(hash, rows)
        except SnapshotCorrupted:
            if hash not in rows:
                raise
            # gc may have made the block whole and removed its base since the row was fetched.
            return self._rebuild(hash, self._rows_with_bases([hash]))

    def _rebuild(self, hash: bytes, rows: dict[bytes, Packed]) -> Block:
        try:
            start, patches = self._chain(hash, rows)
            data = packing.unpack_patches(reversed(patches), start.data) if patches else start.data
        except packing.UNPACK_FAILURES as error:
            raise _damage(hash, "cannot be unpacked") from error

        actual = sha256(data).digest()
        if actual != hash:
            raise _damage(hash, f"has the hash {actual.hex()}", actual)
        return Block(data, start.depth + len(patches))

    def _chain(self, hash: bytes, rows: dict[bytes, Packed]) -> tuple[Block, list[bytes]]:
        """The nearest whole or cached block, and the patches on it, newest first."""
        patches: dict[bytes, bytes] = {}
        link, row = hash, rows.get(hash)
        while row and link not in patches:
            base, packed = row
            if base is None:
                return Block(packing.unpack_whole(packed)), [*patches.values()]

            patches[link] = packed
            if cached := self.cache.get(base):
                return cached, [*patches.values()]
            link, row = base, rows.get(base) or self.fetch((base,)).get(base)

        what = "is a patch on a missing block" if patches else "is missing"
        raise _damage(hash, what, kind=MissingBlock)


def _damage(
    hash: bytes,
    what: str,
    actual: bytes | None = None,
    kind: type[SnapshotCorrupted] = SnapshotCorrupted,
) -> SnapshotCorrupted:
    return kind(
        f"The repository is damaged: block {hash.hex()} {what}.",
        expected=hash.hex(),
        actual=actual.hex() if actual else None,
    )
