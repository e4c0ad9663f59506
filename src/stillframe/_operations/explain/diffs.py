"""The difference between two states."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from stillframe._core.results import ChangeCounts
from stillframe._diff.walk import ChangeKind as ChangeKind
from stillframe._merge.alignment import AlignedChange
from stillframe._operations.explain.change import Change as Change
from stillframe._operations.explain.chosen_changes import chosen_changes
from stillframe._operations.explain.explanation import Explanation
from stillframe._operations.explain.lazy_property import LazyProperty
from stillframe._operations.explain.version_counts import doubtful_collections
from stillframe._records.changes import (
    ADDED,
    MODIFIED,
    REMOVED,
    StoredChange,
    Tally,
    collections_of,
)
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, STANDARD_COLLECTIONS, Fields
from stillframe._records.roots import EMPTY_TREE
from stillframe._records.selection import EVERYTHING, BoundSelection, Selection
from stillframe._records.stored import load_value
from stillframe._sources import additions
from stillframe._storage.rows import Holding
from stillframe._values.paths import child_path

_KINDS: tuple[ChangeKind, ...] = ("added", "removed", "modified")

# A collection with no more changes than this is compared only once, however often it is read.
_MAX_REMEMBERED = 1000


@dataclass(frozen=True, slots=True)
class FileChange:
    """An original whose bytes differ, whether or not any record does."""

    name: str
    change: ChangeKind


class Diff:
    """Iterating gives the changes, by collection and key. Nothing is compared until it is needed.

    A diff is true if any record or original differs.
    """

    def __init__(
        self,
        old: StateReader,
        new: StateReader,
        *,
        selection: Selection = EVERYTHING,
        ignore: Sequence[str] = (),
        seconds_between: float | None = None,
        file_name: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        self.seconds_between = seconds_between
        self._whole_sides = (old, new)
        old, new, self._uncompared = additions.comparable(old, new)
        self._old, self._new = old, new
        if selection:
            # An unknown name is refused at once.
            self._chosen = selection.bind(old, new)
        self._is_partial = bool(selection)
        self._ignored = tuple(
            path
            for name in ignore
            for path in (name, f"properties.{name}", child_path("properties", name))
        )
        self._file_name, self._notes = file_name, notes
        self._remembered: dict[str, list[AlignedChange]] = {}
        self._counted: dict[str, list[int]] = {}

    @LazyProperty
    def _chosen(self) -> BoundSelection:
        """Every restore makes a diff, which few callers read, so this waits for the first use."""
        return EVERYTHING.bind(self._old, self._new)

    @LazyProperty
    def summary(self) -> Mapping[str, ChangeCounts]:
        """The counts of the four standard collections, then of any others."""
        return MappingProxyType({name: self._count(name) for name in self._chosen.collections})

    @LazyProperty
    def files(self) -> tuple[FileChange, ...]:
        """The files that differ. There are none with a selection, or without both originals."""
        old, new = self._old.originals, self._new.originals
        if old is None or new is None or self._is_partial:
            return ()

        before, after = ({it.name: it.sha256 for it in side.files} for side in (old, new))
        pairs = [(name, before.get(name), after.get(name)) for name in sorted(before | after)]
        return tuple(
            FileChange(name or self._file_name, _KINDS[StoredChange("", name, a, b).kind])
            for name, a, b in pairs
            if a != b and not any(it.has_file and it.has_file(name) for it in self._uncompared)
        )

    @LazyProperty
    def warnings(self) -> tuple[str, ...]:
        """Reasons to read the diff with care."""
        found = [*self._notes]
        old, new = (side.extras.keyed_by or "id" for side in (self._old, self._new))
        if old != new and self._old.state and self._new.state:
            found.append(
                f"The two sides are keyed differently (by {old}, then by {new}),"
                " so one entity may show as removed and added."
            )
        for which, side in (("first", self._old), ("second", self._new)):
            if (originals := side.originals) and originals.format is None:
                found.append(f"The {which} side is kept as bytes alone. Its records are unknown.")
        collections = collections_of(*self._whole_sides)
        for addition in self._uncompared:
            if any(map(addition.has_collection, collections)):
                found.append(
                    f"The {addition.name} are not compared, since only one side was read with them."
                )
        return tuple(found)

    @LazyProperty
    def triples(self) -> ChangeCounts | None:
        """The triples added and removed, if both sides were read from RDF."""
        formats = {self._old.extras.format, self._new.extras.format}
        if None in formats:
            return None

        from stillframe._sources.files.rdf.counting import RDF_FORMAT_NAMES, count_triples

        if not formats <= RDF_FORMAT_NAMES:
            return None
        return ChangeCounts(*count_triples(map(self._chosen_values, self)))

    def changes(
        self, *, after: tuple[str, str] | None = None, change: ChangeKind | None = None
    ) -> Iterator[Change]:
        """Yield the changes that follow the collection and key `after`, of one kind or of all."""
        collections = self._chosen.collections
        if after:
            collections = [name for name in collections if _place(name) >= _place(after[0])]

        for collection in collections:
            start = after[1] + "\0" if after and collection == after[0] else ""
            for stored in self._stored_changes(collection, start):
                if change in (None, _KINDS[stored.kind]) and (loaded := self._load(stored)):
                    yield loaded

    def common(self, collection: str) -> Iterator[str]:
        """Yield the keys, in the old state, of the chosen records that did not change."""
        renumbered = {it.old_key for it in self._significant(collection) if it.old_key != it.key}
        changed = (it.key for it in self._significant(collection) if it.old_key == it.key)
        ahead = next(changed, None)
        for key in self._chosen.old_keys(collection):
            while ahead is not None and ahead < key:
                ahead = next(changed, None)
            if key != ahead and key not in renumbered:
                yield key

    def explain(self) -> Explanation:
        """Return what happened: renames, changes that many records share, and the rare ones."""
        from stillframe._operations.explain.story.explaining import explain

        return explain(self).explanation

    def __iter__(self) -> Iterator[Change]:
        return self.changes()

    def __bool__(self) -> bool:
        changes = (it for name in self._chosen.collections for it in self._significant(name))
        return any(changes) or bool(self.files)

    def __str__(self) -> str:
        """Return the counts of all collections in one line, such as `+3 -2 ~1 =40`."""
        rows = [(it.added, it.removed, it.modified, it.unchanged) for it in self.summary.values()]
        return str(ChangeCounts(*map(sum, zip(*rows, strict=True))))

    def __repr__(self) -> str:
        return f"<Diff {self}>"

    def _chosen_values(self, change: Change) -> tuple[str, Fields | None, Fields | None]:
        """Return a change's collection, and its two values as far as their fields are chosen."""
        collection, old, new = change.collection, change.old, change.new
        if self._chosen.selection.fields and collection == ENTITIES:
            old, new = (it and self._chosen.narrowed(collection, {}, it) for it in (old, new))
        return collection, old, new

    def _count(self, collection: str) -> ChangeCounts:
        is_whole = self._chosen.is_whole(collection)
        old, new = (side.state.get(collection, EMPTY_TREE) for side in (self._old, self._new))
        if is_whole and not (old.records and new.records):
            return ChangeCounts(new.records, old.records, 0, 0)

        counts = [0, 0, 0]
        if collection in self._counted:
            counts = self._counted[collection]
        else:
            for stored in self._significant(collection):
                counts[stored.kind] += 1

        if is_whole:
            unchanged = old.records - counts[REMOVED] - counts[MODIFIED]
        else:
            unchanged = sum(1 for _ in self.common(collection))
        return ChangeCounts(counts[ADDED], counts[REMOVED], counts[MODIFIED], unchanged)

    def _significant(self, collection: str) -> Iterable[AlignedChange]:
        changes = self._stored_changes(collection, "")
        if not self._ignored:
            return changes
        return (it for it in changes if it.kind != MODIFIED or self._load(it))

    def _stored_changes(self, collection: str, start: str) -> Iterator[AlignedChange]:
        if collection in self._remembered:
            known = self._remembered[collection]
            first = bisect_left(known, start, key=lambda it: it.key)
            yield from map(known.__getitem__, range(first, len(known)))
            return

        seen: list[AlignedChange] = []
        for stored in chosen_changes(self._old, self._new, self._chosen, collection, start):
            if len(seen) <= _MAX_REMEMBERED:
                seen.append(stored)
            yield stored
        if not start and len(seen) <= _MAX_REMEMBERED:
            self._remembered[collection] = seen

    def _load(self, stored: AlignedChange) -> Change | None:
        """Return the change with its values, or None if only ignored fields changed."""
        change = load_change(self._new, stored, self._chosen, self._ignored)
        is_hidden = self._ignored and change.change == "modified" and not change.fields
        return None if is_hidden else change


