"""Applying a selection to the statements that a merge would bring in or take out."""

from collections.abc import Iterable

from stillframe._merge.choosing import NOT_A_FIELD
from stillframe._merge.context import MergeContext
from stillframe._merge.lineages import States
from stillframe._merge.rules import Statement, StatementRules
from stillframe._merge.statement_sets import Delta, blanks_of, relabelled, structures
from stillframe._merge.statements.sides import StatementSide
from stillframe._records.field_lookup import LABEL_PATHS
from stillframe._records.record import ENTITIES, Fields
from stillframe._records.selection import BoundSelection


def chosen_delta(
    context: MergeContext, states: States, theirs: StatementSide, rules: StatementRules
) -> Delta:
    """Return their changes as far as they are chosen.

    Blank nodes belong to the subject that they hang on. A structure changes as a whole, unless
    only plain values in it have changed and the selection names some of its nodes.
    """
    if context.selection is None:
        return theirs.delta

    is_chosen = _StatementChooser(context, context.selection, states, theirs, rules).is_chosen
    changed = {*theirs.delta.removed, *theirs.delta.added}
    chosen = {it for it in changed if not blanks_of(it, rules) and is_chosen(it)}
    for structure in structures({*theirs.before, *theirs.after}, rules):
        edits = changed.intersection(structure)
        hangers = [it for it in structure if not rules.blanks_in(it.subject)]
        picked = set(filter(is_chosen, edits))
        is_reshaped = any(rules.blanks_in(it.object) for it in edits)
        chosen |= edits if any(map(is_chosen, hangers)) or (picked and is_reshaped) else picked

    removed, added = (
        {it: local for it, local in side.items() if it in chosen} for side in theirs.delta
    )
    return Delta(removed, added)


class _StatementChooser:
    def __init__(
        self,
        context: MergeContext,
        selection: BoundSelection,
        states: States,
        theirs: StatementSide,
        rules: StatementRules,
    ) -> None:
        self._notes = context.notes
        self._selection = selection
        self._states = states
        self._their_labels = theirs.own_labels
        self._gone = theirs.gone
        self._rules = rules
        self._entities: dict[str, tuple[set[str], Fields | None, Fields | None]] = {}

    def is_chosen(self, statement: Statement) -> bool:
        *links, _ = self._rules.records(
            statement.subject, {statement: None}, self._states.ours.extras
        )
        if not links:
            return self._is_field_chosen(statement)

        own = relabelled(statement, self._their_labels, self._rules)
        links += self._rules.records(own.subject, {own: None}, self._states.ours.extras)[:-1]
        if any(self._selection.includes(*link[:3]) for link in links):
            return True
        if self._rules.blanks_in(statement.object) and self._is_field_chosen(statement):
            return True
        return any(map(self._brings_links, (statement.subject, statement.object)))

    def _is_field_chosen(self, statement: Statement) -> bool:
        keys, old, new = self._entity(statement.subject)
        if not self._includes(keys, old, new):
            return False
        paths = self._selection.paths(ENTITIES, old, new)
        if paths is None:
            return True

        if old is None or new is None:
            whole = old or new or {}
            others = {("properties", name) for name in whole["properties"]}
            if not others.union((it,) for it in whole if it != "properties") <= set(paths):
                self._notes.add(NOT_A_FIELD, min(keys))
                return False
        is_class = statement.predicate == self._rules.class_predicate
        path = ("properties", self._rules.key_of(statement.predicate))
        return path in paths or (is_class and LABEL_PATHS[0] in paths)

    def _brings_links(self, term: str) -> bool:
        """Return whether a term is an entity that returns or goes, and was not chosen alone."""
        keys, old, new = self._entity(term)
        selection = self._selection
        if (old is None) == (new is None) or selection.selection.fields:
            return False
        is_alone = selection.keys(ENTITIES) is not None and not any(
            selection.is_named_bare(ENTITIES, key) for key in keys
        )
        return not is_alone and self._includes(keys, old, new)

    def _includes(self, keys: Iterable[str], old: Fields | None, new: Fields | None) -> bool:
        return any(self._selection.includes(ENTITIES, key, old, new) for key in keys)

    def _entity(self, term: str) -> tuple[set[str], Fields | None, Fields | None]:
        """Return a subject's keys, and its values in the base and in theirs."""
        if term not in self._entities:
            base, _, theirs = self._states
            old_key, new_key = map(self._rules.key_of, (term, self._their_labels.get(term, term)))
            new = None if term in self._gone else theirs.get(ENTITIES, new_key)
            self._entities[term] = {old_key, new_key}, base.get(ENTITIES, old_key), new
        return self._entities[term]
