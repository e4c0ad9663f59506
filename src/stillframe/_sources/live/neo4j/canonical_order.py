"""An order for nodes that are alike, which depends on the graph's shape and not on their ids.

Colour refinement (Hopcroft's way, so that a long chain takes n log n) splits nodes by what they
are linked to. When no split is left, one node is singled out and refinement goes on. There is no
backtracking: if the nodes it chose among were not interchangeable, which takes a highly regular
graph, two copies of the graph may get different orders. Either order still describes it exactly.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping

# For each node: the signature of each of its links, and the node at the other end.
LinksByNode = Mapping[int, list[tuple[bytes, int]]]


def canonical_order(signatures: Mapping[int, bytes], links: LinksByNode) -> list[int]:
    """Return the nodes in order. `signatures` holds a digest of each node's own content."""
    ordered = []
    for component in _components(signatures, links):
        nodes = _Partition(component, signatures, links).into_order()
        position = {node: index for index, node in enumerate(nodes)}
        shape = [
            (
                signatures[node],
                sorted((signature, position[other]) for signature, other in links.get(node, ())),
            )
            for node in nodes
        ]
        ordered.append((shape, nodes))

    return [node for _, nodes in sorted(ordered) for node in nodes]


def _components(signatures: Mapping[int, bytes], links: LinksByNode) -> Iterator[list[int]]:
    """Yield the nodes of each connected component."""
    seen = set()
    for first in signatures:
        if first in seen:
            continue

        seen.add(first)
        component = [first]
        for node in component:
            for _, other in links.get(node, ()):
                if other not in seen:
                    seen.add(other)
                    component.append(other)
        yield component


class _Partition:
    """Cells of nodes that are not yet told apart. A cell's number never depends on a node's id."""

    def __init__(
        self, nodes: list[int], signatures: Mapping[int, bytes], links: LinksByNode
    ) -> None:
        self._links = links
        self._cells: list[set[int]] = []
        self._cell_of: dict[int, int] = {}
        self._pending: deque[int] = deque()

        by_signature = defaultdict(set)
        for node in nodes:
            by_signature[signatures[node]].add(node)
        for signature in sorted(by_signature):
            self._add_cell(by_signature[signature])

    def into_order(self) -> list[int]:
        """Split the cells until each holds one node, and return the nodes in order."""
        self._refine()
        number = 0
        while number < len(self._cells):
            if len(self._cells[number]) == 1:
                number += 1
            else:
                self._add_cell({self._cells[number].pop()})
                self._refine()
        return [cell.pop() for cell in self._cells]

    def _add_cell(self, nodes: set[int]) -> None:
        number = len(self._cells)
        self._cells.append(nodes)
        self._cell_of.update(dict.fromkeys(nodes, number))
        self._pending.append(number)

    def _refine(self) -> None:
        """Split cells by their links to each pending cell, until none is pending."""
        while self._pending:
            arriving = defaultdict(list)
            for node in self._cells[self._pending.popleft()]:
                for signature, other in self._links.get(node, ()):
                    arriving[other].append(signature)

            parts: dict[int, dict[tuple[bytes, ...], set[int]]] = defaultdict(dict)
            for node, link_signatures in arriving.items():
                parts[self._cell_of[node]].setdefault(tuple(sorted(link_signatures)), set()).add(
                    node
                )

            for number, by_links in sorted(parts.items()):
                self._split(number, [by_links[each] for each in sorted(by_links)])

    def _split(self, number: int, parts: list[set[int]]) -> None:
        """Split a cell into parts.

        The largest part keeps the number, so that a node is renumbered at most log n times.
        """
        rest = self._cells[number]
        for part in parts:
            rest -= part

        parts = [rest, *parts] if rest else parts
        largest = max(parts, key=len)
        self._cells[number] = largest
        for part in parts:
            if part is not largest:
                self._add_cell(part)
