"""Where things lie in a node's bytes, so that one entry is read or replaced without the rest."""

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
    """The way to one key through higher nodes, each of which may resemble the one before."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._lead = b""

    def child(self, node: bytes) -> bytes:
        """The hash of the child that holds the key, or would."""
        # The bytes before that hash decide which it is, whatever comes after.
        if not (self._lead and node.startswith(self._lead)):
            _, keys, children = decode_node(node)
            index = bisect_left(keys, self._key, 0, len(keys) - 1)
            self._lead = node[: _place_of_child(node, keys[index], children[index])]
        return node[len(self._lead) : len(self._lead) + HASH_BYTES]


def splice_children(block: Block, children: dict[int, bytes]) -> list[Splice]:
    """The splices that give some entries of a higher node, in order, new hashes."""
    _, keys, old_children = node_of(block)
    splices, end = [], 0
    for index, child in children.items():
        start = _place_of_child(block.data, keys[index], old_children[index], end)
        end = start + HASH_BYTES
        splices.append((start, end, child))
    return splices


def encode_value(value: bytes) -> bytes:
    return _pack(value)


def place_values(leaf: bytes, keys: list[str]) -> list[tuple[int, int, bytes]] | None:
    """For each of some sorted keys, the stretch of a leaf that encodes its value, and that value.

    None if a key is absent. Stepping over the entries is several times quicker than decoding them.
    """
    at = len(LEAF_HEADER) + (_ARRAY16_BYTES if leaf[len(LEAF_HEADER)] == _ARRAY16 else 1)
    places = []
    for key in keys:
        try:
            wanted = _pack(key)
        except ormsgpack.MsgpackEncodeError:
            return None  # It holds half of a surrogate pair, as no stored key does.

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


def _place_of_child(node: bytes, key: str, child: bytes, start: int = 0) -> int:
    # The marker of a hash is not valid UTF-8, so no key can spell out another's whole entry.
    lead = _pack(key) + _HASH_MARKER
    return node.index(lead + child, start) + len(lead)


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
