"""The one three-way merge of states. Its cost follows what changed, not the size of the states.

Ours is what is there now. The changes that lead from the base to theirs are made to it. A revert
has the reverted version as its base, and that version's parent as theirs. A partial restore has
ours as its base too, and a selection of the changes towards an older state.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

from stillframe._errors import Conflict
from stillframe._merge.belongings import belongings
from stillframe._merge.collection_merge import CollectionMerge
from stillframe._merge.conflicts import DecidedConflict, MergeConflict, Wording
from stillframe._merge.context import MergeContext
from stillframe._merge.dangling import EndKeeper, entity_turnover
from stillframe._merge.decisions import Decisions
from stillframe._merge.directions import note_mixed_directions
from stillframe._merge.entity_keys.common_keys import (
    CommonKeys,
    EntityKeys,
    renamed,
    under_our_keys,
)
from stillframe._merge.entity_keys.content_keys import ContentKeys
from stillframe._merge.entity_keys.field_keys import FieldKeys
from stillframe._merge.entity_keys.renamed_twice import renamed_twice
from stillframe._merge.groups import Aliases, group_of
from stillframe._merge.implied_entities import says_something, with_implied_entities
from stillframe._merge.lineages import States
from stillframe._merge.namespaces import needed_namespaces
from stillframe._merge.plain_files.broken_documents import as_texts, read_again
from stillframe._merge.plain_files.moved_files import under_common_paths
from stillframe._merge.plain_files.staying_lines import note_staying_lines
from stillframe._merge.referee import Referee
from stillframe._merge.renames.undoing import under_old_keys
from stillframe._merge.rewriting import Rewritten, Trail, rewrite
from stillframe._merge.rules import LinkedRecords, MergeRules, ReadText
from stillframe._merge.statements.merging import merge_statements
from stillframe._records.changes import StoredChange, Tally, collections_of
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Fields, RecordChange
from stillframe._records.record_names import record_name
from stillframe._records.roots import put_extras
from stillframe._records.selection import Selection
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding


@dataclass(frozen=True)
class Merged:
    """The result of a merge. If nothing changes, `holding` is the very one that ours has.

    `holding` is canonical: it is what reading a source with these records would give. `changes`
    lead from ours to it, record by true record, and each record has the key that its own state
    gives it. A repeat that is only renumbered is not among them. A record is, if it is or names a
    blank node that gets another label, or an entity that gets another key under `key=`.
    `rewritings` are the steps that led to the result. There are none if nothing changes.
    """

    holding: Holding
    rewritings: Sequence[Rewritten] = ()
    decided: tuple[DecidedConflict, ...] = ()
    warnings: tuple[str, ...] = ()
    moves_records: bool = True

    @cached_property
    def changes(self) -> list[RecordChange]:
        trail = Trail()
        for rewritten in self.rewritings:
            trail.extend(rewritten)
        return trail.changes() if self.moves_records else list(_without_moves(trail.changes()))

    @property
    def tally(self) -> Tally | None:
        """The counts of the keys that differ from ours, or None if they took several steps."""
        return self.rewritings[0].tally if len(self.rewritings) == 1 else None

    @property
    def is_plain_edit(self) -> bool:
        """Whether it only copied inline values, and so needs no block of another state."""
        return [bool(it.copies) and not it.changes for it in self.rewritings] == [True]


def merge_states(
    blocks: Blocks,
    ours: StateReader,
    steps: Sequence[tuple[StateReader, StateReader]],
    *,
    rules: MergeRules,
    selection: Selection,
    decisions: Decisions,
    wording: Wording,
    whole_steps: Collection[int] = (),
) -> Merged:
    """Make the changes of each step, a pair of a base and theirs, to ours in turn.

    The selection does not limit the steps whose numbers are in `whole_steps`.
    Raise `Conflict`, with the conflicts of all steps, if `decisions` leaves any undecided.
    """
    others = [state for step in steps for state in step]
    _require_same_keys(ours, *others)
    if not steps:
        return Merged(ours.holding)

    bound = selection.bind(others[1], others[0], ours, *others[2:]) if selection else None
    context = MergeContext(
        rules, Referee(decisions), bound, decisions.embed, decisions.follow_renames
    )
    rewritings = _merge_steps(blocks, context, ours, steps, whole_steps)
    if brought := belongings(context, ours, rewritings[-1].state, steps):
        further = replace(context, selection=brought.bind(others[1], others[0], *others[2:]))
        rewritings += _merge_steps(blocks, further, rewritings[-1].state, steps, ())
    if needed := needed_namespaces(context, rewritings[-1].state, [ours, *others]):
        rewritings.append(rewrite(blocks, rewritings[-1].state, needed))

    state = rewritings[-1].state
    context.referee.conclude(wording, partial(_name_of, [ours, *others]))
    report = (tuple(context.referee.decided), tuple(context.notes.warnings()))
    if state.holding.state == ours.holding.state:
        return Merged(ours.holding, [], *report)
    return Merged(state.holding, rewritings, *report, rules.moves_records)


def _merge_steps(
    blocks: Blocks,
    context: MergeContext,
    state: StateReader,
    steps: Sequence[tuple[StateReader, StateReader]],
    whole_steps: Collection[int],
) -> list[Rewritten]:
    rewritings: list[Rewritten] = []
    for number, (base, theirs) in enumerate(steps):
        state = _of_the_same_source(blocks, state, theirs)
        # Each step has a context of its own, so that the changes that it compared are let go.
        own = replace(context, selection=None if number in whole_steps else context.selection)
        states = States(base, state, theirs)
        if context.follow_renames:
            states, moves = under_old_keys(blocks, own, states)
            rewritings += moves
        rewritings += _merge_step(blocks, own, states)
        state = rewritings[-1].state
    return rewritings


def _merge_step(blocks: Blocks, context: MergeContext, states: States) -> list[Rewritten]:
    """Make the changes from one base to theirs. The last rewriting has the result."""
    if read_text := context.rules.read_text:
        return _merge_files(blocks, context, states, read_text)

    ours = states.ours
    keys = _entity_keys(context.rules, ours)
    if keys is None and (changes := merge_statements(context, states)) is not None:
        return [rewrite(blocks, ours, changes)]

    keys = keys or renamed_twice(context, states)
    common = under_our_keys(blocks, states, keys) if keys else CommonKeys(states, {}, set())
    implies_entities = context.rules.implies_entities(ours.extras)
    linked = context.rules.linked(context, common.states) if context.rules.linked else None
    # Each of these has to see the values of all that changes.
    may_copy = keys is None and context.selection is None and not (implies_entities or linked)
    changes, copies = _merge_records(context, *common, linked, may_copy=may_copy)
    if linked:
        changes = linked.follow(changes)
    if implies_entities:
        changes = with_implied_entities(ours, changes)

    merged = rewrite(blocks, ours, changes, copies)
    if keys is None:
        return [merged]
    return [merged, renamed(blocks, merged.state, keys.proper_keys(merged, states))]


def _merge_files(
    blocks: Blocks, context: MergeContext, states: States, read_text: ReadText
) -> list[Rewritten]:
    """Make one step in the format `files`, following moves and merging broken documents as text."""
    texts = as_texts(blocks, states)
    alike = States(*(it.state for it in texts))
    alike, moved, aliases = under_common_paths(blocks, context, alike)
    edits, _ = _merge_records(context, alike, aliases, (), None, may_copy=False)
    files = rewrite(blocks, alike.ours, edits)
    note_staying_lines(context, alike, files.state)
    return [texts[1], moved, files, read_again(blocks, states, files.state, read_text)]


def _name_of(states: Sequence[StateReader], conflict: MergeConflict) -> str:
    """Return what a diff calls the record of a conflict, in the first state that has it."""

    def values(collection: str, key: str) -> list[Fields]:
        return list(islice(filter(None, (state.get(collection, key) for state in states)), 1))

    collection, key = conflict.collection, conflict.key
    found = values(collection, key)
    return record_name(collection, key, found[0], partial(values, ENTITIES)) if found else key


def _entity_keys(rules: MergeRules, state: StateReader) -> EntityKeys | None:
    if state.extras.key:
        return FieldKeys()
    return ContentKeys(rules.content_mark) if rules.content_mark else None


def _without_moves(changes: list[RecordChange]) -> Iterator[RecordChange]:
    """Yield the changes. A record that gets another key is one that goes and one that comes."""
    for old, new in changes:
        if old and new and group_of(*old[:2]) != group_of(*new[:2]):
            yield from (RecordChange(old, None), RecordChange(None, new))
        else:
            yield RecordChange(old, new)


def _merge_records(
    context: MergeContext,
    states: States,
    aliases: Aliases,
    guessed_entities: Collection[str],
    linked: LinkedRecords | None,
    *,
    may_copy: bool,
) -> tuple[list[RecordChange], list[StoredChange]]:
    """Merge every collection. Return the changes to ours, and the edits that are just copied."""
    merges = {
        name: CollectionMerge(
            context, states, name, aliases, guessed_entities if name == ENTITIES else (), linked
        )
        for name in collections_of(*states)
    }
    entities, relationships = merges[ENTITIES], merges[RELATIONSHIPS]
    for name, merge in merges.items():
        if may_copy:
            merge.find_copies()
        is_limited = name == RELATIONSHIPS and context.selection is not None
        merge.run(_entities_that_bring(states.ours, entities) if is_limited else ())

    note_mixed_directions(context.notes, states, relationships.edits)
    if not context.rules.implies_entities(states.ours.extras):
        EndKeeper(context, states, entities, relationships).run()
    else:
        # Only an entity that says something, now or afterwards, has text of its own.
        entities.edits = [
            it
            for it in entities.edits
            if says_something(it.value)
            or (it.lineage.ours and says_something(states.ours.get(ENTITIES, it.lineage.ours.key)))
        ]
    changes = [change for merge in merges.values() for change in merge.changes()]
    return changes, [copy for merge in merges.values() for copy in merge.copies.values()]


def _entities_that_bring(ours: StateReader, entities: CollectionMerge) -> set[str]:
    """Return the entities that return or go, and were not chosen alone."""
    coming, going = entity_turnover(ours, entities.edits)
    lineages = (edit.lineage for edit in entities.edits)
    return (coming | going) & {
        it.record.group for it in lineages if not entities.chooser.is_alone(it)
    }


def _of_the_same_source(blocks: Blocks, ours: StateReader, theirs: StateReader) -> StateReader:
    """Return ours; or, if it is nothing at all, an empty state that is keyed as theirs is."""
    if ours.state or ours.holding.extras:
        return ours
    extras = replace(theirs.extras, incoming=None, local_ids={}, warnings=[])
    return StateReader(blocks, ours.holding._replace(extras=put_extras(blocks, extras)))


def _require_same_keys(*readers: StateReader) -> None:
    if len({reader.extras.masking for reader in readers if reader.state}) > 1:
        raise Conflict(
            "The versions are masked differently, so their records cannot be merged."
            " Nothing was changed."
        )

    rules = {" ".join(reader.extras.key) or "id" for reader in readers if reader.state}
    if len(rules) > 1:
        raise Conflict(
            f"The versions are keyed differently (by {' and by '.join(sorted(rules))}),"
            " so their records cannot be merged. Nothing was changed.",
            hint="Restoring a whole version works across keys.",
        )
