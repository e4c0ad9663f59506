"""Labels for blank nodes that come from what is said about them.

Blank nodes that share a triple form a component. A label is the component's hash, which copy of
that component it is, and the node's rank in it. So an edit relabels no other component.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter

from stillframe._errors import LimitExceeded
from stillframe._records.spill import SpillList, SpillMap
from stillframe._sources.files.rdf.canonical import (
    Components,
    Ordering,
    Statement,
    TooSymmetric,
    certificate,
)

# Stands for a blank node in a line. No spelled term holds it.
SLOT = "\0"
_HASH_DIGITS = 16


class BlankLines:
    """Collects the lines that mention blank nodes, and gives them back labelled."""

    def __init__(self, *, keeps_labels: bool = False) -> None:
        self._final_labels: dict[int, str] | None = {} if keeps_labels else None
        self._numbers: dict[tuple[str, str], int] = {}
        self._components = Components()
        self._lines = SpillList(sort=False)

    def add(self, line: str, labels: Sequence[str], file_name: str) -> None:
        """Add a line, and the labels that its blank nodes have in their file, in order."""
        numbers = self._numbers
        nodes = [numbers.setdefault((file_name, label), len(numbers)) for label in labels]
        self._components.join(nodes)
        self._lines.add((line, nodes, file_name), len(line))

    def labelled(self) -> Iterator[tuple[str, str]]:
        """Yield each line with its blank nodes' final labels, and the name of its file."""
        with closing(SpillList(sort=True)) as rows, closing(SpillMap()) as copies:
            for line, nodes, file_name in self._lines:
                rows.add((file_name, self._components.root_of(nodes[0]), line, nodes), len(line))

            ordering = Ordering()
            for (file_name, _), component in groupby(rows, itemgetter(0, 1)):
                statements = list({(line, tuple(nodes)) for _, _, line, nodes in component})
                try:
                    order = ordering.of(statements)
                except TooSymmetric:
                    raise _too_symmetric(file_name, len(statements)) from None

                ranked = certificate(statements, order)
                digest = _digest(ranked)
                copies[digest] = copy = (copies.get(digest) or 0) + 1
                labels = [stored_label(digest, copy, rank) for rank in range(len(order))]
                if self._final_labels is not None:
                    self._final_labels.update(zip(order, labels, strict=True))
                for line, ranks in ranked:
                    for rank in ranks:
                        line = line.replace(SLOT, labels[rank], 1)
                    yield line, file_name

    def final_label(self, label: str, file_name: str) -> str | None:
        """Return what `labelled` called a file's blank node. This needs `keeps_labels`."""
        assert self._final_labels is not None
        return self._final_labels.get(self._numbers.get((file_name, label), -1))

    def close(self) -> None:
        self._lines.close()


def stored_label(digest: str, copy: int, rank: int) -> str:
    """Return the label that records give to one node of one copy of a component."""
    return f"_:b{digest}_{copy}_{rank}"


def digest_and_order(
    lines: Iterable[tuple[str, Sequence[str]]], ordering: Ordering
) -> tuple[str, list[str]]:
    """Return a component's hash and its nodes by rank, as `BlankLines` would find them.

    Each line comes with the nodes that fill its slots. This may raise `TooSymmetric`.
    """
    numbers: dict[str, int] = {}
    statements = [
        (line, tuple(numbers.setdefault(it, len(numbers)) for it in nodes)) for line, nodes in lines
    ]
    order, names = ordering.of(statements), list(numbers)
    return _digest(certificate(statements, order)), [names[number] for number in order]


def _digest(ranked: Sequence[Statement]) -> str:
    """Return the hash in a component's labels, given its statements in canonical order."""
    return hashlib.sha256(json.dumps(ranked).encode()).hexdigest()[:_HASH_DIGITS]


def _too_symmetric(file_name: str, triples: int) -> LimitExceeded:
    return LimitExceeded(
        f"{file_name}: {triples:,} triples join blank nodes that are too much alike "
        "to be told apart in bounded time.",
        hint="Give some of those nodes an IRI or a distinguishing value.",
    )
