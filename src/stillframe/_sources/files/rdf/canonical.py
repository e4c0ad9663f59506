"""An order of blank nodes that depends on the graph alone, found within a budget of work.

Colour refinement tells most nodes apart. Those become constants, and the rest falls into smaller
parts that are ordered on their own. Only where refinement tells no node apart is each candidate
tried. pyoxigraph's RDFC-1.0 cannot be stopped, and takes factorial time on symmetric graphs.

The order decides labels, and so the state's hash: any change to it is a change of format.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

# Text with a slot for each blank node, and the nodes that fill the slots.
Statement = tuple[str, tuple[int, ...]]

_BASE_STEPS = 3_000_000
_STEPS_PER_STATEMENT = 200
_MAX_DEPTH = 100
_ITSELF = -1


class TooSymmetric(Exception):
    """The nodes are so much alike that ordering them would exceed the budget of work."""


class Components:
    """Which nodes are joined by statements: a union-find."""

    def __init__(self) -> None:
        self._parents: dict[int, int] = {}

    def join(self, nodes: Sequence[int]) -> None:
        for node in nodes[1:]:
            self._parents[self.root_of(node)] = self.root_of(nodes[0])

    def root_of(self, node: int) -> int:
        parents = self._parents
        while (parent := parents.get(node, node)) != node:
            parents[node] = parents.get(parent, parent)
            node = parents[node]
        return node


def certificate(statements: Iterable[Statement], order: Sequence[int]) -> list[Statement]:
    """Return the statements, sorted, with each node replaced by its rank in `order`.

    Under canonical orders, two graphs give equal results only if they are isomorphic.
    """
    ranks = {node: rank for rank, node in enumerate(order)}
    return sorted((text, tuple(ranks[node] for node in nodes)) for text, nodes in statements)


class Ordering:
    """Orders the components of one graph, which share a budget that grows with their size."""

    def __init__(self) -> None:
        self._steps_left = _BASE_STEPS

    def of(self, statements: Sequence[Statement]) -> list[int]:
        """Return the nodes of one component in canonical order. No statement may be repeated."""
        self._steps_left += _STEPS_PER_STATEMENT * len(statements)
        return self._order(statements, 0)

    def _order(self, statements: Sequence[Statement], depth: int) -> list[int]:
        if depth > _MAX_DEPTH:
            raise TooSymmetric

        cells = self._refine(statements)
        if distinct := [cell[0] for cell in cells if len(cell) == 1]:
            return self._order_after(distinct, statements, depth)

        first, *others = min(cells, key=len)
        unlike = (node for node in others if not self._can_swap(first, node, statements))
        orders = (self._order_after([node], statements, depth) for node in (first, *unlike))
        return min(orders, key=lambda order: certificate(statements, order))

    def _order_after(
        self, fixed: list[int], statements: Sequence[Statement], depth: int
    ) -> list[int]:
        self._spend(len(statements))
        ranks = {node: rank for rank, node in enumerate(fixed)}
        components = Components()
        rest: list[Statement] = []
        for text, nodes in statements:
            free = tuple(node for node in nodes if node not in ranks)
            if 0 < len(free) < len(nodes):
                text = f"{text} {depth}{[ranks.get(node) for node in nodes]}"
            if free:
                components.join(free)
                rest.append((text, free))

        parts: dict[int, list[Statement]] = defaultdict(list)
        for statement in rest:
            parts[components.root_of(statement[1][0])].append(statement)

        ordered = []
        for part in parts.values():
            order = self._order(part, depth + 1)
            ordered.append((certificate(part, order), order))
        return fixed + [node for _, order in sorted(ordered) for node in order]

    def _can_swap(self, one: int, other: int, statements: Sequence[Statement]) -> bool:
        self._spend(len(statements))
        swap = {one: other, other: one}
        touched = {each for each in statements if one in each[1] or other in each[1]}
        return all(
            (text, tuple(swap.get(node, node) for node in nodes)) in touched
            for text, nodes in touched
        )

    def _refine(self, statements: Sequence[Statement]) -> list[list[int]]:
        """Return the groups of nodes that no neighbourhood tells apart, in canonical order.

        The largest part of a split keeps its colour, and only the neighbours of the other parts
        are looked at again. That keeps long lists from taking quadratic time.
        """
        around: dict[int, list[Statement]] = defaultdict(list)
        for statement in statements:
            for node in set(statement[1]):
                around[node].append(statement)

        colours = dict.fromkeys(around, 0)
        cells = [set(around)]
        stale = set(around)
        while stale:
            splits: dict[int, dict[tuple[Statement, ...], set[int]]] = defaultdict(dict)
            for node in stale:
                if len(cells[colours[node]]) > 1:
                    view = self._view_from(node, around[node], colours)
                    splits[colours[node]].setdefault(view, set()).add(node)

            stale = set()
            for colour, groups in sorted(splits.items()):
                parts = [groups[view] for view in sorted(groups)]
                parts.insert(0, cells[colour])
                parts[0].difference_update(*groups.values())
                cells[colour], *moved = sorted(filter(None, parts), key=len, reverse=True)

                for part in moved:
                    colours.update(dict.fromkeys(part, len(cells)))
                    cells.append(part)
                    stale.update(near for node in part for it in around[node] for near in it[1])
        return [list(cell) for cell in cells]

    def _view_from(
        self, node: int, statements: list[Statement], colours: dict[int, int]
    ) -> tuple[Statement, ...]:
        self._spend(len(statements))
        seen = (
            (text, tuple(_ITSELF if each == node else colours[each] for each in nodes))
            for text, nodes in statements
        )
        return tuple(sorted(seen))

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise TooSymmetric
