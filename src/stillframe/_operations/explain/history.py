"""The changes of one record over time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from stillframe._core.context import Context
from stillframe._core.results import Version, version_of
from stillframe._merge.alignment import AlignedChange
from stillframe._merge.groups import group_of
from stillframe._merge.plain_files.moved_files import moved_files
from stillframe._operations.explain.all_changes import change_at
from stillframe._operations.explain.chosen_changes import has_repeats
from stillframe._operations.explain.derivation import AtomChange, trace
from stillframe._operations.explain.diffs import Change, load_change
from stillframe._operations.explain.explanation import Rename
from stillframe._operations.explain.following import Sighting, follow_record
from stillframe._operations.explain.key_history import key_history
from stillframe._operations.explain.past_names import records_once_named
from stillframe._operations.explain.renames.across_history import RenameTrail
from stillframe._operations.explain.steps import HistoryStep
from stillframe._operations.explain.version_counts import VersionCounter
from stillframe._records.file_records import FILES
from stillframe._records.reader import StateReader
from stillframe._records.record import ATOMS, STANDARD_COLLECTIONS, Fields
from stillframe._records.record_lookup import RecordFinder, key_spellings, only_one
from stillframe._records.record_names import RecordName
from stillframe._records.selection import EVERYTHING, BoundSelection, Selection
from stillframe._sources import additions
from stillframe._storage.rows import VersionRow


@dataclass(frozen=True, slots=True)
class DerivedWrite:
    """A version that may be derived from a change, and its atoms, unless those have expired."""

    version: Version
    keys: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """A version that changed a record.

    After a `gap`, versions before this one have expired: the change happened in one of them or
    in this one, and others may have come and gone. If none is to be seen, `change` is None.
    `derived` is oldest first, and None unless it was asked for. With a `rename`, the entity came
    or went by that, and the entries on its other side have the other key.
    """

    version: Version
    change: Change | None
    gap: bool = False
    derived: tuple[DerivedWrite, ...] | None = None
    rename: Rename | None = None


def history(
    context: Context, head: VersionRow, text: str, collection: str | None, selection: Selection
) -> Iterator[HistoryEntry]:
    """Yield the chosen changes of the record that a key or a name means, newest first."""
    state = context.reader(head.holding)
    chosen = selection.bind(state, state, check_names=False)
    sightings = _across_moves(context, _sightings(context, head, text, collection, chosen))
    trail = RenameTrail(context, head)
    return _entries(context, head, trail.extended(sightings), chosen, trail)


def history_of_key(
    context: Context, head: VersionRow, key: str, collection: str
) -> Iterator[HistoryEntry]:
    """Yield every change of the record with exactly this key as head's own line saw it."""
    state = context.reader(head.holding)
    sightings = key_history(context, head, key, collection, first_parents=True)
    return _entries(context, head, sightings, EVERYTHING.bind(state, state))


def with_derived(
    context: Context, head: VersionRow, entries: list[HistoryEntry]
) -> list[HistoryEntry]:
    """Return the entries, each with the versions up to `head` that may be derived from it."""

    def origin(entry: HistoryEntry) -> list[AtomChange]:
        change = entry.change
        if change is None or change.collection != ATOMS:
            return []
        version = context.store.versions.require(bytes.fromhex(entry.version.id))
        return [AtomChange(version, change.key, change.old, change.new)]

    found = trace(context, head, list(map(origin, entries)))
    writes = [(it.mask, DerivedWrite(version_of(it.version), it.keys)) for it in found]
    return [
        replace(entry, derived=tuple(write for mask, write in writes if mask >> number & 1))
        for number, entry in enumerate(entries)
    ]


def states_with(context: Context, head: VersionRow, text: str) -> tuple[StateReader, ...]:
    """Return the states around the last change of the record that a key or a name means, if any."""
    state = context.reader(head.holding)
    sightings = _sightings(context, head, text, None, EVERYTHING.bind(state, state))
    return next((step.states(context) for step, change in sightings if change), ())


