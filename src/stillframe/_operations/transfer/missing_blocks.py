"""Reading all that some holdings have beyond what the destination is known to have.

Each holding descends beside an older one, a level at a time, and many do so together to fill the
batches. A block is skipped only if it has been queued already, or if it is `whole`: under a root
that the destination's catalog holds.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from stillframe._operations.transfer.block_feed import BlockFeed
from stillframe._records.roots import EMPTY
from stillframe._records.walk import references
from stillframe._storage.blocks import BATCH_BLOCKS
from stillframe._storage.rows import Holding

# Blocks to read, each with the older block in whose place it stands.
_Level = dict[bytes, bytes | None]


class Descent:
    def __init__(self, feed: BlockFeed, held: Iterable[Holding]) -> None:
        self._feed = feed
        self._whole = {EMPTY.state, *(hash for holding in held for hash in holding if hash)}
        self._queued: set[bytes] = set()

    def run(self, pairs: Iterable[tuple[Holding, Holding]]) -> Iterator[bytes]:
        """Descend each new holding beside an old one. Yield the blocks that cannot be had."""
        level: _Level = {}
        for new, old in pairs:
            for hash, similar in zip(new, old, strict=True):
                if hash:
                    self._queue(level, hash, None if similar == EMPTY.state else similar)

        replaced: list[bytes] = []
        while level:
            self._open_whole([*replaced, *filter(None, level.values())])
            below: _Level = {}
            replaced = []
            entries = iter(level.items())
            while batch := dict(islice(entries, BATCH_BLOCKS)):
                yield from self._expand(batch, below, replaced)
            level = below

    def _queue(self, level: _Level, hash: bytes, similar: bytes | None) -> None:
        if hash not in self._whole and hash not in self._queued:
            self._queued.add(hash)
            level[hash] = similar

    def _open_whole(self, hashes: list[bytes]) -> None:
        whole = (hash for hash in dict.fromkeys(hashes) if hash in self._whole)
        while batch := dict.fromkeys(islice(whole, BATCH_BLOCKS)):
            for block in self._feed.load(batch, self._whole).values():
                self._whole.update(references(block))

    def _expand(self, batch: _Level, below: _Level, replaced: list[bytes]) -> Iterator[bytes]:
        blocks = self._feed.load(batch)
        yield from (hash for hash in batch if hash not in blocks)

        children = {hash: references(blocks[hash]) for hash in batch if hash in blocks}
        olds = self._feed.load(
            {old: None for it in children if children[it] and (old := batch[it])}, self._whole
        )
        for hash, new_children in children.items():
            old_block = olds.get(batch[hash] or b"")
            old_children = references(old_block) if old_block else []
            replaced += set(old_children).difference(new_children)
            for child, similar in _aligned(new_children, old_children):
                self._queue(below, child, similar)


def _aligned(new: list[bytes], old: list[bytes]) -> Iterator[tuple[bytes, bytes | None]]:
    """Pair each new hash with the old one that follows the last hash the lists share."""
    places = {hash: place for place, hash in enumerate(old)}
    place = 0
    for hash in new:
        place = places.get(hash, min(place, len(old) - 1))
        yield hash, old[place] if old else None
        place += 1
