"""Pairing the blank nodes of a text with the wanted ones, so that few quads differ.

Any pairing gives the wanted graph, since the quads that differ under it are removed and added.
A good one only makes the change of text smaller.

That is why this guesses, and follows labels, where `_merge/blank_nodes` would not: a wrong pair in
a merge changes the result. With that matcher, some edits are no longer undone to the byte.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property, partial
from itertools import product

from stillframe._sources.files.rdf.splice.quads import (
    FIRST,
    NIL,
    REST,
    Quad,
    blanks_in,
    is_anonymous,
    is_blank,
)

# Nodes are alike if they share this much of what they hold.
_MIN_LIKENESS = 0.5
_MAX_FEATURES = 400
# A feature that more nodes than this have does not suggest a pair.
_MAX_HOLDERS = 50


class QuadIndex:
    """Quads with blank nodes, indexed by subject and by object."""

    def __init__(self, quads: Iterable[Quad]) -> None:
        self.outgoing: dict[str, list[Quad]] = defaultdict(list)
        self.incoming: dict[str, list[Quad]] = defaultdict(list)
        self.nodes: dict[str, None] = {}
        for quad in quads:
            self.outgoing[quad.subject].append(quad)
            self.nodes.update(dict.fromkeys(quad.blanks))
            if is_blank(quad.object):
                self.incoming[quad.object].append(quad)

    @cached_property
    def hashes(self) -> dict[str, int]:
        """A hash of each node and the tree below it. A shared node counts by its own values."""
        hashes = {it: hash(frozenset(self.values(it))) for it in self.nodes if self.is_shared(it)}
        entered = set(hashes)
        pending = list(self.nodes)
        while pending:
            node = pending[-1]
            quads = self.outgoing.get(node, ())
            if node not in entered:
                entered.add(node)
                below = (quad.object for quad in quads if is_blank(quad.object))
                pending += (it for it in below if it not in entered)
                continue

            pending.pop()
            if node not in hashes:
                held = (hash((quad.masked, hashes.get(quad.object))) for quad in quads)
                hashes[node] = hash(tuple(sorted(held)))
        return hashes

    def is_shared(self, node: str) -> bool:
        return len(self.incoming.get(node, ())) > 1

    def features(self, node: str) -> set[Quad]:
        """Return what a node and the tree below it hold, without their labels."""
        found: set[Quad] = set()
        seen, pending = {node}, deque([node])
        while pending and len(seen) + len(found) < _MAX_FEATURES:
            for quad in self.outgoing.get(pending.popleft(), ()):
                if (quad.predicate, quad.object) == (REST, NIL):
                    # Every list ends so, which makes no two of them alike.
                    continue
                if not is_blank(quad.object):
                    found.add(quad.masked)
                elif quad.object not in seen and not self.is_shared(quad.object):
                    seen.add(quad.object)
                    pending.append(quad.object)
        return found

    def values(self, node: str) -> list[Quad]:
        """Return a node's quads whose objects are not blank, without its label."""
        return [it.masked for it in self.outgoing.get(node, ()) if not is_blank(it.object)]

    def sole_holders(self) -> dict[Quad, str]:
        """Return each value that only one node has, and that node."""
        pairs = [(value, node) for node in self.nodes for value in self.values(node)]
        counts = Counter(value for value, _ in pairs)
        return {value: node for value, node in pairs if counts[value] == 1}

    def is_cell(self, node: str) -> bool:
        """Return whether the node is a cell of a list, and nothing else."""
        predicates = sorted(quad.predicate for quad in self.outgoing.get(node, ()))
        return is_blank(node) and predicates == [FIRST, REST] and len(self.incoming[node]) == 1

    def list_from(self, head: str) -> list[tuple[Quad, Quad]] | None:
        """Return each cell's `rdf:first` and `rdf:rest`, or None if `head` starts no plain list."""
        cells = []
        node = head
        while self.is_cell(node):
            first, rest = sorted(self.outgoing[node])
            cells.append((first, rest))
            node = rest.object
            if node == head:
                return None
        return cells if node == NIL else None


