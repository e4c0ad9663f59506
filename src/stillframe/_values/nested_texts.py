"""Changing every text in a nested value."""

from collections.abc import Callable
from typing import Any


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a copy with `change` applied to each text and field name. Tuples become lists."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(name): with_texts(it, change) for name, it in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(it, change) for it in value]
    return value
