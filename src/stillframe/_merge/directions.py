"""Noticing that a merge leaves directed and undirected relationships in a graph of one kind."""

from stillframe._merge.collection_merge import RecordOutcome
from stillframe._merge.context import CountedWarnings
from stillframe._merge.lineages import States
from stillframe._records.changes import changes_in
from stillframe._records.keys import RELATIONSHIPS
from stillframe._records.record import Fields

_MIXED = (
    "Relationships that were added since and keep their direction, so that the graph now mixes"
    " directed and undirected ones, which some tools cannot read"
)


def note_mixed_directions(
    notes: CountedWarnings, states: States, edits: list[RecordOutcome]
) -> None:
    """Warn of our new relationships, if the edits give all of the base's the other direction."""
    replaced = [it.lineage.base for it in edits if it.lineage.base]
    if len(replaced) != states.base.counts.get(RELATIONSHIPS):
        return
    before = {_is_directed(it.value) for it in replaced}
    after = {_is_directed(it.value) for it in edits if it.value}
    if not after or not before.isdisjoint(after):
        return

    for _, key, was, _ in changes_in(states.base, states.ours, RELATIONSHIPS):
        value = None if was else states.ours.get(RELATIONSHIPS, key)
        if value and _is_directed(value) in before:
            notes.add(_MIXED, key)


def _is_directed(relationship: Fields) -> bool:
    return bool(relationship.get("directed", True))