def match_blank_nodes(old: QuadIndex, new: QuadIndex, hints: Mapping[str, str]) -> dict[str, str]:
    """Return the node of `new` for each node of `old` that has one. `hints` suggest pairs."""
    return _NodePairing(old, new, hints).run()


class _NodePairing:
    def __init__(self, old: QuadIndex, new: QuadIndex, hints: Mapping[str, str]) -> None:
        self._old = old
        self._new = new
        self._hints = hints
        self._pairs: dict[str, str] = {}
        self._taken: set[str] = set()
        self._votes: dict[tuple[str, str], float] = defaultdict(float)
        self._pending: deque[tuple[str, str]] = deque()

    def run(self) -> dict[str, str]:
        """Work downwards from the named subjects, then from the nodes that nothing points at."""
        old, new = self._old, self._new
        labelled = [node for node in old.nodes if not is_anonymous(node)]
        self._match_by_own_values([node for node in labelled if not old.is_cell(node)])
        self._pending.extend((it, it) for it in old.outgoing if not is_blank(it))
        self._descend()

        self._match_among(*([n for n in it.nodes if not it.incoming.get(n)] for it in (old, new)))
        self._descend()

        # What is left is shared, is in a cycle, or is pointed at from another place now.
        self._match_by_votes()
        self._match_among(labelled, list(new.nodes), hang_alike=False)
        self._descend()
        self._match_by_votes()
        return self._pairs

    def _descend(self) -> None:
        while self._pending:
            one, other = self._pending.popleft()
            wanted = _objects_by_slot(self._new, other)
            for slot, objects in _objects_by_slot(self._old, one).items():
                self._match_objects(objects, wanted.get(slot, []))

    def _match_objects(self, old: list[str], new: list[str]) -> None:
        """Pair the objects of one predicate. A shared node only gets a vote, as it has others."""
        old = [node for node in old if node not in self._pairs]
        new = [node for node in new if node not in self._taken]
        old_shared = {node for node in old if self._old.is_shared(node)}
        new_shared = {node for node in new if self._new.is_shared(node)}
        if (old_shared or new_shared) and len(old) * len(new) <= _MAX_HOLDERS:
            for one, other in product(old, new):
                if one in old_shared or other in new_shared:
                    self._votes[one, other] += 1 / len(new)
        elif old_shared or new_shared:
            old_shared, new_shared = set(), set()
        self._match_among(
            [it for it in old if it not in old_shared], [it for it in new if it not in new_shared]
        )

    def _match_by_votes(self) -> None:
        def rank(pair: tuple[str, str]) -> tuple[bool, bool, float]:
            one, other = pair
            return self._hints.get(one) != other, is_anonymous(one), -votes[pair]

        while votes := self._votes:
            self._votes = defaultdict(float)
            for one, other in sorted(votes, key=rank):
                self._pair(one, other)
            self._descend()

    def _match_by_own_values(self, old: list[str]) -> None:
        """Pair nodes, wherever they hang, if each is the only one on its side with some value."""
        if not old:
            return
        holders = self._old.sole_holders(), self._new.sole_holders()
        choices = set(old)
        shared = Counter(
            (one, holders[1][value])
            for value, one in holders[0].items()
            if one in choices and value in holders[1]
        )
        for (one, other), count in shared.most_common():
            sizes = len(self._old.values(one)), len(self._new.values(other))
            if count >= _MIN_LIKENESS * min(sizes):
                self._pair(one, other)

    def _pair(self, one: str, other: str, *, is_cell: bool = False) -> None:
        if one in self._pairs or other in self._taken:
            return

        old_list = new_list = None
        if not is_cell and all(quad.predicate != REST for quad in self._old.incoming[one]):
            old_list, new_list = self._old.list_from(one), self._new.list_from(other)
        if old_list and new_list:
            self._pair_cells([it for it, _ in old_list], [it for it, _ in new_list])
            return

        self._pairs[one] = other
        self._taken.add(other)
        if not is_cell:
            self._pending.append((one, other))

    def _pair_cells(self, old: Sequence[Quad], new: Sequence[Quad]) -> None:
        """Align two lists by their items, so that an item can come or go in the middle."""
        old_items = [self._old.hashes.get(quad.object, quad.object) for quad in old]
        new_items = [self._new.hashes.get(quad.object, quad.object) for quad in new]
        items = []
        for _, start, end, new_start, new_end in SequenceMatcher(
            None, old_items, new_items
        ).get_opcodes():
            for one, other in zip(old[start:end], new[new_start:new_end], strict=False):
                self._pair(one.subject, other.subject, is_cell=True)
                if is_blank(one.object) and is_blank(other.object):
                    items.append((one.object, other.object))

        for one_item, other_item in items:
            if len(self._old.incoming[one_item]) == len(self._new.incoming[other_item]) == 1:
                self._pair(one_item, other_item)
            else:
                self._votes[one_item, other_item] += 1

    def _match_among(self, old: list[str], new: list[str], *, hang_alike: bool = True) -> None:
        match_rest = partial(self._match_rest, hang_alike=hang_alike)
        for match in (self._match_equal, self._match_alike, match_rest):
            old = [node for node in old if node not in self._pairs]
            new = [node for node in new if node not in self._taken]
            if old and new:
                match(old, new)

    def _match_equal(self, old: list[str], new: list[str]) -> None:
        by_hash: dict[int, list[str]] = defaultdict(list)
        for node in reversed(new):
            by_hash[self._new.hashes[node]].append(node)

        for node in old:
            equals = by_hash[self._old.hashes[node]]
            while equals and equals[-1] in self._taken:
                equals.pop()
            if equals and node not in self._pairs:
                self._pair(node, equals.pop())

    def _match_alike(self, old: list[str], new: list[str]) -> None:
        for _, _, one, other in sorted(self._likenesses(old, new)):
            self._pair(one, other)

    def _likenesses(self, old: list[str], new: list[str]) -> Iterator[tuple[float, bool, str, str]]:
        """Yield pairs that are alike, in a form that sorts the best first."""
        features = {node: self._new.features(node) for node in new}
        holders: dict[Hashable, list[str]] = defaultdict(list)
        for node, held in features.items():
            for feature in held:
                holders[feature].append(node)

        for one in old:
            held = self._old.features(one)
            telling = (holders[it] for it in held if len(holders[it]) <= _MAX_HOLDERS)
            for other in {node for nodes in telling for node in nodes}:
                likeness = len(held & features[other]) / max(len(held), len(features[other]))
                if likeness >= _MIN_LIKENESS:
                    yield -likeness, self._hints.get(one) != other, one, other

    def _match_rest(self, old: list[str], new: list[str], *, hang_alike: bool) -> None:
        """Pair nodes that have a predicate in common, if a hint says so or there is no choice.

        The last two nodes that are left need not be one node, unless they hang in one place.
        """
        choices = set(new)
        for one in old:
            other = new[0] if hang_alike and len(old) == len(new) == 1 else self._hints.get(one)
            if other in choices and _predicates(self._old, one) & _predicates(self._new, other):
                self._pair(one, other)


def _predicates(graph: QuadIndex, node: str) -> set[str]:
    return {quad.predicate for quad in graph.outgoing.get(node, ())}


def _objects_by_slot(graph: QuadIndex, subject: str) -> dict[Hashable, list[str]]:
    slots: dict[Hashable, list[str]] = defaultdict(list)
    for quad in graph.outgoing.get(subject, ()):
        for place, blank in enumerate(blanks_in(quad.object)):
            slots[quad.masked, place].append(blank)
    return slots
