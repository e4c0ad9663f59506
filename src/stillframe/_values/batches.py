"""Dividing items into batches. `itertools.batched` needs Python 3.12."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

_Item = TypeVar("_Item")


def batched(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Yield lists of `size` items. The last may be shorter, but none is empty."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
