"""Reading blocks: byte strings named by their SHA-256, which is checked on every read from disk."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from hashlib import sha256
from itertools import chain, pairwise
from types import MappingProxyType
from typing import Any, Protocol

from stillframe._errors import SnapshotCorrupted
from stillframe._storage import line_copies, packing
from stillframe._storage.background import in_background
from stillframe._storage.base_lines import BaseLines
from stillframe._storage.database import Database, Packed
from stillframe._storage.packing import Splice

HASH_BYTES = 32
BATCH_BLOCKS = 128

_FIRST_READ_AHEAD = 4
# With fewer, too little of the unpacking runs beside other work to pay for a thread.
_MIN_BATCHES_AHEAD = 4
_CACHE_BYTES = 32 * 1024 * 1024
_BLOCK_OVERHEAD_BYTES = 200
_RETIRED_BLOCKS = 128

Fetch = Callable[[Sequence[bytes]], dict[bytes, Packed]]


class MissingBlock(SnapshotCorrupted):
    """Damage, unless a gc has removed what a reader was still using."""


class Block:
    """`decoded` is for the layer above to fill.

    `depth` counts the patches under it, and `patch` is its own row if that is foldable. Both say
    how it was stored when it was read or written, which gc or healing may since have changed.
    """

    __slots__ = ("data", "decoded", "depth", "patch")

    def __init__(
        self, data: bytes, depth: int = 0, decoded: Any = None, patch: Packed | None = None
    ) -> None:
        self.data = data
        self.depth = depth
        self.decoded = decoded
        self.patch = patch


class BlockSource(Protocol):
    def get(self, hash: bytes) -> Block:
        """Raise `SnapshotCorrupted` if the block is missing or damaged."""

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        """As `get` for each, with few queries."""

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        """Yield blocks that are needed only once, in order, without caching them."""

    def prefetch(self, hashes: Sequence[bytes]) -> None:
        """A hint that `get` will be called for these."""


class BlockSink(Protocol):
    def put(self, data: bytes, similar: bytes | None = None, decoded: Any = None) -> bytes:
        """Keep a block and return its hash. `similar` names a stored block that resembles it."""


class Blocks(BlockSource, BlockSink, Protocol):
    def put_spliced(self, base: bytes, block: Block, splices: list[Splice], decoded: Any) -> bytes:
        """As `put`, for what some splices make of the block that has the hash `base`."""


class BlockCache:
    """Recently used blocks. Threads may race: the worst result is a miss.

    A block that an edit has replaced is kept only for the next few edits, when a diff or an undo
    is likely to want it. So a run of edits reuses its memory, and displaces nothing that is live.
    """

    def __init__(self, capacity_bytes: int = _CACHE_BYTES) -> None:
        self._capacity_bytes = capacity_bytes
        self._live: OrderedDict[bytes, Block] = OrderedDict()
        self._live_bytes = 0
        self._retired: OrderedDict[bytes, Block] = OrderedDict()
        self.base_lines = BaseLines()

    def get(self, hash: bytes) -> Block | None:
        block = self._live.get(hash)
        if block is None:
            return self._retired.get(hash)
        try:  # noqa: SIM105 (every read comes here, and `suppress` is slower)
            self._live.move_to_end(hash)
        except KeyError:
            pass
        return block

    def clear(self) -> None:
        self._live, self._live_bytes = OrderedDict(), 0
        self._retired = OrderedDict()
        self.base_lines = BaseLines()

    def retire(self, hash: bytes, block: Block) -> None:
        """Keep a replaced block for only a few more edits. Call under the write lock."""
        if self._live.pop(hash, None):
            self._live_bytes -= len(block.data) + _BLOCK_OVERHEAD_BYTES
        retired = self._retired
        retired[hash] = block
        if len(retired) > _RETIRED_BLOCKS:
            retired.popitem(last=False)

    def add(self, hash: bytes, block: Block) -> None:
        live = self._live
        if hash not in live:
            self._live_bytes += len(block.data) + _BLOCK_OVERHEAD_BYTES
        live[hash] = block
        try:
            while self._live_bytes > self._capacity_bytes:
                _, oldest = live.popitem(last=False)
                self._live_bytes -= len(oldest.data) + _BLOCK_OVERHEAD_BYTES
        except KeyError:
            self._live_bytes = 0


# The cache of each open handle.
_lasting_caches: weakref.WeakValueDictionary[int, BlockCache] = weakref.WeakValueDictionary()


def clear_every_cache() -> None:
    """Empty the caches of all the handles that this process has open."""
    for reference in _lasting_caches.valuerefs():
        if cache := reference():
            cache.clear()


class _Rows(dict[bytes, Packed]):
    """The rows of one batch.

    `wanted` has the hashes that were asked for, each with its block if that was cached. `unpacked`
    may have the bytes of whole rows, which are still to be hashed.

    Neighbours in a batch are often patches on one base, so `last_base` keeps the one that was made
    last. It is not hashed, and so serves only to make blocks that are.
    """

    last_base: tuple[bytes, Block] | None = None
    wanted: Sequence[tuple[bytes, Block | None]] = ()
    unpacked: Mapping[bytes, bytes] = MappingProxyType({})


class BlockReader:
    """A `BlockSource` on stored rows."""

    def __init__(self, fetch: Fetch, *, is_remote: bool, cache: BlockCache | None = None) -> None:
        self.fetch = fetch
        self.is_remote = is_remote
        self.cache = cache or BlockCache()
        self.on_damage: Callable[[SnapshotCorrupted], object] = lambda error: None

    @classmethod
    def of(cls, database: Database) -> BlockReader:
        reader = cls(database.fetch_blocks, is_remote=database.is_remote)
        _lasting_caches[id(reader.cache)] = reader.cache
        return reader

    def fresh(self) -> BlockReader:
        """Return a reader with an empty cache, so that what it reads is proved to be stored."""
        return BlockReader(self.fetch, is_remote=self.is_remote)

    def get(self, hash: bytes) -> Block:
        return self.cache.get(hash) or self._load_and_cache(hash, None)

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        blocks = []
        for rows in self._batches(hashes):
            for hash, block in rows.wanted:
                blocks.append(block or self._load_and_cache(hash, rows))
        return blocks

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
        for rows in self._batches(hashes):
            for hash, block in rows.wanted:
                try:
                    yield hash, block or self._load(hash, rows)
                except SnapshotCorrupted as error:
                    yield hash, error

    def lines_under(self, root: bytes) -> list[bytes]:
        """Return the lines of a file, for line copies. Raise `ValueError` if it is too large."""
        reader = BlockReader(self.fetch, is_remote=self.is_remote, cache=self.cache)
        return self.cache.base_lines.read(root, lambda it: (x.data for x in reader.stream(it)))

    def _batches(self, hashes: Sequence[bytes]) -> Iterable[_Rows]:
        """Fetch rows a batch at a time."""
        if len(hashes) <= BATCH_BLOCKS:
            return [self._batch(hashes)] if hashes else []

        starts = range(0, len(hashes), BATCH_BLOCKS)
        batches = (self._batch(hashes[it : it + BATCH_BLOCKS]) for it in starts)
        return _unpacked_ahead(batches) if len(starts) >= _MIN_BATCHES_AHEAD else batches

    def _batch(self, hashes: Sequence[bytes]) -> _Rows:
        wanted = list(zip(hashes, map(self.cache.get, hashes), strict=True))
        rows = self._rows_with_bases([hash for hash, block in wanted if block is None])
        rows.wanted = wanted
        return rows

    def _rows_with_bases(self, hashes: list[bytes]) -> _Rows:
        """Fetch blocks' rows and their bases, with one query for each level of patches."""
        rows = _Rows()
        cached = self.cache.get
        while hashes:
            found = self.fetch(hashes)
            rows.update(found)
            hashes = [*{it for it, _ in found.values() if it and it not in rows and not cached(it)}]
        return rows

    def _load_and_cache(self, hash: bytes, rows: _Rows | None) -> Block:
        try:
            block = self._load(hash, self._rows_with_bases([hash]) if rows is None else rows)
        except SnapshotCorrupted as error:
            self.on_damage(error)
            raise
        self.cache.add(hash, block)
        return block

    def _load(self, hash: bytes, rows: _Rows) -> Block:
        try:
            return self._rebuild(hash, rows)
        except SnapshotCorrupted:
            if hash not in rows:
                raise
            # gc may have made the block whole and removed its base since the row was fetched.
            return self._rebuild(hash, self._rows_with_bases([hash]))

    def _rebuild(self, hash: bytes, rows: _Rows) -> Block:
        row = rows.get(hash)
        if row is None:
            raise _damage(hash, "is missing", kind=MissingBlock)

        try:
            base, packed = row
            if base is None or packed[:1] == line_copies.LINE_COPIES:
                block = self._unpatched(hash, base, packed, rows.unpacked.get(hash))
            else:
                start = self.cache.get(base) or self._base(hash, base, rows)
                data = packing.unpack_patches((packed,), start.data)
                block = Block(
                    data, start.depth + 1, None, row if packing.is_foldable(packed) else None
                )
        except packing.UNPACK_FAILURES as error:
            raise _damage(hash, "cannot be unpacked") from error

        actual = sha256(block.data).digest()
        if actual != hash:
            raise _damage(hash, f"has the hash {actual.hex()}", actual)
        return block

    def _base(self, hash: bytes, base: bytes, rows: _Rows) -> Block:
        """Make a block's base, from the nearest whole or cached block and the patches on that."""
        if rows.last_base and rows.last_base[0] == base:
            return rows.last_base[1]

        patches: dict[bytes, bytes] = {}
        link, block = base, None
        while block is None:
            row = rows.get(link) or self.fetch((link,)).get(link)
            if row is None or link in patches:
                raise _damage(hash, "is a patch on a missing block", kind=MissingBlock)

            below, packed = row
            if below is None or packed[:1] == line_copies.LINE_COPIES:
                block = self._unpatched(hash, below, packed, rows.unpacked.get(link))
            else:
                patches[link] = packed
                link, block = below, self.cache.get(below)

        if patches:
            data = packing.unpack_patches(reversed(patches.values()), block.data)
            block = Block(data, block.depth + len(patches))
        rows.last_base = base, block
        return block

    def _unpatched(
        self, hash: bytes, root: bytes | None, packed: bytes, data: bytes | None
    ) -> Block:
        """Unpack a row that is no patch: a whole block, or copies of the lines under `root`."""
        if root is None:
            return Block(data or packing.unpack_whole(packed))
        try:
            return Block(line_copies.unpack(packed, self.lines_under(root)), 1)
        except SnapshotCorrupted as error:
            what = f"copies lines from a file that needs the damaged block {error.expected}"
            raise _damage(hash, what, kind=type(error)) from error


def _unpacked_ahead(batches: Iterator[_Rows]) -> Iterator[_Rows]:
    """Have another core unpack each batch, while the caller works on the one before."""

    def start(rows: _Rows) -> tuple[_Rows, Callable[[], dict[bytes, bytes]]]:
        whole = {hash: packed for hash, (base, packed) in rows.items() if base is None}
        return rows, in_background(partial(packing.unpack_compressed, whole)) if whole else dict

    for (rows, unpacked), _ in pairwise(map(start, chain(batches, [_Rows()]))):
        rows.unpacked = unpacked()
        yield rows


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
