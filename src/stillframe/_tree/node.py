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
_LEAF_HEADER = NODE_HEADER + b"\0"
# MessagePack's markers, and the bytes of length after those of long text and long binary.
_FIXSTR, _FIXSTR_END, _BIN8, _BIN16, _ARRAY16 = 0xA0, 0xC0, 0xC4, 0xC5, 0xDC
_LENGTH_BYTES = {0xD9: 1, 0xDA: 2, 0xDB: 4, 0xC6: 4}
_ARRAY16_BYTES = 3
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
        block.decoded = node = decode_node(block.data)
    return node


def decode_node(data: bytes) -> Node:
    if not data.startswith(NODE_HEADER):
        raise SnapshotCorrupted("A block that should be a tree node is something else.")

    entries = ormsgpack.unpackb(data[_LEVEL_AT + 1 :])
    return Node(data[_LEVEL_AT], entries[::2], entries[1::2])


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


def is_leaf(block: Block) -> bool:
    return block.data.startswith(_LEAF_HEADER)


def splice_children(block: Block, children: dict[int, bytes]) -> list[Splice]:
    """The splices that give some entries of a higher node, in order, new hashes."""
    old_children = node_of(block).values
    splices, end = [], 0
    for index, child in children.items():
        # The marker of a hash is not valid UTF-8, so no key can be mistaken for one.
        start = block.data.index(_HASH_MARKER + old_children[index], end) + len(_HASH_MARKER)
        end = start + HASH_BYTES
        splices.append((start, end, child))
    return splices


def encode_value(value: bytes) -> bytes:
    return _pack(value)


def place_values(leaf: bytes, keys: list[str]) -> list[tuple[int, int, bytes]] | None:
    """For each of some sorted keys, the stretch of a leaf that encodes its value, and that value.

    None if a key is absent. Stepping over the entries is several times quicker than decoding them.
    """
    at = len(_LEAF_HEADER) + (_ARRAY16_BYTES if leaf[len(_LEAF_HEADER)] == _ARRAY16 else 1)
    places = []
    for wanted in map(_pack, keys):
        # Bytes that look like the key may lie inside a value, so only the steps say where it is.
        found = leaf.find(wanted, at)
        while at != found:
            if found < 0:
                return None
            at = _step_until(leaf, at, found)
            if at > found:
                found = leaf.find(wanted, at)

        start, at = at + len(wanted), _step_until(leaf, at, at + 1)
        places.append((start, at, ormsgpack.unpackb(leaf[start:at])))
    return places


def _step_until(leaf: bytes, at: int, goal: int) -> int:
    """From the start of an entry to that of the first which is not before `goal`."""
    while at < goal:
        marker = leaf[at]
        at += 1 + marker - _FIXSTR if marker < _FIXSTR_END else _encoded_bytes(leaf, at)

        marker = leaf[at]
        if marker == _BIN8:
            at += 2 + leaf[at + 1]
        elif marker == _BIN16:
            at += 3 + leaf[at + 1] * 256 + leaf[at + 2]
        else:
            at += _encoded_bytes(leaf, at)
    return at


def _encoded_bytes(leaf: bytes, at: int) -> int:
    head = 1 + _LENGTH_BYTES[leaf[at]]
    return head + int.from_bytes(leaf[at + 1 : at + head])
