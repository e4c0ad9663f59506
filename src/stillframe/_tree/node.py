"""The byte layout of a node.

A leaf (level 0) maps keys to values. A higher node maps the last key of each child to its hash.
Keys and values alternate, so that one edit changes one stretch of the bytes.
"""

from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

import ormsgpack

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.blocks import Block
from stillframe._storage.sealing import header

NODE_HEADER = header("N")
_LEVEL_AT = len(NODE_HEADER)
LEAF_HEADER = NODE_HEADER + b"\0"


class TreeNode(NamedTuple):
    level: int
    keys: list[str]
    values: list[bytes]


def encode_node(node: TreeNode) -> bytes:
    entries: list[Any] = [None] * (2 * len(node.keys))
    entries[::2] = node.keys
    entries[1::2] = node.values
    return NODE_HEADER + bytes([node.level]) + ormsgpack.packb(entries)


def node_of(block: Block) -> TreeNode:
    node: TreeNode | None = block.decoded
    if node is None:
        block.decoded = node = decode_node(block.data)
    return node


def decode_node(data: bytes) -> TreeNode:
    if not data.startswith(NODE_HEADER):
        raise SnapshotCorrupted("A block that should be a tree node is something else.")

    entries = ormsgpack.unpackb(data[_LEVEL_AT + 1 :])
    return TreeNode(data[_LEVEL_AT], entries[::2], entries[1::2])


def route(node: TreeNode, keys: list[str], low: int, high: int) -> dict[int, tuple[int, int]]:
    """Return, by child index, the range of the sorted `keys[low:high]` that belongs to it."""
    bounds = node.keys
    last = len(bounds) - 1
    ranges = {}
    while low < high:
        index = bisect_left(bounds, keys[low], 0, last)
        end = high if index == last else bisect_right(keys, bounds[index], low, high)
        ranges[index] = (low, end)
        low = end
    return ranges


def is_leaf(block: Block) -> bool:
    return block.data.startswith(LEAF_HEADER)


def is_higher_node(block: Block) -> bool:
    return block.data.startswith(NODE_HEADER) and not block.data.startswith(LEAF_HEADER)
