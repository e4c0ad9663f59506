"""Looking one key up in many states at once, with a query for each level and not for each node."""

from collections.abc import Sequence

from stillframe._records.reader import StateReader
from stillframe._records.roots import EMPTY
from stillframe._storage.blocks import BlockSource
from stillframe._storage.rows import Holding
from stillframe._tree.node import is_leaf
from stillframe._tree.offsets import Router, locate_values


def readers_of(blocks: BlockSource, holdings: Sequence[Holding]) -> list[StateReader]:
    """Return a reader for each holding, fetching their states in one query."""
    blocks.get_many([it.state for it in holdings if it.state != EMPTY.state])
    return [StateReader(blocks, it) for it in holdings]


def lookup_in_each(
    blocks: BlockSource, roots: Sequence[bytes | None], key: str
) -> list[bytes | None]:
    """Return a key's value in each tree. Give the oldest first: a node patches an older one."""
    hashes = list(dict.fromkeys(filter(None, roots)))
    if not hashes:
        return [None] * len(roots)

    found: dict[bytes | None, bytes | None] = {}
    children: dict[bytes, bytes] = {}
    router = Router(key)
    for hash, block in zip(hashes, blocks.get_many(hashes), strict=True):
        if not is_leaf(block):
            children[hash] = router.child(block.data)
        elif places := locate_values(block.data, [key]):
            _, _, found[hash] = places[0]

    found.update(zip(children, lookup_in_each(blocks, [*children.values()], key), strict=True))
    return [found.get(root) for root in roots]