def _entries(
    context: Context,
    head: VersionRow,
    sightings: Iterable[Sighting],
    chosen: BoundSelection,
    trail: RenameTrail | None = None,
) -> Iterator[HistoryEntry]:
    state = context.reader(head.holding)
    counter = VersionCounter(context)
    passed_over: list[tuple[str, Fields]] = []
    has_chosen = False
    is_partial = bool(chosen.selection)
    for step, stored in sightings:
        stored, reader = _as_compared(context, step, stored, state)
        change = stored and load_change(reader, stored, chosen)
        if (
            change
            and is_partial
            and not chosen.chooses(change.collection, change.key, change.old, change.new)
        ):
            if not has_chosen:
                passed_over += [(change.collection, it) for it in (change.old, change.new) if it]
            change = None

        has_chosen = has_chosen or change is not None
        if stored and change and step.joined and _only_brought(context, step, stored, chosen):
            change = None
        if change or step.has_gap:
            rename = trail.rename_at(step, stored) if trail and change else None
            yield HistoryEntry(counter.version(step.later), change, step.has_gap, rename=rename)

    if not has_chosen:
        chosen.require_known_names(passed_over)


def _as_compared(
    context: Context, step: HistoryStep, stored: AlignedChange | None, state: StateReader
) -> tuple[AlignedChange | None, StateReader]:
    """Return a change as a diff would show it, and a reader of its values.

    A record that appears only because a later release reads more of the source has not changed.
    """
    if stored is None or (stored.old and stored.new) or stored.collection in STANDARD_COLLECTIONS:
        return stored, state

    sides = step.states(context)
    old, new, _ = additions.comparable(*sides)
    if (old, new) == sides:
        return stored, state
    before, after = (it.stored(stored.collection, stored.key) for it in (old, new))
    return (None if before == after else change_at(*stored[:2], before, after)), new


def _only_brought(
    context: Context, step: HistoryStep, stored: AlignedChange, chosen: BoundSelection
) -> bool:
    """Return whether a merge left the chosen fields just as another side had them."""
    if not chosen.selection.fields:
        return False
    for _, version in step.joined:
        side = context.reader(version.holding)
        change = load_change(side, stored._replace(old=side.stored(*stored[:2])), chosen)
        if not chosen.chooses(change.collection, change.key, change.old, change.new):
            return True
    return False


def _sightings(
    context: Context, head: VersionRow, text: str, collection: str | None, chosen: BoundSelection
) -> Iterable[Sighting]:
    """Return the changes of the record that a text means, newest first.

    The text is tried as a key, present or past, then as a present name, and then as a past name.
    """
    has_changes, by_key = _peek(key_history(context, head, text, collection))
    # An id that is not text, such as 7, is never a name.
    if has_changes or not isinstance(text, str):
        return by_key

    finder = RecordFinder([context.reader(head.holding)])
    within, rest = (collection, text) if collection else finder.split(text)
    for key in key_spellings(rest, finder.vocabulary):
        if key != text:
            has_changes, sightings = _peek(key_history(context, head, key, within))
            if has_changes:
                return sightings

    for place in only_one(text, chosen.narrow_down(finder.by_name(rest, within))):
        return key_history(context, head, place.key, place.collection)

    past = records_once_named(context, head, RecordName(rest, finder.vocabulary), within)
    for place in only_one(text, chosen.narrow_down([it.record for it in past.values()])):
        seen_in = past[place].version
        if has_repeats(context.reader(seen_in.holding), place.collection, group_of(*place)):
            return follow_record(context, head, *place, seen_in)
        return key_history(context, head, place.key, place.collection)
    return by_key


def _across_moves(context: Context, sightings: Iterable[Sighting]) -> Iterator[Sighting]:
    """Where a plain file came by being moved, go on under the path that it had before."""
    waiting = iter(sightings)
    while sighting := next(waiting, None):
        yield sighting
        step, change = sighting
        if change and change.collection == FILES and change.old is None and step.earlier:
            for old, new in moved_files(*step.states(context)).items():
                if new == change.key:
                    waiting = key_history(context, step.earlier, old, FILES)


def _peek(sightings: Iterator[Sighting]) -> tuple[bool, Iterable[Sighting]]:
    """Return whether any sighting is of a change, and then all of the sightings."""
    first = []
    for sighting in sightings:
        first.append(sighting)
        if sighting[1]:
            return True, chain(first, sightings)
    return False, first
