"""Finding the rows of a database that go wherever a chosen row goes, by their foreign keys."""

from collections.abc import Sequence

from stillframe._merge.context import MergeContext
from stillframe._merge.foreign_keys import ForeignKeyIndex
from stillframe._records.changes import changed_values
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, Fields

# A row's key, and its values before and after a change. A missing one is empty.
_Change = tuple[str, Fields, Fields]

_VECTORS_LEFT = "Rows with a vector that stays, though it may be made from a changed field"


def dependent_rows(
    context: MergeContext,
    ours: StateReader,
    merged: StateReader,
    steps: Sequence[tuple[StateReader, StateReader]],
) -> set[str]:
    """Return the keys of the rows that the steps change, and that the merged rows bring along.

    A row that returns or goes brings those that refer to it, unless tables were chosen by name.
    An edited row brings only those that hold a vector, which may be made from its text.
    """
    chosen = context.selection
    if context.rules.table_collection is None or chosen is None:
        return set()

    referrers = _referrers(context.rules.table_collection, steps)
    waiting = [
        it
        for it in changed_values(ours, merged, ENTITIES)
        if not chosen.is_named_alone(ENTITIES, it[0])
    ]
    brought: set[str] = set()
    for _, old, new in waiting:
        is_edit = bool(old and new)
        for change in referrers.referring_to(old or new):
            key, row = change[0], change[1] or change[2]
            if key in brought or chosen.chooses(ENTITIES, key, *(it or None for it in change[1:])):
                continue

            paths = (("properties", name) for name in row["properties"])
            has_vector = any(map(context.rules.is_derived, paths))
            if has_vector and is_edit and chosen.selection.fields:
                context.notes.add(_VECTORS_LEFT, key)
            elif has_vector or not (is_edit or chosen.selection.types):
                brought.add(key)
                waiting.append(change)
    return brought


def _referrers(
    collection: str, steps: Sequence[tuple[StateReader, StateReader]]
) -> ForeignKeyIndex[_Change]:
    """Return the rows that the steps change, by the rows that they refer to."""
    found: ForeignKeyIndex[_Change] = ForeignKeyIndex()
    for step in steps:
        tables = {it.get("type"): it for state in step for _, it in state.items(collection)}
        # Rows without a key are numbered anew by each change, so no key would choose them.
        children = {
            name for name, it in tables.items() if it.get("foreign_keys") and it["primary_key"]
        }
        for change in changed_values(*step, ENTITIES) if children else ():
            for row in (it for it in change[1:] if it.get("type") in children):
                found.add(row, tables[row["type"]]["foreign_keys"], change)
    return found
