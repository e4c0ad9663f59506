"""Matching the blank nodes of two states, by where they hang and what they hold.

Matching goes from the top down. Nodes are compared with those that hang in the same place: on the
same named subject, or on nodes that have been matched already. A list's cells follow its items.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Container, Hashable, Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple

from stillframe._diff.align import align
from stillframe._merge.blank_nodes.graph import BlankGraph
from stillframe._merge.matching import match
from stillframe._merge.rules import StatementRules
from stillframe._merge.statement_sets import Delta

_NAME_DIGITS = 16
# The fields of nodes up to this far below a node count as its own, when nodes are compared.
_COMPARED_DEPTH = 2

# Roots by their classes, and then by their objects of each anchoring predicate.
_Places = dict[tuple[tuple[str, ...], ...], list[str]]


class BlankMatching(NamedTuple):
    """`partners` leads from old labels to new ones.

    An old node that hangs on nothing and has no partner may still be one of its `rivals`.
    `reordered` has the first old cell of each list in which an item has moved.
    """

    partners: dict[str, str]
    rivals: dict[str, list[str]]
    reordered: set[str]


class _Candidate(NamedTuple):
    content: Hashable
    features: Mapping[Hashable, Hashable]
    tool_id: None = None


def match_blank_nodes(delta: Delta, rules: StatementRules) -> BlankMatching:
    return _BlankMatcher(delta, rules).run()


def names_for_new_nodes(
    delta: Delta, old_labels: Mapping[str, str], rules: StatementRules
) -> dict[str, str]:
    """Return `old_labels`, and for each other added node a label made from its place and content.

    A structure that both sides add in the same place thus gets the same labels on both.
    """
    graph = BlankGraph(delta.added, rules, old_labels)
    names = dict(old_labels)
    copies: Counter[str] = Counter()

    def name(node: str, place: Hashable) -> None:
        digest = sha256(repr((place, graph.digest(node))).encode()).hexdigest()[:_NAME_DIGITS]
        copies[digest] += 1
        names[node] = rules.label(f"new{digest}", copies[digest], 0)
        pending.append(node)

    pending = deque([*graph.named_subjects, *sorted(old_labels, key=old_labels.__getitem__)])
    unplaced = sorted(graph.nodes, key=lambda node: node not in graph.hanging)
    while pending or unplaced:
        if pending:
            parent = pending.popleft()
            for slot, nodes in graph.slots(parent).items():
                for node in nodes:
                    if node not in names:
                        name(node, (names.get(parent, parent), slot))
        elif (node := unplaced.pop()) not in names:
            name(node, None)
    return names


class _BlankMatcher:
    def __init__(self, delta: Delta, rules: StatementRules) -> None:
        self._rules = rules
        self._old, self._new = (BlankGraph(side, rules) for side in delta)
        self._partners: dict[str, str] = {}
        self._taken: set[str] = set()
        self._reordered: set[str] = set()
        self._pending: deque[tuple[str, str]] = deque()

    def run(self) -> BlankMatching:
        self._pending += ((subject, subject) for subject in self._old.named_subjects)
        self._descend()

        old_roots, new_roots = _roots(self._old), _roots(self._new)
        old_places, new_places = (
            self._places(self._old, old_roots),
            self._places(self._new, new_roots),
        )
        for place in sorted(old_places.keys() & new_places.keys()):
            old, new, is_strict = old_places[place], new_places[place], not any(place[1:])
            self._match(old, new, is_strict=is_strict)
            # One more item shifts a whole list, which hides how much of it is as it was.
            if any(map(self._holds_a_list, _without(old, self._partners))):
                self._match(old, new, is_strict=True, counts_items=True)

        # A root that is anchored nowhere may also have been given another class.
        old_loose, new_loose = (
            [node for place, nodes in places.items() if not any(place[1:]) for node in nodes]
            for places in (old_places, new_places)
        )
        self._match(old_loose, new_loose, is_strict=True, counts_class=True)
        self._descend()
        return BlankMatching(self._partners, self._rivals(old_places, new_places), self._reordered)

    def _places(self, graph: BlankGraph, roots: list[str]) -> _Places:
        predicates = (self._rules.class_predicate, *self._rules.anchor_predicates)
        places = defaultdict(list)
        for node in roots:
            places[tuple(graph.held(node, predicate) for predicate in predicates)].append(node)
        return places

    def _descend(self) -> None:
        while self._pending:
            old, new = self._pending.popleft()
            is_cell = old in self._partners and self._old.held(old, self._rules.first_predicate)
            for slot, nodes in self._old.slots(old).items():
                if not (is_cell and slot.predicate == self._rules.rest_predicate):
                    self._match(nodes, self._new.slots(new).get(slot, []))

    def _match(
        self,
        old: list[str],
        new: list[str],
        *,
        is_strict: bool = False,
        counts_class: bool = False,
        counts_items: bool = False,
    ) -> None:
        old = [node for node in old if node not in self._partners]
        new = [node for node in new if node not in self._taken]
        if not (old and new):
            return
        if len(old) == len(new) == 1 and not is_strict and self._share_a_predicate(*old, *new):
            self._pair(old[0], new[0])
            return

        before = [self._candidate(self._old, node, counts_class, counts_items) for node in old]
        after = [self._candidate(self._new, node, counts_class, counts_items) for node in new]
        matching = match(before, after, is_strict=is_strict)
        for index, partner in matching.partners.items():
            if index not in matching.unclear_old:
                self._pair(old[index], new[partner])

    def _share_a_predicate(self, old: str, new: str) -> bool:
        shared = self._old.fields(old).keys() & self._new.fields(new).keys()
        return bool(shared - {self._rules.class_predicate, *self._rules.anchor_predicates})

    def _holds_a_list(self, old: str) -> bool:
        return any(self._old.cells(it) for nodes in self._old.slots(old).values() for it in nodes)

    def _candidate(
        self, graph: BlankGraph, node: str, counts_class: bool, counts_items: bool
    ) -> _Candidate:
        """A class or an anchor is shared by too many nodes to make two of them alike."""
        if cells := graph.cells(node):
            items = (graph.held(cell, self._rules.first_predicate) for cell in cells)
            return _Candidate(graph.digest(node), dict.fromkeys(items))

        fields = (
            graph.fields_and_items(node) if counts_items else graph.fields(node, _COMPARED_DEPTH)
        )
        if not counts_class:
            fields.pop(self._rules.class_predicate, None)
            for predicate in self._rules.anchor_predicates:
                fields.pop(predicate, None)
        return _Candidate(graph.digest(node), fields)

    def _pair(self, old: str, new: str) -> None:
        pairs = [(old, new)]
        old_cells, new_cells = self._old.cells(old), self._new.cells(new)
        if old_cells and new_cells:
            first = self._rules.first_predicate
            old_items = [self._old.held(cell, first) for cell in old_cells]
            new_items = [self._new.held(cell, first) for cell in new_cells]
            places = align(old_items, new_items, lambda a, b: 0)
            pairs = [
                (old_cells[a], new_cells[b]) for a, b in places if a is not None and b is not None
            ]

            in_place = sum(
                a is not None and b is not None and old_items[a] == new_items[b] for a, b in places
            )
            if in_place < (Counter(old_items) & Counter(new_items)).total():
                self._reordered.add(old)

        for old_node, new_node in pairs:
            if old_node not in self._partners and new_node not in self._taken:
                self._partners[old_node] = new_node
                self._taken.add(new_node)
                self._pending.append((old_node, new_node))

    def _rivals(self, old_places: _Places, new_places: _Places) -> dict[str, list[str]]:
        """Return, for each unmatched root, the unmatched ones in its place with its predicates."""
        alike: defaultdict[Hashable, list[str]] = defaultdict(list)
        for place, nodes in new_places.items():
            for node in _without(nodes, self._taken):
                alike[place, frozenset(self._new.fields(node))].append(node)

        return {
            node: found
            for place, nodes in old_places.items()
            for node in _without(nodes, self._partners)
            if (found := alike.get((place, frozenset(self._old.fields(node)))))
        }


def _roots(graph: BlankGraph) -> list[str]:
    """Return the nodes that hang on nothing, and those of cycles that hang on nothing."""
    roots = [node for node in graph.nodes if node not in graph.hanging]
    reached = {*roots, *graph.named_subjects}
    pending = list(reached)
    while pending:
        below = {it for nodes in graph.slots(pending.pop()).values() for it in nodes} - reached
        reached |= below
        pending += below
    return [*roots, *_without(graph.nodes, reached)]


def _without(nodes: Iterable[str], others: Container[str]) -> list[str]:
    return [node for node in nodes if node not in others]
