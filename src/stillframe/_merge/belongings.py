"""Finding the entities that go wherever a chosen record goes, as mem0's history of a memory."""

from collections.abc import Sequence

from stillframe._merge.context import MergeContext
from stillframe._merge.dependent_rows import dependent_rows
from stillframe._records.changes import changed_values
from stillframe._records.keys import id_of
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, ENTITIES
from stillframe._records.selection import Selection


def belongings(
    context: MergeContext,
    ours: StateReader,
    merged: StateReader,
    steps: Sequence[tuple[StateReader, StateReader]],
) -> Selection:
    """Return a selection of the changed entities that belong to records that were merged."""
    keys = _of_atoms(context, ours, merged, steps) | dependent_rows(context, ours, merged, steps)
    return Selection(only=tuple(f"{ENTITIES}:{key}" for key in sorted(keys)))


def _of_atoms(
    context: MergeContext,
    ours: StateReader,
    merged: StateReader,
    steps: Sequence[tuple[StateReader, StateReader]],
) -> set[str]:
    """Return the keys of the changed entities of each atom whose content was merged."""
    field, chosen = context.rules.atom_field, context.selection
    if field is None or chosen is None:
        return set()

    ids = {
        str(id_of(key)).rpartition("/")[2]
        for key, old, new in changed_values(ours, merged, ATOMS)
        if old.get("content") != new.get("content") and not chosen.is_named_alone(ATOMS, key)
    }
    return {
        key
        for step in (steps if ids else ())
        for key, old, new in changed_values(*step, ENTITIES)
        if str((old or new)["properties"].get(field)) in ids
        and not chosen.includes(ENTITIES, key, old or new)
    }