def note_counts(diff: Diff, old: Holding, new: Holding, tally: Tally) -> None:
    """Spare a diff the counting, if it is of everything between the states that were tallied."""
    is_same = (diff._old.holding.state, diff._new.holding.state) == (old.state, new.state)
    if is_same and not diff._is_partial and not diff._ignored and tally.changes:
        doubtful = doubtful_collections(diff._old, diff._new, tally.changes)
        diff._counted = {name: it for name, it in tally.changes.items() if name not in doubtful}


def states_of(diff: Diff) -> tuple[StateReader, StateReader]:
    """Return the old and the new state of a diff, masked if its reader is."""
    return diff._old, diff._new


def identity_of(diff: Diff) -> Hashable:
    """Return something that is equal for unselected diffs with the same changes and masking."""
    return diff._old.identity, diff._new.identity, diff._ignored


def is_edit(diff: Diff, collection: str, key: str) -> bool:
    """Return whether a record that both sides have differs in a field that is not ignored."""
    old, new = (side.get(collection, key) for side in states_of(diff))
    return bool(Change(collection, key, "modified", old, new, diff._ignored).fields)


def load_change(
    reader: StateReader,
    stored: AlignedChange,
    chosen: BoundSelection,
    ignored: tuple[str, ...] = (),
) -> Change:
    """Return a change with its values read."""
    old = load_value(reader.blocks, stored.old) if stored.old else None
    new = load_value(reader.blocks, stored.new) if stored.new else None
    narrowed = None
    if chosen.selection.fields and old is not None and new is not None:
        narrowed = chosen.narrowed(stored.collection, old, new)
    return Change(stored.collection, stored.key, _KINDS[stored.kind], old, new, ignored, narrowed)


def _place(collection: str) -> tuple[int, str]:
    if collection in STANDARD_COLLECTIONS:
        return STANDARD_COLLECTIONS.index(collection), ""
    return len(STANDARD_COLLECTIONS), collection
