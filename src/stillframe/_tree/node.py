"""The byte layout of a node.

A leaf (level 0) maps keys to values. A higher node maps the last key of each child to its hash.
Keys and values alternate, so that one edit changes one stretch of the bytes.
"""

from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

import ormsgpack

from stillframe._errors import SnapshotCorrupted
from stillframe._storage.blocks import HASH_BYTES, Block
from stillframe._storage.packing import Splice
from stillframe._storage.sealing import header

NODE_HEADER = header("N")
_LEVEL_AT = len(NODE_HEADER)
_MAX_FIXARRAY_LENGTH = 15
_pack = ormsgpack.packb
_HASH_MARKER = _pack(bytes(HASH_BYTES))[:-HASH_BYTES]


class Node(NamedTuple):
    level: int
    keys: list[str]
    values: list[bytes]


def encode_node(node: Node) -> bytes:
    entries: list[Any] = [None] * (2 * len(node.keys))
    entries[::2] = node.keys
    entries[1::2] = node.values
    return NODE_HEADER + bytes([node.level]) + _pack(entries)


def node_of(block: Block) -> Node:
    node: Node | None = block.decoded
    if node is None:
        data = block.data
        if not data.startswith(NODE_HEADER):
            raise SnapshotCorrupted("A block that should be a tree node is something else.")

        entries = ormsgpack.unpackb(data[_LEVEL_AT + 1 :])
        block.decoded = node = Node(data[_LEVEL_AT], entries[::2], entries[1::2])
    return node


def route(node: Node, keys: list[str], low: int, high: int) -> dict[int, tuple[int, int]]:
    """Share the sorted `keys[low:high]` among a node's children: a range for each that gets any."""
    bounds = node.keys
    last = len(bounds) - 1
    ranges = {}
    while low < high:
        index = bisect_left(bounds, keys[low], 0, last)
        end = high if index == last else bisect_right(keys, bounds[index], low, high)
        ranges[index] = (low, end)
        low = end
    return ranges


def splice_values(block: Block, values: dict[int, bytes]) -> list[Splice]:
    """The splices that give some entries of a node, in order, new values.

    An entry's place follows from the length of what comes after it, which the encoder measures.
    """
    level, keys, old_values = node_of(block)
    splices = []
    for index, value in values.items():
        if level:
            # The marker of a hash is not valid UTF-8, so no key can be mistaken for one.
            start = block.data.index(_HASH_MARKER + old_values[index]) + len(_HASH_MARKER)
            splices.append((start, start + HASH_BYTES, value))
            continue

        after = len(_pack(keys[index + 1 :])) + len(_pack(old_values[index + 1 :]))
        end = len(block.data) - after + 2 * _array_header_bytes(len(keys) - index - 1)
        splices.append((end - len(_pack(old_values[index])), end, _pack(value)))
    return splices


def _array_header_bytes(length: int) -> int:
    return 1 if length <= _MAX_FIXARRAY_LENGTH else 3
