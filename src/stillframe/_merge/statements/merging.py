"""Three-way merging of statements, and the changes of records that it comes to."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from stillframe._merge.context import MergeContext
from stillframe._merge.implied_entities import with_implied_entities
from stillframe._merge.lineages import States
from stillframe._merge.rules import Statement, StatementRules
from stillframe._merge.statement_sets import (
    Delta,
    NotStatements,
    StatementReader,
    blanks_of,
    relabelled,
    structures,
)
from stillframe._merge.statements.choosing import chosen_delta
from stillframe._merge.statements.clashes import ClashSettler
from stillframe._merge.statements.labelling import Labeller
from stillframe._merge.statements.sides import StatementSide
from stillframe._records.record import ENTITIES, Record, RecordChange


class StatementChange(NamedTuple):
    """One statement with the labels that ours has for it, and with those that the result has."""

    old: Statement | None
    new: Statement | None
    local: Any


def merge_statements(context: MergeContext, states: States) -> list[RecordChange] | None:
    """Return the changes to ours, or None if the states do not hold statements."""
    if context.rules.statements is None:
        return None
    rules = context.rules.statements()
    try:
        ours, theirs = (StatementSide(states.base, it, rules) for it in states[1:])
    except NotStatements:
        return None

    wanted = chosen_delta(context, states, theirs, rules)
    settler = ClashSettler(StatementReader(states.base, rules), ours, theirs, wanted, rules)
    delta = settler.settle(context.referee)

    reader = StatementReader(states.ours, rules)
    changes = [
        change
        for edits in _by_subject(reader, ours, theirs, delta, rules).values()
        for change in record_changes(reader, edits, rules)
    ]
    return with_implied_entities(states.ours, changes)


def _by_subject(
    reader: StatementReader,
    ours: StatementSide,
    theirs: StatementSide,
    delta: Delta,
    rules: StatementRules,
) -> dict[str, list[StatementChange]]:
    """Return the statements that come, go or are relabelled."""
    known = {*ours.after, *(theirs.before.keys() - ours.before.keys())}
    before = {it for it in known if blanks_of(it, rules)} | delta.removed.keys()
    after = before - delta.removed.keys() | delta.added.keys()
    old_structures, new_structures = (
        list(map(tuple, structures(it, rules))) for it in (before, after)
    )
    unchanged = set(old_structures).intersection(new_structures)

    masked = theirs.after if reader.state.extras.masking else ()
    labeller = Labeller(reader, rules, (relabelled(it, theirs.own_labels, rules) for it in masked))
    old_labels: dict[str, str] = {}
    new_labels: dict[str, str] = {}
    for structure in (it for it in old_structures if it not in unchanged):
        old_labels |= labeller.take_out(structure, ours.own_labels)
    for structure in (it for it in new_structures if it not in unchanged):
        new_labels |= labeller.put_in(structure)

    changes = defaultdict(list)
    for statement in sorted((before | after).difference(*unchanged)):
        old = relabelled(statement, old_labels, rules) if statement in before else None
        new = relabelled(statement, new_labels, rules) if statement in after else None
        local = reader.about(old.subject).get(old) if old else delta.added[statement]
        changes[statement.subject].append(StatementChange(old, new, local))
    return changes


def record_changes(
    reader: StatementReader, edits: list[StatementChange], rules: StatementRules
) -> Iterator[RecordChange]:
    """Yield the changes to the records of one subject: its links, and then its entity."""
    extras = reader.state.extras

    def link_of(statement: Statement | None, local: Any) -> Record | None:
        records = rules.records(statement.subject, {statement: local}, extras) if statement else []
        return records[0] if len(records) > 1 else None

    old_subject = next((it.old.subject for it in edits if it.old), None)
    new_subject = next((it.new.subject for it in edits if it.new), None)
    subject = new_subject or old_subject or ""
    if not rules.blanks_in(subject):
        old_subject = subject

    entity = reader.record(ENTITIES, rules.key_of(old_subject)) if old_subject else None
    leaving = {it.old for it in edits}
    held = (rules.statements(entity) if entity else None) or {}
    held = {statement: local for statement, local in held.items() if statement not in leaving}
    for old, new, local in edits:
        links = RecordChange(link_of(old, local), link_of(new, local))
        if any(links):
            yield links
        elif new:
            held[new] = local

    edited = rules.records(subject, held, extras)[-1] if held else None
    if (entity and entity[:3]) != (edited and edited[:3]):
        yield RecordChange(entity, edited)
