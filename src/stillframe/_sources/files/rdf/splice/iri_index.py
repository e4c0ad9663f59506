"""Finding where a text may name an IRI, without resolving any name."""

import re
from collections.abc import Iterable, Iterator

from stillframe._sources.files.syntax.position_index import PositionIndex

_find_escape = re.compile(rb"\\|&#").search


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
