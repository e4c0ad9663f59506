"""Lets the field differ walk graphs, in which paths can be endless or exponentially many."""

from collections import defaultdict
from collections.abc import Sequence

from stillframe._diff.walk import ABSENT, Part
from stillframe._frames.matching import ITSELF, split, unread
from stillframe._frames.reading.node import Node

_Pair = tuple[Node, Node]

# Two rings of coprime lengths pair every node with every other, so both stages have an end.
_MAX_PAIRS = 1_000_000
_MAX_STEPS = 2_000_000

# A shared object is reported under every path to it while its changes take this few steps.
_MAX_REPEATED_STEPS = 32

_LIMIT = unread("the comparison reached its limit")
_GIVEN_UP: list[Part] = [(ITSELF, _LIMIT, _LIMIT)]


class GraphShape:
    """Compares each pair of nodes once, then offers only the parts that lead to a difference."""

    def __init__(self, old: Node, new: Node) -> None:
        self._parts: dict[_Pair, list[Part] | None] = {}
        self._holders: dict[_Pair, list[_Pair]] = defaultdict(list)
        self._visited: set[_Pair] = set()
        self._steps_left = _MAX_STEPS

        ends = self._compare((old, new))
        self._prune(ends)
        self._sizes = self._unfolded_sizes(ends)
        self.variables = self._parts.get((old, new)) or []

    def start_variable(self) -> None:
        """Each variable gets its own account of what it reaches."""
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
        """Split every reachable pair. Returns those that differ, or are in doubt, as wholes."""
        ends = []
        queue = [root]
        for count, pair in enumerate(queue):
            old, new = pair
            if old is ABSENT or new is ABSENT:
                parts = None
            else:
                parts = split(old, new) if count < _MAX_PAIRS or old is _LIMIT else _GIVEN_UP

            self._parts[pair] = parts
            if parts is None:
                ends.append(pair)
                continue

            for part in parts:
                holders = self._holders[part[1:]]
                if not holders:
                    queue.append(part[1:])
                holders.append(pair)
        return ends

    def _prune(self, ends: list[_Pair]) -> None:
        affected = set(ends)
        queue = list(ends)
        for pair in queue:
            for holder in self._holders[pair]:
                if holder not in affected:
                    affected.add(holder)
                    queue.append(holder)

        self._parts = {
            pair: [part for part in parts if part[1:] in affected]
            for pair in queue
            if (parts := self._parts[pair]) is not None
        }

    def _unfolded_sizes(self, ends: list[_Pair]) -> dict[_Pair, int]:
        """The steps below each pair whose changes are few and lead to no cycle."""
        waiting = {pair: len(parts or ()) for pair, parts in self._parts.items()}
        sizes = dict.fromkeys(ends, 1)

        queue = list(ends)
        for pair in queue:
            for holder in self._holders[pair]:
                waiting[holder] -= 1
                if waiting[holder]:
                    continue

                size = 1 + sum(sizes[part[1:]] for part in self._parts[holder] or ())
                if size <= _MAX_REPEATED_STEPS:
                    sizes[holder] = size
                    queue.append(holder)
        return sizes
