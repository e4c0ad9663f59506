"""The entities of a file that lists only edges: one for each id at the end of an edge."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby

from stillframe._records.keys import id_of, key_of
from stillframe._records.record import Record, entity_record
from stillframe._records.spill import SpillList

_MAX_HELD_ENDS = 200_000


def edges_then_entities(relationships: Iterable[Record]) -> Iterator[Record]:
    """Yield the relationships, and then an empty entity for each id that they mention."""
    with closing(DistinctEnds()) as ends:
        for record in relationships:
            ends.add(record)
            yield record
        for key in ends:
            yield entity_record(id_of(key))


class DistinctEnds:
    """Collects the distinct keys at the ends of relationships, in bounded memory."""

    def __init__(self) -> None:
        self._held: set[str] = set()
        self._spilled = SpillList(sort=True)

    def add(self, relationship: Record) -> None:
        self._held.add(key_of(relationship.value["source"]))
        self._held.add(key_of(relationship.value["target"]))
        if len(self._held) > _MAX_HELD_ENDS:
            self._spill()

    def __iter__(self) -> Iterator[str]:
        self._spill()
        return (key for (key,), _ in groupby(self._spilled))

    def close(self) -> None:
        self._spilled.close()

    def _spill(self) -> None:
        self._spilled.extend(list(zip(self._held)), sum(map(len, self._held)))
        self._held.clear()
