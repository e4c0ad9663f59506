"""The labels that reading would give to the blank nodes that a merge has changed.

A label has its structure's digest, and which of the equal structures that is. Equal structures
can stand for each other, so a merge always changes the last of them, and no other is relabelled.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from stillframe._merge.rules import Statement, StatementRules
from stillframe._merge.statement_sets import StatementReader, blanks_of, relabelled, structures

_Structure = Sequence[Statement]
_Labels = dict[str, str]


class Labeller:
    """Gives labels to the structures of blank nodes that leave or enter our state.

    `masked` has structures whose labels were made from clear content that is no longer known.
    """

    def __init__(
        self, ours: StatementReader, rules: StatementRules, masked: Iterable[Statement]
    ) -> None:
        self._ours = ours
        self._rules = rules
        self._last_copies: dict[str, int] = {}
        self._known: defaultdict[str, list[list[str]]] = defaultdict(list)
        for structure in structures(masked, rules):
            if not all(map(self._is_ours, structure)):
                digest, labels = rules.canonical_order(structure)
                self._known[digest].append(labels)

    def take_out(self, structure: _Structure, our_labels: Mapping[str, str]) -> _Labels:
        """Return the labels in our state of a structure that is about to change or go."""
        rules = self._rules
        labels = {it: our_labels.get(it, it) for each in structure for it in blanks_of(each, rules)}
        parts = {node: it for node, label in labels.items() if (it := rules.label_parts(label))}
        if len(parts) < len(labels):
            return labels

        digest = next(iter(parts.values()))[0]
        ranks = {node: rank for node, (_, _, rank) in parts.items()}
        copy = self._last_copy(digest, ranks, structure[0])
        self._last_copies[digest] -= 1
        return self._labels(digest, copy, ranks)

    def put_in(self, structure: _Structure) -> _Labels:
        """Return the labels of a new or changed structure. All that go have been taken out."""
        digest, nodes = self._rules.canonical_order(structure)
        if self._known.get(digest):
            return dict(zip(nodes, self._known[digest].pop(), strict=True))

        ranks = {node: rank for rank, node in enumerate(nodes)}
        self._last_copies[digest] = copy = self._last_copy(digest, ranks, structure[0]) + 1
        return self._labels(digest, copy, ranks)

    def _last_copy(self, digest: str, ranks: Mapping[str, int], sample: Statement) -> int:
        def exists(copy: int) -> bool:
            sampled = {node: ranks[node] for node in blanks_of(sample, self._rules)}
            return self._is_ours(
                relabelled(sample, self._labels(digest, copy, sampled), self._rules)
            )

        if digest not in self._last_copies:
            self._last_copies[digest] = next(it for it in count() if not exists(it + 1))
        return self._last_copies[digest]

    def _labels(self, digest: str, copy: int, ranks: Mapping[str, int]) -> _Labels:
        return {node: self._rules.label(digest, copy, rank) for node, rank in ranks.items()}

    def _is_ours(self, statement: Statement) -> bool:
        return statement in self._ours.about(statement.subject)
