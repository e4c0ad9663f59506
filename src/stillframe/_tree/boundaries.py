"""Where nodes end: a matter of the keys and their positions alone, in integer arithmetic."""

from zlib import crc32

_WORD = 0xFFFFFFFF
# A CRC is linear, so similar keys have related CRCs. Multiplying by this (2^32 over the golden
# ratio) spreads them over the high bits, which decide the comparison.
_SPREAD = 0x9E3779B1


class Boundaries:
    """A node ends at its n-th key with a chance that rises as a cube, from `least` to `most`."""

    def __init__(self, *, least: int, most: int) -> None:
        self._least = least
        span = most - least + 1
        self._thresholds = [(_WORD + 1) * step**3 // span**3 for step in range(1, span + 1)]

    def end_of_node(self, keys: list[str], start: int, level: int) -> int | None:
        """The index after the node that begins at `start`, or None if the keys run out first."""
        index = start + self._least - 1
        for key, threshold in zip(
            keys[index : index + len(self._thresholds)], self._thresholds, strict=False
        ):
            index += 1
            if crc32(key.encode(), level) * _SPREAD & _WORD < threshold:
                return index
        return None


# Part of the format: another rule would give other hashes. Nodes average 40 entries.
FORMAT_BOUNDARIES = Boundaries(least=16, most=72)
