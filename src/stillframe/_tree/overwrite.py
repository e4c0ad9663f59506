"""The quick case of editing: new values for keys that are all there.

No boundary can move, so each node on the way is spliced rather than rebuilt, and each level is
read with one query.
"""

from bisect import bisect_left
from collections.abc import Mapping

from stillframe._storage.blocks import Block, Blocks
from stillframe._tree.node import Node, encode_node, node_of, route, splice_values

# Every node on the way is in memory at once.
_MAX_EDITS = 2048
# Past this many changes to one node, encoding it anew is quicker than placing each.
_MAX_SPLICES = 12

# A node's hash and block, the place of its parent in the level above, and its index in that.
_Visit = tuple[bytes, Block, int, int]


def overwrite(
    blocks: Blocks, root: bytes, edits: Mapping[str, bytes | None]
) -> tuple[bytes, dict[str, bytes]] | None:
    """As `apply_edits`; or None, with nothing put, if a key would be added or removed."""
    if len(edits) > _MAX_EDITS or None in edits.values():
        return None

    keys = sorted(edits)
    levels, ranges = _descend(blocks, root, keys)

    replaced = {}
    changes: list[dict[int, bytes]] = []
    for (_, block, _, _), (low, high) in zip(levels[-1], ranges, strict=True):
        _, leaf_keys, values = node_of(block)
        changes.append(new_values := {})
        for key in keys[low:high]:
            index = bisect_left(leaf_keys, key, 0, len(leaf_keys) - 1)
            if leaf_keys[index] != key:
                return None
            replaced[key] = values[index]
            if (value := edits[key]) and value != values[index]:
                new_values[index] = value

    for level, parents in zip(levels[::-1], [*map(len, levels[-2::-1]), 1], strict=True):
        above: list[dict[int, bytes]] = [{} for _ in range(parents)]
        for (hash, block, parent, index), new_values in zip(level, changes, strict=True):
            if new_values:
                above[parent][index] = _put_changed(blocks, hash, block, new_values)
        changes = above
    return changes[0].get(0, root), replaced


def _descend(
    blocks: Blocks, root: bytes, keys: list[str]
) -> tuple[list[list[_Visit]], list[tuple[int, int]]]:
    """The nodes of each level that the keys pass through, and each leaf's range of the keys."""
    levels = [[(root, blocks.get(root), 0, 0)]]
    ranges = [(0, len(keys))]
    while node_of(levels[-1][0][1]).level:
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


def _put_changed(blocks: Blocks, hash: bytes, block: Block, new_values: dict[int, bytes]) -> bytes:
    level, keys, values = node_of(block)
    node = Node(level, keys, values.copy())
    for index, value in new_values.items():
        node.values[index] = value

    if len(new_values) > _MAX_SPLICES:
        return blocks.put(encode_node(node), hash, node)
    return blocks.put_spliced(hash, block, splice_values(block, new_values), node)
