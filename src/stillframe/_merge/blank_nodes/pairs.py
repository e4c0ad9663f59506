"""Following the records of blank nodes from one state to another, for a diff or a history."""

from contextlib import suppress

from stillframe._merge.blank_nodes.matching import match_blank_nodes
from stillframe._merge.rules import StatementRules
from stillframe._merge.statement_sets import NotStatements, delta_between, relabelled
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record


class BlankPairs:
    def __init__(self, old: StateReader, new: StateReader, rules: StatementRules) -> None:
        self._rules = rules
        self._extras = old.extras
        self._labels: dict[str, str] = {}
        with suppress(NotStatements):
            self._labels = match_blank_nodes(delta_between(old, new, rules), rules).partners

    def relabelled(self, record: Record) -> Record:
        """Return a record of the old state with the labels that the new state has."""
        rules, labels = self._rules, self._labels
        statements = rules.statements(record) if labels else None
        if not statements:
            return record._replace(key=labels.get(record.key, record.key))

        moved = {relabelled(it, labels, rules): local for it, local in statements.items()}
        records = rules.records(next(iter(moved)).subject, moved, self._extras)
        return records[-1] if record.collection == ENTITIES else records[0]
