"""A property that is computed on first use."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any, TypeVar

_Value = TypeVar("_Value")


class LazyProperty(cached_property[_Value]):
    """A `cached_property` without the lock that Python 3.11 shares among all instances.

    With that lock, one long diff would hold up every other.
    """

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        super().__init__(compute)
        self.lock = nullcontext()
