"""Adapts graphs of nodes to the field differ, which expects trees.

Cycles and shared objects can give a graph endless or exponentially many paths.
"""

from collections import defaultdict
from collections.abc import Sequence

from stillframe._diff.walk import ABSENT, Part
from stillframe._frames.matching import ITSELF, pair_children, unread
from stillframe._frames.reading.node import Node

_Pair = tuple[Node, Node]

# Comparing two cycles of coprime lengths pairs every node with every other. So there is a limit on
# the pairs that are compared, and another on the steps that are reported.
_MAX_PAIRS = 1_000_000
_MAX_STEPS = 2_000_000

# A shared object is reported under every path to it, if its changes take at most this many steps.
_MAX_REPEATED_STEPS = 32

_LIMIT = unread("the comparison reached its limit")
_GIVEN_UP: list[Part] = [(ITSELF, _LIMIT, _LIMIT)]


class GraphShape:
    """Compares each pair of nodes once, and shows the differ only the paths to a difference."""

    def __init__(self, old: Node, new: Node) -> None:
        self._parts: dict[_Pair, list[Part] | None] = {}
        self._parents: dict[_Pair, list[_Pair]] = defaultdict(list)
        self._visited: set[_Pair] = set()
        self._steps_left = _MAX_STEPS

        differing = self._compare((old, new))
        self._prune(differing)
        self._sizes = self._unfolded_sizes(differing)
        self.variables = self._parts.get((old, new)) or []

    def start_variable(self) -> None:
        """Forget the pairs visited so far, so that each variable reports all that it reaches."""
        self._visited.clear()

    def split(self, old: Node, new: Node, /) -> Sequence[Part] | None:
        pair = (old, new)
        parts = self._parts.get(pair)
        if parts is None:
            return None

        if pair in self._visited and pair not in self._sizes:
            return ()
        self._visited.add(pair)

        self._steps_left -= len(parts)
        return parts if self._steps_left >= 0 else _GIVEN_UP

    def _compare(self, root: _Pair) -> list[_Pair]:
        """Compare every reachable pair, and return those that differ or are unknown as wholes."""
        differing = []
        queue = [root]
        for count, pair in enumerate(queue):
            old, new = pair
            if old is ABSENT or new is ABSENT:
                parts = None
            else:
                parts = (
                    pair_children(old, new) if count < _MAX_PAIRS or old is _LIMIT else _GIVEN_UP
                )

            self._parts[pair] = parts
            if parts is None:
                differing.append(pair)
                continue

            for part in parts:
                parents = self._parents[part[1:]]
                if not parents:
                    queue.append(part[1:])
                parents.append(pair)
        return differing

    def _prune(self, differing: list[_Pair]) -> None:
        """Keep only the pairs from which a difference can be reached."""
        affected = set(differing)
        queue = list(differing)
        for pair in queue:
            for parent in self._parents[pair]:
                if parent not in affected:
                    affected.add(parent)
                    queue.append(parent)

        self._parts = {
            pair: [part for part in parts if part[1:] in affected]
            for pair in queue
            if (parts := self._parts[pair]) is not None
        }

    def _unfolded_sizes(self, differing: list[_Pair]) -> dict[_Pair, int]:
        """Count the steps below each pair that leads to few changes and to no cycle."""
        waiting = {pair: len(parts or ()) for pair, parts in self._parts.items()}
        sizes = dict.fromkeys(differing, 1)

        queue = list(differing)
        for pair in queue:
            for parent in self._parents[pair]:
                waiting[parent] -= 1
                if waiting[parent]:
                    continue

                size = 1 + sum(sizes[part[1:]] for part in self._parts[parent] or ())
                if size <= _MAX_REPEATED_STEPS:
                    sizes[parent] = size
                    queue.append(parent)
        return sizes
