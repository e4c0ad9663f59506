"""Compact indexes of where names are in a text."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from stillframe._sources.files.syntax.source_text import Buffer

_POSITION_BITS = 38
_HASH_MASK = (1 << (63 - _POSITION_BITS)) - 1

_find_escape = re.compile(rb"\\|&#").search


class PositionIndex:
    """Where each of many byte strings is, in 8 bytes each. A look-up may give false hits too."""

    def __init__(self, entries: Iterable[tuple[bytes, int]]) -> None:
        packed = [(hash(key) & _HASH_MASK) << _POSITION_BITS | at for key, at in entries]
        packed.sort()
        self._entries = array("q", packed)

    def positions(self, key: bytes) -> list[int]:
        low = (hash(key) & _HASH_MASK) << _POSITION_BITS
        first = bisect_left(self._entries, low)
        last = bisect_left(self._entries, low + (1 << _POSITION_BITS), first)
        return [entry - low for entry in self._entries[first:last]]


class IriIndex:
    """Where an IRI may be written, given the spellings of many and their positions.

    No spelling has to be resolved: however an IRI is abbreviated, what follows the prefix or the
    entity is a suffix of it. A spelling with an escape is a hit for every IRI.
    """

    def __init__(self, spellings: Iterable[tuple[bytes, int]]) -> None:
        self._lengths: set[int] = set()
        self._index = PositionIndex(self._endings(spellings))

    def positions(self, iri: str) -> Iterator[int]:
        ending = _ending(iri.encode())
        for size in self._lengths:
            if size <= len(ending):
                yield from self._index.positions(ending[len(ending) - size :])

    def _endings(self, spellings: Iterable[tuple[bytes, int]]) -> Iterator[tuple[bytes, int]]:
        for spelling, position in spellings:
            ending = b"" if _find_escape(spelling) else _ending(spelling).lstrip(b"./")
            self._lengths.add(len(ending))
            yield ending, position


def _ending(name: bytes) -> bytes:
    return name.rpartition(b":")[2].rpartition(b";")[2]


def occurrences(data: Buffer, text: bytes) -> Iterator[int]:
    position = data.find(text, 0)
    while position >= 0:
        yield position
        position = data.find(text, position + len(text))
