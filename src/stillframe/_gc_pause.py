"""Pausing Python's garbage collector, while many objects are made that will all be kept."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Run a block without the collector, which would scan the growing result again and again."""
    was_collecting = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_collecting:
            gc.enable()
