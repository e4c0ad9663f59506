"""Seeded records for the benchmarks."""

import itertools
import random
import string
from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]

RELATIONSHIPS_PER_ENTITY = 5

_WORDS = 5000
_DESCRIPTION_WORDS = 20
_TYPES = [f"Type{number}" for number in range(20)]
_RELATIONS = ["KNOWS", "CITES", "PART_OF", "MADE_BY", "NEAR"]


class Workload:
    """Entities of about 275 bytes of JSON. The same seed gives the same records everywhere."""

    def __init__(self, size: int, seed: int = 1) -> None:
        self.size = size
        self.random = random.Random(seed)
        self._words = [
            "".join(self.random.choices(string.ascii_lowercase, k=self.random.randint(3, 9)))
            for _ in range(_WORDS)
        ]
        self._zipf = list(itertools.accumulate(1 / rank for rank in range(1, _WORDS + 1)))

    def entity(self, number: int) -> Record:
        choose = self.random.choices
        words = choose(self._words, cum_weights=self._zipf, k=_DESCRIPTION_WORDS)
        return {
            "id": entity_id(number),
            "type": self.random.choice(_TYPES),
            "name": " ".join(choose(self._words, k=2)),
            "properties": {
                "description": " ".join(words),
                "score": round(self.random.random(), 6),
                "tags": choose(self._words[:100], k=2),
            },
        }

    def entities(self) -> Iterator[Record]:
        return map(self.entity, range(self.size))

    def shuffled_entities(self) -> Iterator[Record]:
        """In a scattered order, without holding them all."""
        stride = 2_147_483_647  # A prime, so that the steps visit every number once.
        return (self.entity(step * stride % self.size) for step in range(self.size))

    def edits(self, count: int) -> list[Record]:
        return [self.entity(number) for number in self.random.sample(range(self.size), count)]

    def relationships(self) -> Iterator[Record]:
        for number in range(self.size):
            for relation in _RELATIONS[:RELATIONSHIPS_PER_ENTITY]:
                yield {
                    "source": entity_id(number),
                    "type": relation,
                    "target": entity_id(self.random.randrange(self.size)),
                    "properties": {"weight": round(self.random.random(), 3)},
                }


def entity_id(number: int) -> str:
    return f"e{number:08}"
