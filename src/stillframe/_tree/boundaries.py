"""Deciding where a node ends. That depends only on its keys, and uses only integer arithmetic."""

from itertools import repeat
from zlib import crc32

_WORD = 0xFFFFFFFF
# A CRC is linear, so similar keys have related CRCs. Multiplying by this (2^32 over the golden
# ratio) spreads them over the high bits, which decide the comparison.
_SPREAD = 0x9E3779B1


class Boundaries:
    """Ends a node at its n-th key with a chance that grows cubically over a range of sizes."""

    def __init__(self, *, leaves: range, above: range) -> None:
        self._leaves, self._above = _rule(leaves), _rule(above)

    def end_of_node(self, keys: list[str], start: int, level: int) -> int | None:
        """Return the index just past the node at `start`, or None if the keys run out first."""
        least, thresholds = self._above if level else self._leaves
        index = start + least - 1
        encoded = map(str.encode, keys[index : index + len(thresholds)])
        for crc, threshold in zip(map(crc32, encoded, repeat(level)), thresholds, strict=False):
            index += 1
            if crc * _SPREAD & _WORD < threshold:
                return index
        return None


def _rule(sizes: range) -> tuple[int, list[int]]:
    """Return the smallest size of a node, and the hash threshold for each size from there on."""
    span = len(sizes)
    return sizes.start, [(_WORD + 1) * step**3 // span**3 for step in range(1, span + 1)]


# Part of the format: another rule would give other hashes. Leaves average 41 entries. Higher nodes
# have small entries and average 200, so that a million records are three levels deep.
FORMAT_BOUNDARIES = Boundaries(leaves=range(16, 73), above=range(112, 400))
