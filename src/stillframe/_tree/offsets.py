"""Finding byte offsets in a node, to read or replace one entry without decoding the rest."""

from bisect import bisect_left

import ormsgpack

from stillframe._storage.blocks import HASH_BYTES, Block
from stillframe._storage.packing import Splice
from stillframe._tree.node import LEAF_HEADER, decode_node, node_of

# MessagePack's markers, and the bytes of length after those of long text and long binary.
_FIXSTR, _FIXSTR_END, _BIN8, _BIN16, _ARRAY16 = 0xA0, 0xC0, 0xC4, 0xC5, 0xDC
_LENGTH_BYTES = {0xD9: 1, 0xDA: 2, 0xDB: 4, 0xC6: 4}
_ARRAY16_BYTES = 3
_pack = ormsgpack.packb
_HASH_MARKER = _pack(bytes(HASH_BYTES))[:-HASH_BYTES]


class Router:
    """Follows one key down through many similar nodes, decoding as few of them as it can."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._prefix = b""

    def child(self, node: bytes) -> bytes:
        """Return the hash of the child in which the key is or would be."""
        # If this node starts with the same bytes as the last one, the hash is at the same offset.
        if not (self._prefix and node.startswith(self._prefix)):
            _, keys, children = decode_node(node)
            index = bisect_left(keys, self._key, 0, len(keys) - 1)
            self._prefix = node[: _offset_of_child(node, keys[index], children[index])]
        return node[len(self._prefix) : len(self._prefix) + HASH_BYTES]


def splice_children(block: Block, children: dict[int, bytes]) -> list[Splice]:
    """Return the splices that give new hashes to some of a node's children, listed in order."""
    _, keys, old_children = node_of(block)
    splices, end = [], 0
    for index, child in children.items():
        start = _offset_of_child(block.data, keys[index], old_children[index], end)
        end = start + HASH_BYTES
        splices.append((start, end, child))
    return splices


def locate_values(leaf: bytes, keys: list[str]) -> list[tuple[int, int, bytes]] | None:
    """Return the start, end and value of each sorted key in a leaf, or None if one is absent.

    Stepping over the entries is several times faster than decoding them.
    """
    at = len(LEAF_HEADER) + (_ARRAY16_BYTES if leaf[len(LEAF_HEADER)] == _ARRAY16 else 1)
    spans = []
    for key in keys:
        try:
            wanted = _pack(key)
        except ormsgpack.MsgpackEncodeError:
            return None  # The key holds half of a surrogate pair, so it cannot be stored.

        # The key's bytes may also occur inside a value, so step over entries to confirm a match.
        found = leaf.find(wanted, at)
        while at != found:
            if found < 0:
                return None
            at = _step_until(leaf, at, found)
            if at > found:
                found = leaf.find(wanted, at)

        start, at = at + len(wanted), _step_until(leaf, at, at + 1)
        spans.append((start, at, ormsgpack.unpackb(leaf[start:at])))
    return spans


def _offset_of_child(node: bytes, key: str, child: bytes, start: int = 0) -> int:
    # The marker before a hash is not valid UTF-8, so this cannot match inside another key.
    prefix = _pack(key) + _HASH_MARKER
    return node.index(prefix + child, start) + len(prefix)


def _step_until(leaf: bytes, at: int, goal: int) -> int:
    """Skip entries from the offset `at`, and return the first entry's offset at or past `goal`."""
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
