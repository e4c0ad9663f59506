"""The statements of a state, and those in which two states differ."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from stillframe._merge.groups import StoredRecord
from stillframe._merge.rules import Statement, StatementRules
from stillframe._records.changes import changes_between
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record

# Each statement has its part of its record's local id.
Statements = dict[Statement, Any]


class NotStatements(Exception):
    """A record does not stand for statements, as when it was put in through the library."""


class Delta(NamedTuple):
    removed: Statements
    added: Statements


def delta_between(old: StateReader, new: StateReader, rules: StatementRules) -> Delta:
    """Return the statements that only the old state has, and those that only the new one has.

    Any edit relabels a whole structure of blank nodes, so that is removed and added whole.
    """
    before: Statements = {}
    after: Statements = {}
    for collection, key, *values in changes_between(old, new):
        for state, stored, found in zip((old, new), values, (before, after), strict=True):
            if stored:
                found.update(
                    _statements(StoredRecord(state, collection, key, stored).record, rules)
                )
    return net_delta(before, after)


def net_delta(before: Statements, after: Statements) -> Delta:
    removed = {it: local for it, local in before.items() if it not in after}
    return Delta(removed, {it: local for it, local in after.items() if it not in before})


class StatementReader:
    """Reads the statements of a state, by subject."""

    def __init__(self, state: StateReader, rules: StatementRules) -> None:
        self.state = state
        self._rules = rules
        self._by_subject: dict[str, Statements] = {}

    def about(self, subject: str) -> Statements:
        if subject not in self._by_subject:
            key = self._rules.key_of(subject)
            links = (self.record(RELATIONSHIPS, name) for name, _ in self.state.outgoing(key))
            found = self._by_subject[subject] = {}
            for record in filter(None, (self.record(ENTITIES, key), *links)):
                found.update(_statements(record, self._rules))
        return self._by_subject[subject]

    def record(self, collection: str, key: str) -> Record | None:
        stored = self.state.stored(collection, key)
        return StoredRecord(self.state, collection, key, stored).record if stored else None


def blanks_of(statement: Statement, rules: StatementRules) -> list[str]:
    return [*rules.blanks_in(statement.subject), *rules.blanks_in(statement.object)]


def relabelled(statement: Statement, labels: Mapping[str, str], rules: StatementRules) -> Statement:
    """Return a statement whose blank nodes have their new labels, as far as any are given."""
    subject, predicate, object = statement
    object = rules.relabelled(object, lambda label: labels.get(label, label))
    return Statement(labels.get(subject, subject), predicate, object)


class UnionFind:
    """Disjoint sets. Two items are in the same set if they have the same root."""

    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}

    def join(self, items: Iterable[Hashable]) -> None:
        roots = list(map(self.root_of, items))
        for root in roots[1:]:
            self._parents[root] = roots[0]

    def root_of(self, item: Hashable) -> Hashable:
        parents = self._parents
        while (parent := parents.get(item, item)) != item:
            parents[item] = parents.get(parent, parent)
            item = parents[item]
        return item


def structures(statements: Iterable[Statement], rules: StatementRules) -> list[list[Statement]]:
    """Return the statements that have blank nodes, in lists that share none."""
    labelled = [(it, labels) for it in sorted(statements) if (labels := blanks_of(it, rules))]
    partition = UnionFind()
    for _, labels in labelled:
        partition.join(labels)

    found: defaultdict[Hashable, list[Statement]] = defaultdict(list)
    for statement, labels in labelled:
        found[partition.root_of(labels[0])].append(statement)
    return list(found.values())


def _statements(record: Record, rules: StatementRules) -> Statements:
    statements = rules.statements(record)
    if statements is None:
        raise NotStatements
    return statements
