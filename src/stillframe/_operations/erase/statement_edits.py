"""Erasing from RDF, where a link is a part of a record, and a blank node's label is a digest.

An entity takes along the statements that point at it, and the blank nodes that hang on what goes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from stillframe._merge.implied_entities import with_implied_entities
from stillframe._merge.rules import Statement, StatementRules
from stillframe._merge.statement_sets import (
    NotStatements,
    StatementReader,
    Statements,
    blanks_of,
    relabelled,
    structures,
)
from stillframe._merge.statements.labelling import Labeller
from stillframe._operations.erase.chosen_records import Chosen
from stillframe._operations.erase.erased_text import ErasedText
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record, RecordChange

# What each statement becomes, or None if it goes.
_Fates = dict[Statement, Statement | None]


def statement_changes(
    state: StateReader,
    records: Sequence[Record],
    chosen: Chosen,
    text: ErasedText,
    rules: StatementRules,
    without_fields: Callable[[Record], Record | None],
) -> list[RecordChange]:
    """Return the changes that erase from some records, or raise `NotStatements`."""
    fates: _Fates = {}
    for record in records:
        kept = without_fields(record)
        staying = _statements(kept, rules) if kept and _says_anything(kept) else {}
        for statement in _statements(record, rules) if _says_anything(record) else ():
            is_link = chosen.takes_links_to(rules.key_of(statement.object.partition(" ")[0]))
            new = None if is_link or statement not in staying else _redacted(statement, text, rules)
            if new != statement:
                fates[statement] = new

    reader = StatementReader(state, rules)
    if any(blanks_of(it, rules) for it in fates):
        fates = _with_blank_nodes(reader, fates, rules)
    return with_implied_entities(state, list(_record_changes(reader, fates, text, rules)))


def _says_anything(record: Record) -> bool:
    return record.value != {"properties": {}}


def _statements(record: Record, rules: StatementRules) -> Statements:
    if (statements := rules.statements(record)) is None:
        raise NotStatements
    return statements


def _redacted(statement: Statement, text: ErasedText, rules: StatementRules) -> Statement | None:
    """Replace the texts in a statement.

    The statement goes whole if a text is in a part of it that cannot hold a marker.
    """
    subject, predicate, object = (
        term if term.startswith("_:") else text.in_text(term, has_escapes=True)
        for term in statement
    )
    new = Statement(subject, predicate, object)
    return new if new == statement or all(map(rules.is_object, new)) else None


def _with_blank_nodes(reader: StatementReader, fates: _Fates, rules: StatementRules) -> _Fates:
    """Return the fates of the whole structures that change, with the labels that they then have."""
    records = (it for name in (ENTITIES, RELATIONSHIPS) for it in reader.state.records(name))
    everything = (it for record in records for it in rules.statements(record) or ())
    touched = [it for it in structures(everything, rules) if not fates.keys().isdisjoint(it)]

    outcome = {it: fates.get(it, it) for structure in touched for it in structure}
    _drop_loose_nodes(outcome, rules)
    _close_lists(outcome, rules)

    labeller = Labeller(reader, rules, ())
    old_labels: dict[str, str] = {}
    new_labels: dict[str, str] = {}
    for structure in touched:
        old_labels |= labeller.take_out(structure, {})
    for structure in structures(set(filter(None, outcome.values())), rules):
        new_labels |= labeller.put_in(structure)

    return {old: new for old, new in fates.items() if old not in outcome} | {
        relabelled(old, old_labels, rules): new and relabelled(new, new_labels, rules)
        for old, new in outcome.items()
    }


def _drop_loose_nodes(outcome: _Fates, rules: StatementRules) -> None:
    """Remove each blank node that nothing points at any more, or that spoke of what has gone."""
    pointed_at = {node for it in outcome for node in rules.blanks_in(it.object)}
    while True:
        gone = [old for old, new in outcome.items() if new is None]
        staying = outcome.keys() - gone
        loose = pointed_at - {node for it in staying for node in rules.blanks_in(it.object)}
        loose.update(it.subject for it in gone if it.predicate in rules.anchor_predicates)
        if not (
            going := [it for it in staying if it.subject in loose and rules.blanks_in(it.subject)]
        ):
            return
        outcome.update(dict.fromkeys(going))


def _close_lists(outcome: _Fates, rules: StatementRules) -> None:
    """Take each cell that lost its member out of its list, which would otherwise be malformed."""
    firsts = [it for it in outcome if it.predicate == rules.first_predicate]
    emptied = {it.subject for it in firsts} - {it.subject for it in firsts if outcome[it]}
    next_cells = {}
    for old, new in outcome.items():
        is_link = old.predicate == rules.rest_predicate and rules.blanks_in(old.subject)
        if new and is_link and old.subject in emptied:
            next_cells[old.subject] = new.object.partition(" ")[0]
            outcome[old] = None

    for old, new in outcome.items():
        if new:
            cell, space, graph = new.object.partition(" ")
            passed = set()
            while cell in next_cells and cell not in passed:
                passed.add(cell)
                cell = next_cells[cell]
            outcome[old] = new._replace(object=cell + space + graph)


def _record_changes(
    reader: StatementReader, fates: _Fates, text: ErasedText, rules: StatementRules
) -> Iterator[RecordChange]:
    coming: defaultdict[str, Statements] = defaultdict(dict)
    for old, new in fates.items():
        if new:
            coming[new.subject][new] = text.in_value(reader.about(old.subject).get(old))

    def records(subject: str, statements: Statements) -> dict[tuple[str, str], Record]:
        found = rules.records(subject, statements, reader.state.extras) if statements else ()
        return {it[:2]: it for it in found}

    for subject in sorted({it.subject for it in fates} | coming.keys()):
        held = reader.about(subject)
        wanted = {it: local for it, local in held.items() if it not in fates} | coming[subject]
        before, after = records(subject, held), records(subject, wanted)
        for place in sorted(before.keys() | after.keys()):
            old_record, new_record = reader.record(*place), after.get(place)
            if old_record != new_record:
                yield RecordChange(old_record, new_record)
