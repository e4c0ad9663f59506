"""The difference between two states."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

from stillframe._core.results import ChangeCounts
from stillframe._diff.fields import FieldChange, diff_fields
from stillframe._operations.explain.lazy_property import LazyProperty
from stillframe._records.changes import ADDED, MODIFIED, REMOVED, StoredChange, Tally
from stillframe._records.reader import StateReader
from stillframe._records.record import ENTITIES, STANDARD_COLLECTIONS
from stillframe._records.roots import EMPTY_TREE
from stillframe._records.selection import EVERYTHING, BoundSelection, Selection
from stillframe._records.stored import load_value
from stillframe._storage.rows import Holding
from stillframe._values.paths import child_path

ChangeKind = Literal["added", "removed", "modified"]
_KINDS: tuple[ChangeKind, ...] = ("added", "removed", "modified")

# A collection with no more changes than this is compared only once, however often it is read.
_MAX_REMEMBERED = 1000


@dataclass(frozen=True)
class Change:
    """One record. `old` and `new` are its whole values."""

    collection: str
    key: str
    change: ChangeKind
    old: dict[str, Any] | None
    new: dict[str, Any] | None
    _ignored: tuple[str, ...] = field(default=(), repr=False, compare=False)
    # Where only some fields were chosen, this is `old` with the changes to those alone.
    _narrowed: dict[str, Any] | None = field(default=None, repr=False, compare=False)

    @LazyProperty
    def fields(self) -> tuple[FieldChange, ...]:
        """What changed inside a modified record."""
        if self.old is None or self.new is None:
            return ()
        below = tuple(name + step for name in self._ignored for step in ".[")
        return tuple(
            change
            for change in diff_fields(
                self.old, self.new if self._narrowed is None else self._narrowed
            )
            if change.path not in self._ignored and not change.path.startswith(below)
        )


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
    ) -> None:
        self.seconds_between = seconds_between
        self._old, self._new = old, new
        self._scope = selection.bind(old, new)
        self._is_scoped = bool(selection)
        self._ignored = tuple(
            path
            for name in ignore
            for path in (name, f"properties.{name}", child_path("properties", name))
        )
        self._file_name = file_name
        self._remembered: dict[str, list[StoredChange]] = {}
        self._counted: Mapping[str, list[int]] | None = None

    @LazyProperty
    def summary(self) -> Mapping[str, ChangeCounts]:
        """The four standard collections, then any others."""
        return MappingProxyType({name: self._count(name) for name in self._scope.collections})

    @LazyProperty
    def files(self) -> tuple[FileChange, ...]:
        """Empty unless both sides have originals and the diff is of everything."""
        old, new = self._old.originals, self._new.originals
        if old is None or new is None or self._is_scoped:
            return ()

        before, after = ({it.name: it.sha256 for it in side.files} for side in (old, new))
        pairs = [(name, before.get(name), after.get(name)) for name in sorted(before | after)]
        return tuple(
            FileChange(name or self._file_name, _KINDS[StoredChange("", name, a, b).kind])
            for name, a, b in pairs
            if a != b
        )

    @LazyProperty
    def warnings(self) -> tuple[str, ...]:
        """Reasons to read the diff with care."""
        found = []
        old, new = (side.extras.keyed_by or "id" for side in (self._old, self._new))
        if old != new and self._old.state and self._new.state:
            found.append(
                f"The two sides are keyed differently (by {old}, then by {new}),"
                " so one entity may show as removed and added."
            )
        for which, side in (("first", self._old), ("second", self._new)):
            if (originals := side.originals) and originals.format is None:
                found.append(f"The {which} side is kept as bytes alone. Its records are unknown.")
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
        return ChangeCounts(*count_triples((it.collection, it.old, it.new) for it in self))

    def changes(
        self, *, after: tuple[str, str] | None = None, change: ChangeKind | None = None
    ) -> Iterator[Change]:
        """The changes that follow the collection and key `after`, of one kind or of all."""
        collections = self._scope.collections
        if after:
            collections = [name for name in collections if _place(name) >= _place(after[0])]

        for collection in collections:
            start = after[1] + "\0" if after and collection == after[0] else ""
            for stored in self._stored_changes(collection, start):
                if change in (None, _KINDS[stored.kind]) and (loaded := self._load(stored)):
                    yield loaded

    def common(self, collection: str) -> Iterator[str]:
        """The keys of the records that are the same on both sides."""
        changed = (stored.key for stored in self._significant(collection))
        ahead = next(changed, None)
        for key in self._scope.old_keys(collection):
            while ahead is not None and ahead < key:
                ahead = next(changed, None)
            if key != ahead:
                yield key

    def __iter__(self) -> Iterator[Change]:
        return self.changes()

    def __bool__(self) -> bool:
        changes = (it for name in self._scope.collections for it in self._significant(name))
        return any(changes) or bool(self.files)

    def __str__(self) -> str:
        """All collections in one line, such as `+3 -2 ~1 =40`."""
        rows = [(it.added, it.removed, it.modified, it.unchanged) for it in self.summary.values()]
        return str(ChangeCounts(*map(sum, zip(*rows, strict=True))))

    def __repr__(self) -> str:
        return f"<Diff {self}>"

    def _count(self, collection: str) -> ChangeCounts:
        scope = self._scope
        old, new = (side.state.get(collection, EMPTY_TREE) for side in (self._old, self._new))
        if scope.is_whole(collection) and not (old.records and new.records):
            return ChangeCounts(new.records, old.records, 0, 0)

        counts = [0, 0, 0]
        if self._counted is not None:
            counts = self._counted.get(collection, counts)
        else:
            for stored in self._significant(collection):
                counts[stored.kind] += 1

        if scope.is_whole(collection):
            unchanged = old.records - counts[REMOVED] - counts[MODIFIED]
        else:
            unchanged = sum(1 for _ in self.common(collection))
        return ChangeCounts(counts[ADDED], counts[REMOVED], counts[MODIFIED], unchanged)

    def _significant(self, collection: str) -> Iterable[StoredChange]:
        changes = self._stored_changes(collection, "")
        if not self._ignored:
            return changes
        return (it for it in changes if it.kind != MODIFIED or self._load(it))

    def _stored_changes(self, collection: str, start: str) -> Iterator[StoredChange]:
        if collection in self._remembered:
            yield from (it for it in self._remembered[collection] if it.key >= start)
            return

        seen: list[StoredChange] = []
        for stored in self._scope.changes(collection, start=start):
            if len(seen) <= _MAX_REMEMBERED:
                seen.append(stored)
            yield stored
        if not start and len(seen) <= _MAX_REMEMBERED:
            self._remembered[collection] = seen

    def _load(self, stored: StoredChange) -> Change | None:
        """None if only ignored fields changed."""
        change = load_change(self._new, stored, self._scope, self._ignored)
        is_hidden = self._ignored and change.change == "modified" and not change.fields
        return None if is_hidden else change


def note_counts(diff: Diff, old: Holding, new: Holding, tally: Tally) -> None:
    """Spare a diff the counting, if it is of everything between the states that were tallied."""
    is_same = (diff._old.holding.state, diff._new.holding.state) == (old.state, new.state)
    if is_same and not diff._is_scoped and not diff._ignored:
        diff._counted = tally.changes


def entity_in(diff: Diff, key: str) -> dict[str, Any] | None:
    """An entity from either side of a diff, for naming the ends of a changed relationship."""
    return diff._new.get(ENTITIES, key) or diff._old.get(ENTITIES, key)


def load_change(
    reader: StateReader,
    stored: StoredChange,
    chosen: BoundSelection | None = None,
    ignored: tuple[str, ...] = (),
) -> Change:
    old = load_value(reader.blocks, stored.old) if stored.old else None
    new = load_value(reader.blocks, stored.new) if stored.new else None
    narrowed = None
    if chosen and old is not None and new is not None:
        narrowed = chosen.narrowed(stored.collection, old, new)
    return Change(stored.collection, stored.key, _KINDS[stored.kind], old, new, ignored, narrowed)


def _place(collection: str) -> tuple[int, str]:
    if collection in STANDARD_COLLECTIONS:
        return STANDARD_COLLECTIONS.index(collection), ""
    return len(STANDARD_COLLECTIONS), collection
