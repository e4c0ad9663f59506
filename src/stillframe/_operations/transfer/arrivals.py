"""Blocks on their way to the destination of a transfer."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

# Each costs a few round trips, and storage ends a chain of patches by then anyway.
_MAX_GENERATIONS = 32


class Arrival(NamedTuple):
    """A whole block. `similar` names one that it resembles."""

    data: bytes
    similar: bytes | None


def in_generations(blocks: Mapping[bytes, Arrival]) -> list[list[Arrival]]:
    """Order blocks into batches, so that a patch's base is stored before the patch."""
    numbers: dict[bytes | None, int] = {}
    groups = defaultdict(list)
    for hash, arrival in blocks.items():
        number = numbers.get(arrival.similar, -1) + 1
        if number > _MAX_GENERATIONS:
            number, arrival = 0, Arrival(arrival.data, None)
        numbers[hash] = number
        groups[number].append(arrival)
    return [groups[number] for number in sorted(groups)]
