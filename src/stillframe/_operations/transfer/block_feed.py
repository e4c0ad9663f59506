"""Reading blocks so that the destination ends up with every one that was read."""

from collections.abc import Container, Iterator, Mapping, Sequence

from stillframe._core.context import Progress
from stillframe._operations.transfer.arrivals import Arrival
from stillframe._operations.transfer.catalog_checks import Unsound
from stillframe._operations.transfer.pack_side import PackSide
from stillframe._operations.transfer.sides import Side
from stillframe._storage.blocks import BATCH_BLOCKS, Block, BlockCache
from stillframe._storage.remote import packs


class BlockFeed:
    """A `BlockSource` that sends the destination each block that is read and that it lacks."""

    def __init__(self, origin: Side, destination: Side, progress: Progress) -> None:
        self.blocks_sent = 0
        self.bytes_sent = 0
        self._origin = origin
        self._destination = destination
        self._progress = progress
        self._cache = BlockCache()
        self._pack: dict[bytes, Arrival] = {}
        self._pack_bytes = 0

    def load(
        self, wanted: Mapping[bytes, bytes | None], held: Container[bytes] = ()
    ) -> dict[bytes, Block]:
        """Return the blocks that either side has. `wanted` maps each to a similar block.

        A store of packs is known to have the `held` blocks, though it may not know in which pack.
        """
        found = {hash: block for hash in wanted if (block := self._at_hand(hash))}
        destination = self._destination
        if not isinstance(destination, PackSide):
            found |= destination.read([hash for hash in wanted if hash not in found])

        missing = [hash for hash in wanted if hash not in found]
        fetched = self._origin.read(missing)
        for hash in filter(fetched.__contains__, missing):
            is_there = isinstance(destination, PackSide) and (
                hash in held or hash in destination.packs
            )
            if not is_there:
                self._send(hash, Arrival(fetched[hash].data, wanted[hash]))

        found |= fetched
        for hash, block in found.items():
            if not self._cache.get(hash):
                self._cache.add(hash, block)
        return found

    def get(self, hash: bytes) -> Block:
        block = self._cache.get(hash) or self.load({hash: None}).get(hash)
        if block is None:
            raise self.missing_block(hash)
        return block

    def get_many(self, hashes: Sequence[bytes]) -> list[Block]:
        return list(self.stream(hashes))

    def stream(self, hashes: Sequence[bytes]) -> Iterator[Block]:
        for first in range(0, len(hashes), BATCH_BLOCKS):
            batch = hashes[first : first + BATCH_BLOCKS]
            found = self.load(dict.fromkeys(batch))
            yield from (found.get(hash) or self.get(hash) for hash in batch)

    def prefetch(self, hashes: Sequence[bytes]) -> None:
        self.load(dict.fromkeys(hashes[:BATCH_BLOCKS]))

    def missing_block(self, hash: bytes) -> Unsound:
        """Return the error for a block that neither side has intact."""
        origin = self._origin
        cause = origin.packs.damage_around(hash) if isinstance(origin, PackSide) else None
        return Unsound(cause or f"block {hash.hex()} is missing or does not match its hash")

    def flush(self) -> None:
        if self._pack and isinstance(self._destination, PackSide):
            self._pack = self._destination.lacking(self._pack)
            self._pack_bytes = sum(len(it.data) for it in self._pack.values())
        if self._pack:
            self._destination.write(self._pack)
            self.blocks_sent += len(self._pack)
            self.bytes_sent += self._pack_bytes
            self._pack, self._pack_bytes = {}, 0
            self._progress("Copying blocks", self.blocks_sent, None)

    def _at_hand(self, hash: bytes) -> Block | None:
        waiting = self._pack.get(hash)
        return self._cache.get(hash) or (Block(waiting.data) if waiting else None)

    def _send(self, hash: bytes, arrival: Arrival) -> None:
        self._pack[hash] = arrival
        self._pack_bytes += len(arrival.data)
        if self._pack_bytes >= packs.PACK_BYTES or len(self._pack) >= packs.PACK_BLOCKS:
            self.flush()
