"""New blocks, held apart from the repository until one transaction stores them all."""

from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import sha256
from itertools import islice
from typing import Any, NamedTuple

from stillframe._errors import LimitExceeded, SnapshotCorrupted
from stillframe._limits import MAX_BLOCK_BYTES
from stillframe._storage import packing
from stillframe._storage.blocks import BATCH_BLOCKS, Block, BlockCache, BlockReader, MissingBlock
from stillframe._storage.database import Database, Packed
from stillframe._storage.packing import Splice
from stillframe._storage.page_filling import in_page_order
from stillframe._storage.spool import Spool

# A longer chain is slower to read, and a larger block costs more to store whole again.
_MIN_CHAIN, _MAX_CHAIN = 6, 32
_BYTES_PER_LINK = 512

_WAITING_BYTES = 4 * 1024 * 1024
# Fewer are packed sooner than a thread starts.
_MIN_BATCH_BLOCKS = 32
_INSERT_BLOCKS = 2048
_INSERT = "INSERT INTO blocks (hash, base, data) VALUES (?, ?, ?) ON CONFLICT (hash) DO NOTHING"

# Blocks that are not packed yet, by hash. Each comes with the hash of a similar one, if any.
_Waiting = dict[bytes, tuple[Block, bytes | None]]


class _Fold(NamedTuple):
    """A new block, its small patch on a base, and that base's own row as the cache has it."""

    hash: bytes
    block: Block
    base: bytes
    patch: bytes
    base_row: Packed


