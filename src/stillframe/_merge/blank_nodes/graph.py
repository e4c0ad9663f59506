"""Blank nodes by where they hang and what they hold."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from hashlib import sha256
from typing import NamedTuple

from stillframe._merge.rules import Statement, StatementRules
from stillframe._merge.statement_sets import blanks_of

_DIGEST_DIGITS = 24
_ANY_NODE = "_:"


class Slot(NamedTuple):
    """A place below a subject. An object may hold several blank nodes, as a quoted triple does."""

    predicate: str
    pattern: str
    position: int


class BlankGraph:
    """Whole structures of blank nodes. The nodes in `names` count as those names, not as blank."""

    def __init__(
        self,
        statements: Iterable[Statement],
        rules: StatementRules,
        names: Mapping[str, str] | None = None,
    ) -> None:
        self._rules = rules
        self._digests = dict(names or {})
        self._objects: dict[str, defaultdict[str, list[str]]] = {}
        self._slots: dict[str, defaultdict[Slot, list[str]]] = {}
        self.hanging: set[str] = set()
        for statement in sorted(statements):
            if labels := blanks_of(statement, rules):
                self._add(statement, labels)

    @property
    def nodes(self) -> Iterable[str]:
        return self._objects

    @property
    def named_subjects(self) -> list[str]:
        """The subjects that are not blank, and that blank nodes hang on."""
        return [subject for subject in self._slots if subject not in self._objects]

    def slots(self, subject: str) -> Mapping[Slot, list[str]]:
        """Return the blank nodes that hang on a subject."""
        return self._slots.get(subject, {})

    def held(self, node: str, predicate: str) -> tuple[str, ...]:
        """Return a node's objects, with each blank node among them given by its digest."""
        objects = self._objects[node].get(predicate, ())
        return tuple(sorted(self._rules.relabelled(it, self.digest) for it in objects))

    def fields(self, node: str, depth: int = 0) -> dict[Hashable, Hashable]:
        """Return what a node holds, by predicate. Up to `depth`, a lone blank object is opened."""
        fields: dict[Hashable, Hashable] = {}
        for predicate, objects in self._objects[node].items():
            if depth and len(objects) == 1 and self._objects.get(objects[0]):
                below = self.fields(objects[0], depth - 1)
                fields.update({(predicate, name): value for name, value in below.items()})
            else:
                fields[predicate] = self.held(node, predicate)
        return fields

    def fields_and_items(self, node: str) -> dict[Hashable, Hashable]:
        """Return what a node holds, with each item of a list as a field, wherever it stands."""
        fields: dict[Hashable, Hashable] = {}
        for predicate, objects in self._objects[node].items():
            if len(objects) == 1 and (cells := self.cells(objects[0])):
                items = (self.held(cell, self._rules.first_predicate) for cell in cells)
                fields.update({(predicate, item): None for item in items})
            else:
                fields[predicate] = self.held(node, predicate)
        return fields

    def cells(self, node: str) -> list[str]:
        """Return the nodes of the list that starts at a node, or none if no list does."""
        cells: dict[str, None] = {}
        while node not in cells and self._rules.first_predicate in self._objects.get(node, ()):
            cells[node] = None
            rest = self._objects[node].get(self._rules.rest_predicate, ())
            node = next((it for term in rest for it in self._rules.blanks_in(term)), node)
        return list(cells)

    def digest(self, node: str) -> str:
        """Return a hash of all that a node holds, at any depth. Lists are too deep to recurse."""
        digests = self._digests
        pending = [] if node in digests else [(node, False)]
        while pending:
            current, is_expanded = pending.pop()
            if is_expanded:
                text = repr(sorted(self.fields(current).items()))
                digests[current] = sha256(text.encode()).hexdigest()[:_DIGEST_DIGITS]
            elif current not in digests:
                # This stands in for the node where a cycle leads back to it.
                digests[current] = _ANY_NODE
                pending.append((current, True))
                pending += ((it, False) for nodes in self.slots(current).values() for it in nodes)
        return digests[node]

    def _add(self, statement: Statement, labels: list[str]) -> None:
        subject, predicate, object = statement
        for label in labels:
            self._objects.setdefault(label, defaultdict(list))
        if subject == labels[0]:
            self._objects[subject][predicate].append(object)

        pattern = self._rules.relabelled(object, lambda _: _ANY_NODE)
        for position, label in enumerate(self._rules.blanks_in(object)):
            slots = self._slots.setdefault(subject, defaultdict(list))
            slots[Slot(predicate, pattern, position)].append(label)
            self.hanging.add(label)
