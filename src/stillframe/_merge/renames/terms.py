"""Putting new keys in the place of renamed terms, wherever RDF mentions them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import chain

from stillframe._merge.implied_entities import with_implied_entities
from stillframe._merge.renames.profiles import iri_in
from stillframe._merge.rules import Statement, StatementRules
from stillframe._merge.statement_sets import (
    StatementReader,
    Statements,
    blanks_of,
    relabelled,
    structures,
)
from stillframe._merge.statements.labelling import Labeller
from stillframe._merge.statements.merging import StatementChange, record_changes
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Fields, RecordChange, entity_value, labels_of

NewKey = Callable[[str], str]


def with_terms(entity: Fields, new_key: NewKey, rules: StatementRules) -> Fields:
    """Return an entity with new keys in its classes, predicates and objects."""
    properties: Fields = {}
    for predicate, terms in entity["properties"].items():
        if type(terms) is list and all(type(it) is str for it in terms):
            known = properties.get(new_key(predicate), [])
            terms = sorted({*known, *(_new_term(it, new_key, rules) for it in terms)})
        properties[new_key(predicate)] = terms
    return entity_value(None, list(map(new_key, labels_of(entity))), entity.get("name"), properties)


def with_new_terms(statement: Statement, new_key: NewKey, rules: StatementRules) -> Statement:
    return Statement(*(_new_term(it, new_key, rules) for it in statement))


def renaming_changes(
    state: StateReader, new_keys: Mapping[str, str], rules: StatementRules
) -> list[RecordChange]:
    """Return the changes that rename terms in a state, all of which is read to find them."""

    def moved(statement: Statement) -> Statement:
        return with_new_terms(statement, lambda key: new_keys.get(key, key), rules)

    found: Statements = {
        statement: local
        for record in chain(state.records(ENTITIES), state.records(RELATIONSHIPS))
        for statement, local in (rules.statements(record) or {}).items()
        if blanks_of(statement, rules) or moved(statement) != statement
    }
    reader = StatementReader(state, rules)
    edits: defaultdict[str, list[StatementChange]] = defaultdict(list)
    for old, new, local in _replacements(reader, found, moved, rules):
        is_known = not blanks_of(new, rules) and new in reader.about(new.subject)
        if rules.blanks_in(old.subject):
            edits[old.subject].append(StatementChange(old, new, local))
            continue
        edits[old.subject].append(StatementChange(old, None, local))
        if not is_known:
            edits[new.subject].append(StatementChange(None, new, local))

    changes = [it for own in edits.values() for it in record_changes(reader, own, rules)]
    return with_implied_entities(state, changes)


def _replacements(
    reader: StatementReader,
    found: Statements,
    moved: Callable[[Statement], Statement],
    rules: StatementRules,
) -> Iterator[tuple[Statement, Statement, object]]:
    """Yield what each statement becomes. A structure that names a term gets new labels."""
    yield from ((it, moved(it), local) for it, local in found.items() if not blanks_of(it, rules))

    labeller = Labeller(reader, rules, ())
    for structure in structures(found, rules):
        if (renamed := list(map(moved, structure))) != structure:
            labels = labeller.put_in(renamed)
            for old, new in zip(structure, renamed, strict=True):
                yield old, relabelled(new, labels, rules), found[old]


def _new_term(term: str, new_key: NewKey, rules: StatementRules) -> str:
    """Return a term with its new key.

    An object may be followed by the name of its graph, which stays.
    """
    if term[:1] == '"':
        return term
    first, space, rest = term.partition(" ")
    key = iri_in(first) or first
    return term if (new := new_key(key)) == key else rules.term_of(new) + space + rest
