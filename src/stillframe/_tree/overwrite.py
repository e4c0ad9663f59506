"""The fast path of `apply_edits`, for edits that only give new values to existing keys.

No boundary can move, so nodes are spliced rather than rebuilt, and each level is read with one
query. That nearly halves the CPU time of a commit of 1,000 edits.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping

import ormsgpack

from stillframe._storage.blocks import Block, Blocks, BlockSource
from stillframe._storage.packing import Splice
from stillframe._tree.node import TreeNode, is_leaf, node_of, route
from stillframe._tree.offsets import locate_values, splice_children

# Every node on the way is in memory at once.
_MAX_EDITS = 2048

# A node's hash and block, the position of its parent in the level above, and its index in that.
_Visit = tuple[bytes, Block, int, int]


def overwrite(
    blocks: Blocks, root: bytes, edits: Mapping[str, bytes | None]
) -> tuple[bytes, dict[str, bytes]] | None:
    """Do as `apply_edits`, or store nothing and return None if a key would be added or removed."""
    if len(edits) > _MAX_EDITS or None in edits.values():
        return None

    keys = sorted(edits)
    levels, ranges = _descend(blocks, root, keys)

    replaced = {}
    leaf_splices = []
    for (_, block, _, _), (low, high) in zip(levels[-1], ranges, strict=True):
        leaf_keys = keys[low:high]
        spans = locate_values(block.data, leaf_keys)
        if spans is None:
            return None

        splices: list[Splice] = []
        for key, (start, end, old) in zip(leaf_keys, spans, strict=True):
            replaced[key] = old
            if (value := edits[key]) and value != old:
                splices.append((start, end, ormsgpack.packb(value)))
        leaf_splices.append(splices)

    # For each changed node of the level above, by its position there, its new children.
    changes: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
    for (hash, block, parent, index), splices in zip(levels.pop(), leaf_splices, strict=True):
        if splices:
            changes[parent][index] = blocks.put_spliced(hash, block, splices, None)

    for level in reversed(levels):
        below, changes = changes, defaultdict(dict)
        for position, children in below.items():
            hash, block, parent, index = level[position]
            changes[parent][index] = _put_with_children(blocks, hash, block, children)
    return changes[0].get(0, root), replaced


def lookup_many(blocks: BlockSource, root: bytes | None, keys: list[str]) -> dict[str, bytes]:
    """Return the values of the keys that a tree has, reading it as `overwrite` does."""
    found: dict[str, bytes] = {}
    if root is None:
        return found

    keys = sorted(keys)
    for first in range(0, len(keys), _MAX_EDITS):
        batch = keys[first : first + _MAX_EDITS]
        levels, ranges = _descend(blocks, root, batch)
        for (_, block, _, _), (low, high) in zip(levels[-1], ranges, strict=True):
            wanted = batch[low:high]
            if block.decoded is None and (spans := locate_values(block.data, wanted)):
                found.update(zip(wanted, (value for _, _, value in spans), strict=True))
                continue

            _, leaf_keys, values = node_of(block)
            for key in wanted:
                index = bisect_left(leaf_keys, key)
                if leaf_keys[index : index + 1] == [key]:
                    found[key] = values[index]
    return found


def _descend(
    blocks: BlockSource, root: bytes, keys: list[str]
) -> tuple[list[list[_Visit]], list[tuple[int, int]]]:
    """Return the nodes that the keys pass through at each level, and each leaf's range of keys."""
    levels = [[(root, blocks.get(root), 0, 0)]]
    ranges = [(0, len(keys))]
    while not is_leaf(levels[-1][0][1]):
        hashes, parents, indexes, child_ranges = [], [], [], []
        for parent, (visit, (low, high)) in enumerate(zip(levels[-1], ranges, strict=True)):
            node = node_of(visit[1])
            for index, child_range in route(node, keys, low, high).items():
                hashes.append(node.values[index])
                parents.append(parent)
                indexes.append(index)
                child_ranges.append(child_range)

        levels.append(list(zip(hashes, blocks.get_many(hashes), parents, indexes, strict=True)))
        ranges = child_ranges
    return levels, ranges


def _put_with_children(
    blocks: Blocks, hash: bytes, block: Block, children: dict[int, bytes]
) -> bytes:
    level, keys, values = node_of(block)
    values = values.copy()
    for index, child in children.items():
        values[index] = child
    splices = splice_children(block, children)
    return blocks.put_spliced(hash, block, splices, TreeNode(level, keys, values))
