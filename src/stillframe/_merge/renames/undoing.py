"""Taking a rename back together with all that was done to the entity since.

The state that the rename made, and the present one, first get the old key again. What is left of
the rename is then an ordinary edit, which merges with the later ones.
"""

from collections.abc import Iterable, Mapping, Sequence

from stillframe._merge.conflicts import MergeConflict
from stillframe._merge.context import MergeContext
from stillframe._merge.entity_keys.common_keys import renamed
from stillframe._merge.lineages import States
from stillframe._merge.renames.finding import find_renames
from stillframe._merge.renames.terms import renaming_changes, with_new_terms
from stillframe._merge.renames.turnover import NEW, OLD, Turnover
from stillframe._merge.rewriting import Rewritten, rewrite
from stillframe._merge.rules import MergeRules
from stillframe._records.changes import changes_in
from stillframe._records.keys import RELATIONSHIPS, relationship_parts
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Record
from stillframe._records.rekey import key_values
from stillframe._records.selection import BoundSelection
from stillframe._storage.blocks import Blocks

_FOLLOWED = "Renamed entities that get their old key back, with what was done to them since"


def keys_to_restore(
    states: States, rules: MergeRules, selection: BoundSelection | None
) -> dict[str, str]:
    """Return the old key of each chosen entity that was renamed from theirs to the base.

    It must still have its new key, and the old one must still be free.
    """
    base, ours, theirs = states
    # Linked records are made from the keys.
    if rules.linked or rules.holds_files:
        return {}

    kinds = {(bool(old), bool(new)) for _, _, old, new in changes_in(theirs, base, ENTITIES)}
    if not kinds >= {(True, False), (False, True)}:
        return {}

    turnover = Turnover.between(theirs, base, rules)
    old_keys = {}
    for kind, (old, *_), (new, *_), _ in find_renames(turnover).matches:
        if kind != "renamed" or old not in turnover.only[OLD]:
            continue
        before, after = (
            turnover.value(turnover.only[OLD][old]),
            turnover.value(turnover.only[NEW][new]),
        )
        # A key that is made from fields also changes when a namesake comes or goes.
        fields = ours.extras.key
        if fields and key_values(old, before, fields) == key_values(new, after, fields):
            continue
        is_chosen = selection is None or (
            not selection.selection.fields
            and selection.chooses(ENTITIES, old, None, before)
            and selection.chooses(ENTITIES, new, after, None)
        )
        if is_chosen and ours.stored(ENTITIES, new) and not ours.stored(ENTITIES, old):
            old_keys[new] = old
    return old_keys


def under_old_keys(
    blocks: Blocks, context: MergeContext, states: States
) -> tuple[States, list[Rewritten]]:
    """Return the states of a revert with its renames taken back, and what that did to ours."""
    rules = context.rules
    old_keys = keys_to_restore(states, rules, context.selection)
    if not old_keys:
        return states, []

    def moved(state: StateReader) -> Rewritten:
        if rules.statements:
            return rewrite(blocks, state, renaming_changes(state, old_keys, rules.statements()))
        return renamed(blocks, state, old_keys)

    for new, old in old_keys.items():
        context.notes.add(_FOLLOWED, f"{new} → {old}")
    ours = moved(states.ours)
    return States(moved(states.base).state, ours.state, states.theirs), [ours]


def are_about(conflicts: Sequence[MergeConflict], keys: Iterable[str]) -> bool:
    """Return whether any conflict is of one of some entities, or of a relationship at one."""
    named = {it.key for it in conflicts if it.collection == ENTITIES}
    for conflict in (it for it in conflicts if it.collection == RELATIONSHIPS):
        source, _, target, _ = relationship_parts(conflict.key)
        named.update((source, target))
    return not named.isdisjoint(keys)


def still_named(
    base: StateReader, result: StateReader, old_keys: Mapping[str, str], rules: MergeRules
) -> list[str]:
    """Return the new keys that a revert leaves in triples or edges which came after the base."""
    named: set[str] = set()

    def note(key: str) -> str:
        named.add(key)
        return key

    for _, key, before, _ in changes_in(base, result, RELATIONSHIPS):
        if not before:
            source, kind, target, _ = relationship_parts(key)
            named.update((source, target, kind) if rules.statements else (source, target))

    if rdf := rules.statements and rules.statements():
        for _, key, _, after in changes_in(base, result, ENTITIES):
            if after and (value := result.get(ENTITIES, key)):
                for statement in rdf.statements(Record(ENTITIES, key, value)) or ():
                    with_new_terms(statement, note, rdf)
    return sorted(named.intersection(old_keys))
