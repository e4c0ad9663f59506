"""Finding byte offsets in a node, to read or replace one entry without decoding the rest."""

import re
from bisect import bisect_left

import ormsgpack

from stillframe._storage.blocks import HASH_BYTES, Block
from stillframe._storage.packing import Splice, common_prefix_end
from stillframe._tree.node import LEAF_HEADER, NODE_HEADER, decode_node, node_of

# MessagePack's markers, and the bytes of length after those of long text and long binary.
_FIXSTR, _FIXSTR_END, _BIN8, _BIN16, _ARRAY16 = 0xA0, 0xC0, 0xC4, 0xC5, 0xDC
_LENGTH_BYTES = {0xD9: 1, 0xDA: 2, 0xDB: 4, 0xC6: 4}
_ARRAY16_BYTES = 3
_PAIR = b"\x92"
_pack = ormsgpack.packb
_HASH_MARKER = _pack(bytes(HASH_BYTES))[:-HASH_BYTES]
# Whole entries of a higher node: a key's header, its text, a hash's marker and the hash. The marker
# is not valid UTF-8, so this never ends inside an entry. It may stop early, at an unusual key.
_match_children = re.compile(rb"(?:(?:[\xa0-\xbf]|\xd9.)[^\xc4]*\xc4 .{32})*", re.DOTALL).match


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
    at = _first_entry(leaf)
    spans = []
    for key in keys:
        try:
            wanted = _pack(key)
        except ormsgpack.MsgpackEncodeError:
            return None  # The key holds half of a surrogate pair, so it cannot be stored.

        # The key's bytes may also occur inside a value, so step over entries to confirm a match.
        while True:
            found = leaf.find(wanted, at)
            if found < 0:
                return None
            start, at = _entry_around(leaf, at, found)
            if start == found:
                break

        start += len(wanted)
        spans.append((start, at, ormsgpack.unpackb(leaf[start:at])))
    return spans


def only_difference(old: bytes, new: bytes) -> tuple[str, bytes, bytes] | None:
    """Return a key and its two values, if two nodes differ in nothing else. Else return None.

    Most nodes on the path of an edit differ in that way, and this is quicker than decoding them.
    """
    try:
        at = _first_entry(old)
        if not (old.startswith(NODE_HEADER) and new.startswith(old[:at])):
            return None

        first_difference = common_prefix_end(old, new, at)
        if not old.startswith(LEAF_HEADER) and (skip := _match_children(old, at, first_difference)):
            at = skip.end()
        start, old_end = _entry_around(old, at, first_difference)
        _, new_end = _entry_around(new, start, start)
        if old[old_end:] != new[new_end:]:
            return None

        old_key, old_value = ormsgpack.unpackb(_PAIR + old[start:old_end])
        new_key, new_value = ormsgpack.unpackb(_PAIR + new[start:new_end])
    except (LookupError, ValueError):
        return None  # The two are the same, or one is no proper node.
    is_one_value = old_key == new_key and old_value != new_value
    return (old_key, old_value, new_value) if is_one_value else None


def _first_entry(node: bytes) -> int:
    return len(LEAF_HEADER) + (_ARRAY16_BYTES if node[len(LEAF_HEADER)] == _ARRAY16 else 1)


def _offset_of_child(node: bytes, key: str, child: bytes, start: int = 0) -> int:
    # The marker before a hash is not valid UTF-8, so this cannot match inside another key.
    prefix = _pack(key) + _HASH_MARKER
    return node.index(prefix + child, start) + len(prefix)


def _entry_around(node: bytes, at: int, goal: int) -> tuple[int, int]:
    """Step on from the entry at `at`, and return the start and end of the one that holds `goal`."""
    while True:
        start, marker = at, node[at]
        at += marker - _FIXSTR + 1 if _FIXSTR <= marker < _FIXSTR_END else _encoded_bytes(node, at)

        marker = node[at]
        if marker == _BIN8:
            at += 2 + node[at + 1]
        elif marker == _BIN16:
            at += 3 + node[at + 1] * 256 + node[at + 2]
        else:
            at += _encoded_bytes(node, at)
        if at > goal:
            return start, at


def _encoded_bytes(node: bytes, at: int) -> int:
    head = 1 + _LENGTH_BYTES[node[at]]
    return head + int.from_bytes(node[at + 1 : at + head])
