"""The limits on how much one capture may read."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import TypeVar

from stillframe._frames.reading.node import UNREAD, Node

MAX_ITEMS = 50_000
MAX_VALUES = 250_000
MAX_BYTES = 256 * 1024 * 1024

_Item = TypeVar("_Item")


class Budget:
    """The values and bytes that may still be read. A node that is cut short gets the reason."""

    def __init__(
        self, max_items: int = MAX_ITEMS, max_values: int = MAX_VALUES, max_bytes: int = MAX_BYTES
    ) -> None:
        self.max_items = max_items
        self.values = max_values
        self.bytes = max_bytes

    def take(self, node: Node, items: Iterable[_Item], length: int) -> list[_Item]:
        """Return as many of a container's items as the budget allows."""
        allowed = length
        if length > self.max_items or length > self.values:
            allowed = max(0, min(self.max_items, self.values))
        if length > allowed:
            limit = "max_items" if allowed == self.max_items else "max_values"
            node.unseen = f"only {allowed:,} of {length:,} items were read ({limit})"
            node.length = length

        self.values -= allowed
        return list(islice(items, allowed))

    def spend_bytes(self, node: Node, count: int) -> bool:
        """Return whether `count` more bytes may be read. If not, mark the node as unread."""
        if count > self.bytes:
            node.kind = UNREAD
            node.unseen = f"its {count:,} bytes were not read (max_bytes)"
            return False

        self.bytes -= count
        return True
