"""What one side did to the statements of the base, with its blank nodes under the base's labels."""

from stillframe._merge.blank_nodes.matching import match_blank_nodes, names_for_new_nodes
from stillframe._merge.rules import StatementRules
from stillframe._merge.statement_sets import (
    Statements,
    blanks_of,
    delta_between,
    net_delta,
    relabelled,
)
from stillframe._records.reader import StateReader


class StatementSide:
    """The statements in which one side differs from the base.

    `delta` holds only true changes. `before` and `after` also have the rest of each structure.

    `own_labels` leads from the labels that are used here to those of the side's state. `gone` has
    the base's blank nodes that the side no longer has, and `rivals` what they may have become.
    `reordered` has a cell of each list in which the side has moved an item.
    """

    def __init__(self, base: StateReader, state: StateReader, rules: StatementRules) -> None:
        stored = delta_between(base, state, rules)
        partners, rivals, self.reordered = match_blank_nodes(stored, rules)
        labels = names_for_new_nodes(stored, {new: old for old, new in partners.items()}, rules)

        self.before = stored.removed
        self.after: Statements = {
            relabelled(it, labels, rules): local for it, local in stored.added.items()
        }
        self.delta = net_delta(self.before, self.after)
        self.own_labels = {common: own for own, common in labels.items()}
        self.gone = {
            label for it in self.before for label in blanks_of(it, rules)
        } - partners.keys()

        # Many nodes can share one list of rivals, which is translated only once.
        lists = {id(nodes): nodes for nodes in rivals.values()}
        translated = {key: frozenset(labels[it] for it in nodes) for key, nodes in lists.items()}
        self.rivals = {node: translated[id(nodes)] for node, nodes in rivals.items()}