class Staging:
    """A `BlockSink`, and a `BlockSource` for its own blocks and the repository's.

    Under the write lock, the blocks that `similar` names belong to head and so are stored. Without
    the lock (`locked=False`), a block is reused or patched only after it has been read back intact,
    and the caller must make sure that no gc runs between that and `store`.

    A patch's base is always in the repository already, and a damaged block is replaced by a whole
    one, so patches never form a cycle. A small patch on a small patch is stored as one patch on the
    older base, which keeps the chains of the higher nodes short.
    """

    def __init__(self, stored: BlockReader, *, locked: bool) -> None:
        self._locked = locked
        self._stored = stored if locked else stored.fresh()
        self._rows = Spool()
        # An edit that is taken back stages a stored block as a patch on its own successor. Read in
        # place of the stored row, that would close a cycle. Without the lock, no such block is
        # staged unless its stored row is damaged, and then it is staged whole.
        fetch = self._rows.fetch_as_fallback if locked else self._rows.fetch
        self._reader = BlockReader(
            partial(fetch, stored.fetch),
            is_remote=stored.is_remote,
            cache=stored.cache if locked else None,
        )
        self._waiting: _Waiting = {}
        self._waiting_bytes = 0
        self._stored_rows = 0
        self._has_found_none = True
        self._folds: list[_Fold] = []
        self._replacing_damage: set[bytes] = set()
        # Blocks that have been read through this staging and found intact, with all under them.
        self.proved: set[bytes] = set()

    def put(self, data: bytes, similar: bytes | None = None, decoded: Any = None) -> bytes:
        if len(data) > MAX_BLOCK_BYTES:
            raise LimitExceeded(f"A block of {len(data):,} bytes is over {MAX_BLOCK_BYTES:,}.")

        hash = sha256(data).digest()
        is_stored = self._locked and hash == similar
        if not is_stored and hash not in self._rows and hash not in self._waiting:
            self._waiting[hash] = (Block(data, 0, decoded), similar)
            self._waiting_bytes += len(data)
            if self._waiting_bytes > _WAITING_BYTES or len(self._waiting) >= BATCH_BLOCKS:
                self._pack_waiting()
        return hash

    def put_spliced(self, base: bytes, block: Block, splices: list[Splice], decoded: Any) -> bytes:
        data = packing.spliced(block.data, splices)
        if not self._locked or base in self._rows or base in self._waiting:
            return self.put(data, base, decoded)

        hash = sha256(data).digest()
        self._stage(hash, Block(data, 0, decoded), base, block, splices)
        self._stored.cache.retire(base, block)
        return hash

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        return self.reader().get_many(hashes)

    def get(self, hash: bytes) -> Block:
        waiting = self._waiting.get(hash)
        return waiting[0] if waiting else self._reader.get(hash)

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        return self.reader().stream(hashes)

    def prefetch(self, hashes: Sequence[bytes]) -> None:
        self._reader.prefetch(hashes)

    def reader(self) -> BlockReader:
        """Return a reader of the repository's blocks and of those staged so far."""
        self._pack_waiting()
        return self._reader

    def stored_reader(self) -> BlockReader:
        """Return a reader of the repository's blocks alone."""
        return self._stored

    def packed_sizes(self, hashes: Sequence[bytes]) -> dict[bytes, int]:
        """Return the size of the row of each of these blocks that is staged."""
        self._pack_waiting()
        return self._rows.sizes(hashes)

    def repack(self, rows: dict[bytes, Packed]) -> None:
        """Give staged blocks other rows, whose bases have been read from `stored_reader`."""
        for hash, row in rows.items():
            if hash not in self._replacing_damage:
                self._rows[hash] = row

    def store(self, database: Database, proved: BlockCache | None = None) -> None:
        """Write the blocks put since the last call, healing any that were damaged.

        Those that were there already are read back, and are added to `proved` if they are intact.
        If the caller's transaction fails, this staging must be given up.
        """
        self._pack_waiting()
        self._fold()
        hashes = islice(self._rows, self._stored_rows, None)
        while batch := list(islice(hashes, _INSERT_BLOCKS)):
            # Edits, which hold the lock, mostly make small patches.
            if not self._locked and not database.is_remote:
                batch = list(in_page_order(self._rows.sizes(batch)))
            if database.execute_many(_INSERT, self._rows.named(batch)) < len(batch):
                self._heal(database, batch, proved)
        self._stored_rows = len(self._rows)

    def require_bases(self) -> None:
        """Raise if a gc has removed the base of a staged patch. Call before `store`."""
        self._pack_waiting()
        unstored = islice(self._rows, self._stored_rows, None)
        bases = [base for hash in unstored if (base := self._rows[hash][0])]
        for _ in self._stored.fresh().stream(list(dict.fromkeys(bases))):
            pass

    def _fold(self) -> None:
        """The cache may be out of date, so only a row that is found as expected is folded."""
        while self._folds:
            batch, self._folds = self._folds[:BATCH_BLOCKS], self._folds[BATCH_BLOCKS:]
            found = self._stored.fetch([it.base for it in batch])
            for hash, block, base, patch, expected in batch:
                if found.get(base) == expected:
                    self._rows[hash] = row = expected[0], packing.folded(expected[1], patch)
                    block.depth -= 1
                    block.patch = row if packing.is_foldable(row[1]) else None

    def _heal(self, database: Database, hashes: list[bytes], proved: BlockCache | None) -> None:
        # A row that is just what was staged is as good as one that was inserted.
        rows: dict[bytes, Packed] = {}
        for first in range(0, len(hashes), BATCH_BLOCKS):
            rows |= self._stored.fetch(hashes[first : first + BATCH_BLOCKS])
        hashes = [hash for hash in hashes if rows.get(hash) != self._rows[hash]]

        fetch = partial(self._rows.fetch, self._stored.fetch)
        staged = BlockReader(fetch, is_remote=self._stored.is_remote, cache=self._reader.cache)
        for hash, outcome in self._stored.fresh().attempt(hashes):
            if isinstance(outcome, SnapshotCorrupted):
                store_again(database, hash, staged.get(hash).data)
                continue
            if proved is not None:
                proved.add(hash, outcome)
            if cached := self._stored.cache.get(hash):
                cached.depth, cached.patch = outcome.depth, outcome.patch

    def _pack_waiting(self) -> None:
        if not self._waiting:
            return

        waiting, self._waiting, self._waiting_bytes = self._waiting, {}, 0
        if not self._locked:
            waiting = self._unstored(waiting)
            whole = {hash: block.data for hash, (block, similar) in waiting.items() if not similar}
            if len(whole) >= _MIN_BATCH_BLOCKS:
                self._rows.add_whole(whole)
                waiting = {hash: it for hash, it in waiting.items() if hash not in whole}

        bases = self._intact([similar for _, similar in waiting.values() if similar])
        for hash, (block, similar) in waiting.items():
            self._stage(hash, block, similar, bases.get(similar) if similar else None)

    def _unstored(self, blocks: _Waiting) -> _Waiting:
        """Return the blocks that the repository lacks, or has only damaged."""
        unproved = [hash for hash in blocks if hash not in self.proved]
        # In a first snapshot none is stored, and to see that is quicker than to fail to read each.
        if self._has_found_none and len(unproved) >= _MIN_BATCH_BLOCKS:
            self._has_found_none = not self._stored.fetch(unproved)
            if self._has_found_none:
                return {hash: blocks[hash] for hash in unproved}

        unstored: _Waiting = {}
        for hash, outcome in self._stored.attempt(unproved):
            if isinstance(outcome, MissingBlock):
                unstored[hash] = blocks[hash]
            elif isinstance(outcome, SnapshotCorrupted):
                # The similar block may be a patch on this one, and be intact only because it
                # overwrites the damage.
                unstored[hash] = blocks[hash][0], None
                self._replacing_damage.add(hash)
        return unstored

    def _stage(
        self,
        hash: bytes,
        block: Block,
        base_hash: bytes | None,
        base: Block | None,
        splices: list[Splice] | None = None,
    ) -> None:
        row = self._patch(hash, block, base_hash, base, splices) if base_hash and base else None
        self._rows[hash] = row or (None, packing.pack_whole(block.data))
        if self._locked and (base_hash or block.decoded):
            self._stored.cache.add(hash, block)

    def _patch(
        self,
        hash: bytes,
        block: Block,
        base_hash: bytes,
        base: Block,
        splices: list[Splice] | None,
    ) -> Packed | None:
        """Pack a block against a similar one. Return None if that one's chain is too long."""
        if base.depth >= min(_MIN_CHAIN + len(block.data) // _BYTES_PER_LINK, _MAX_CHAIN):
            return None

        is_patch, packed = packing.pack(block.data, base.data, splices)
        if not is_patch:
            return None, packed

        if self._locked and splices and len(packed) <= packing.SMALL_PATCH_BYTES:
            if base.patch:
                self._folds.append(_Fold(hash, block, base_hash, packed, base.patch))
            elif base.depth >= _MIN_CHAIN:
                return None
            block.patch = base_hash, packed

        block.depth = base.depth + 1
        return base_hash, packed

    def _intact(self, hashes: list[bytes]) -> dict[bytes, Block]:
        attempts = self._stored.attempt(hashes) if hashes else ()
        return {hash: outcome for hash, outcome in attempts if isinstance(outcome, Block)}


def store_again(
    database: Database, hash: bytes, data: bytes, base: tuple[bytes, bytes] | None = None
) -> None:
    """Replace a block's row. `base` is the hash and bytes of one that was under it already."""
    base_hash, base_data = base or (None, None)
    is_patch, packed = packing.pack(data, base_data)
    sql = "UPDATE blocks SET base = ?, data = ? WHERE hash = ?"
    database.execute(sql, (base_hash if is_patch else None, packed, hash))
