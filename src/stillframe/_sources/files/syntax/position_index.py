"""Finding where things are in a large text, with little memory."""

from array import array
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator

from stillframe._sources.files.syntax.source_text import Buffer

_POSITION_BITS = 38
_HASH_MASK = (1 << (63 - _POSITION_BITS)) - 1


class PositionIndex:
    """Where each of many keys is, in 8 bytes each. A look-up may give false hits too."""

    def __init__(self, entries: Iterable[tuple[Hashable, int]]) -> None:
        packed = [(hash(key) & _HASH_MASK) << _POSITION_BITS | at for key, at in entries]
        packed.sort()
        self._entries = array("q", packed)

    def positions(self, key: Hashable) -> list[int]:
        """Return the positions of a key, in order."""
        low = (hash(key) & _HASH_MASK) << _POSITION_BITS
        first = bisect_left(self._entries, low)
        last = bisect_left(self._entries, low + (1 << _POSITION_BITS), first)
        return [entry - low for entry in self._entries[first:last]]


def occurrences(data: Buffer, text: bytes) -> Iterator[int]:
    """Yield each offset at which `text` starts."""
    position = data.find(text, 0)
    while position >= 0:
        yield position
        position = data.find(text, position + len(text))
