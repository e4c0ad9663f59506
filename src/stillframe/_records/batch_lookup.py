"""Looking one key up in many states at once, with a query for each level and not for each node."""

from collections.abc import Sequence

from stillframe._records.roots import EMPTY, State, state_of
from stillframe._storage.blocks import BlockSource
from stillframe._storage.rows import Holding
from stillframe._tree.node import is_leaf
from stillframe._tree.offsets import Router, locate_values


def states_of(blocks: BlockSource, holdings: Sequence[Holding]) -> list[State]:
    """Return the state of each holding, fetching them together."""
    hashes = [it.state for it in holdings if it.state != EMPTY.state]
    states = dict(zip(hashes, map(state_of, blocks.get_many(hashes)), strict=True))
    return [states.get(it.state, {}) for it in holdings]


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
