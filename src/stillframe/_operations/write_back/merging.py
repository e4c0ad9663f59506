"""Partial restore, revert and merge: the present content, with some changes made to it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from stillframe._errors import Conflict, InvalidInput, with_hint
from stillframe._merge.conflicts import RESTORE_WORDING, REVERT_WORDING, Wording
from stillframe._merge.decisions import STOP_ON_CONFLICT, Decisions
from stillframe._merge.item_times import with_item_times
from stillframe._merge.lineages import States
from stillframe._merge.renames.undoing import are_about, keys_to_restore, still_named
from stillframe._merge.three_way import Merged, merge_states
from stillframe._records.changes import collections_of
from stillframe._records.reader import StateReader
from stillframe._records.selection import EVERYTHING, Selection
from stillframe._sources import additions, corrections
from stillframe._sources.merge_rules import merge_rules_of
from stillframe._sources.renumbered_ids import keyed_like, require_steady_ids
from stillframe._storage.blocks import Blocks
from stillframe._storage.rows import Holding

_MERGE_WORDING = Wording(
    "The two sides conflict", "on this side", "it was", "this side has", "the other side has"
)
_FOLLOW_RENAMES = (
    "This undoes a rename: `follow_renames=True` moves the later edges and edits to the old name."
)


def merge_sides(
    blocks: Blocks,
    present: StateReader,
    base: Holding,
    theirs: Holding,
    *,
    selection: Selection = EVERYTHING,
    decisions: Decisions = STOP_ON_CONFLICT,
) -> Merged:
    """Make the changes that led from `base` to `theirs`."""
    merged = _merged(blocks, present, [(base, theirs)], selection, decisions, _MERGE_WORDING)
    states = (StateReader(blocks, it) for it in (merged.holding, base, theirs))
    holding = with_item_times(blocks, *states, only_changed_from=present if selection else None)
    return merged if holding == merged.holding else replace(merged, holding=holding)


def revert_changes(
    blocks: Blocks,
    present: StateReader,
    steps: Sequence[tuple[Holding, Holding]],
    *,
    selection: Selection = EVERYTHING,
    decisions: Decisions = STOP_ON_CONFLICT,
    whole_steps: Collection[int] = (),
) -> Merged:
    """Take back, in turn, what led from the first holding of each step to its second."""
    backwards = [(after, before) for before, after in steps]
    renames = _renames(blocks, present, () if decisions.follow_renames else backwards, selection)
    try:
        merged = _merged(
            blocks, present, backwards, selection, decisions, REVERT_WORDING, whole_steps
        )
    except Conflict as error:
        if error.details and any(are_about(error.details, keys) for _, keys in renames):
            error.hint = f"{_FOLLOW_RENAMES} {error.hint}"
        raise

    # Where an edge may name anything, a later one is no conflict, and would be left unnoticed.
    rules, result = merge_rules_of(present), StateReader(blocks, merged.holding)
    if not (rules.statements or rules.implies_entities(present.extras)):
        return merged
    left = [it for base, keys in renames for it in still_named(base, result, keys, rules)]
    if not left:
        return merged
    warning = with_hint(
        f"Names that this takes back, but that later changes still use: {len(left):,},"
        f" such as {left[0]:.200}.",
        _FOLLOW_RENAMES,
    )
    return replace(merged, warnings=(*merged.warnings, warning))


def _renames(
    blocks: Blocks,
    present: StateReader,
    steps: Sequence[tuple[Holding, Holding]],
    selection: Selection,
) -> Iterator[tuple[StateReader, dict[str, str]]]:
    """Yield each state whose renames a revert could follow, and the old key of each new one."""
    for step in steps:
        base, theirs = (StateReader(blocks, it) for it in step)
        if base.holding.state == present.holding.state:
            continue
        chosen = selection.bind(theirs, base, present, check_names=False) if selection else None
        states = States(base, present, theirs)
        if keys := keys_to_restore(states, merge_rules_of(base, theirs), chosen):
            yield base, keys


def restore_part(
    blocks: Blocks,
    present: StateReader,
    old: Holding,
    *,
    selection: Selection,
    decisions: Decisions = STOP_ON_CONFLICT,
) -> Merged:
    """Make the chosen records as they were in `old`, and leave all others as they are.

    The only conflict is a selection that divides records which cannot be told apart.
    """
    return _merged(blocks, present, [(present.holding, old)], selection, decisions, RESTORE_WORDING)


def _merged(
    blocks: Blocks,
    present: StateReader,
    steps: Sequence[tuple[Holding, Holding]],
    selection: Selection,
    decisions: Decisions,
    wording: Wording,
    whole_steps: Collection[int] = (),
) -> Merged:
    """Read the states alike, and make each step's changes to `present`."""
    readers = [(StateReader(blocks, base), StateReader(blocks, theirs)) for base, theirs in steps]
    rules = merge_rules_of(present, *(state for step in readers for state in step))
    ours = additions.completed(blocks, present)
    alike = [_read_alike(blocks, ours, *step) for step in readers]
    has_counted_ids = rules.renumbers_ids and not ours.extras.key
    if has_counted_ids:
        require_steady_ids(ours, alike)
    merged = merge_states(
        blocks,
        ours,
        alike,
        rules=rules,
        selection=selection,
        decisions=decisions,
        wording=wording,
        whole_steps=whole_steps,
    )
    if has_counted_ids and selection:
        require_steady_ids(ours, alike, merged.changes)
    warnings = _left_alone([ours, *(state for step in readers for state in step)])
    merged = replace(merged, warnings=(*merged.warnings, *warnings))
    return merged if merged.rewritings else replace(merged, holding=present.holding)


def _left_alone(states: Sequence[StateReader]) -> list[str]:
    """Return a warning for each addition that some of the states have, and others cannot get."""
    names = {
        it.name
        for state in states
        for it in additions.missing_from(state)
        if (it.has_file or not state.originals)
        and any(map(it.has_collection, collections_of(*states)))
    }
    return [f"The {it} stay as they are: a version was read without them." for it in sorted(names)]


def _read_alike(
    blocks: Blocks, ours: StateReader, base: StateReader, theirs: StateReader
) -> tuple[StateReader, StateReader]:
    """Return a base and theirs that differ only in what all three states were read with."""
    alike, base, theirs = corrections.read_alike(blocks, (ours, base, theirs))
    if (later := alike.extras.format) != ours.extras.format:
        raise InvalidInput(
            f"The source is read as {ours.extras.format}, and the other version was read as"
            f" {later}. Nothing was changed.",
            hint=f"Capture the source with `format={later!r}` first.",
        )
    base, theirs = (
        keyed_like(blocks, ours, additions.completed(blocks, it)) for it in (base, theirs)
    )
    unknown = [it for side in (ours, base, theirs) for it in additions.missing_from(side)]
    if ours.extras.format not in (None, theirs.extras.format):
        unknown += [*additions.held_by(base), *additions.held_by(theirs)]
    return additions.without(base, unknown), additions.without(theirs, unknown)
