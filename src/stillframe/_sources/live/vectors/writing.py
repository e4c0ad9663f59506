"""Planning changes to a vector store, making them, and reading them back.

These stores have no transactions. So all that can be checked is checked before the first write, and
any failure after it is `PartlyWritten`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from stillframe._errors import StillframeError
from stillframe._merge.values import same
from stillframe._records.keys import id_of
from stillframe._records.record import Fields, RecordChange
from stillframe._sources.live.interface import (
    MAX_REFUSALS,
    PartlyWritten,
    WriteProgress,
    written_since_read,
)
from stillframe._sources.live.vectors.points import COLLECTIONS, UNNAMED, StorePoint, point_of
from stillframe._sources.live.vectors.store import VectorStore, explained
from stillframe._values.batches import batched
from stillframe._values.types import Vector

BATCH_POINTS = 128


class _PointChange(NamedTuple):
    collection: str
    id: str
    old: StorePoint | None
    new: StorePoint | None


class VectorWrite:
    """Changes to a store whose collections were read with these `settings` and `counts`.

    The changes are iterated several times, and only one batch of them is ever in memory.
    """

    def __init__(
        self,
        store: VectorStore,
        settings: Mapping[str, Fields],
        counts: Mapping[str, int],
        changes: Iterable[RecordChange],
    ) -> None:
        self.refusals: list[str] = []
        self._store, self._changes = store, changes
        self._old, self._new, self._counts = settings, dict(settings), counts
        # How many points of each collection no change touches, and how many changes there are.
        self._untouched, self._changed = Counter(counts), Counter[str]()
        self._rounded: list[str] = []

        self._plan_collections()
        sizes = self._plan_points()
        # A collection that cannot be altered is dropped, and then created again.
        self._dropped = {
            name
            for name, old in settings.items()
            if name not in self._new
            or not store.can_alter(name, old, self._new[name], min(sizes[name], default=None))
        }
        for name in sorted(self._dropped):
            if self._untouched[name]:
                self._refuse(
                    f"the collection {name} would have to be dropped, since its vectors' settings"
                    f" differ, but {self._untouched[name]:,} of its points are to stay; a whole"
                    " restore works once it has been dropped"
                )

    def require_unchanged(self) -> None:
        """Raise `Conflict` if something that is to change is no longer as it was read."""
        store, present = self._store, self._store.collections()
        concerned = {*self._changed, *self._dropped, *self._set_up()}
        is_unchanged = (
            all(same(present.get(name), self._old.get(name)) for name in concerned)
            and all(store.count(name) == self._counts[name] for name in self._dropped)
            and all(
                same(_content(found), _content(change.old))
                for name, batch in self._batches()
                if name in present
                for change, found in self._looked_up(name, batch)
            )
        )
        if not is_unchanged:
            raise written_since_read(store.location)

    def run(self, progress: WriteProgress | None) -> list[str]:
        """Make the changes, and return any warnings."""
        try:
            with explained(self._store, "written"):
                self._write_collections()
                done = 0
                for name, batch in self._batches():
                    if name in self._new:
                        self._write_points(name, batch)
                    done += len(batch)
                    if progress:
                        progress(done, self._changed.total())
                return list(self._warnings())
        except StillframeError as error:
            raise PartlyWritten(f"{error} Some of the changes may have been made.") from error

    def _plan_collections(self) -> None:
        for old, new in self._changes:
            if new and new.collection == COLLECTIONS:
                name, settings = str(id_of(new.key)), new.value.get("properties", {})
                if reason := self._store.settings_refusal(settings):
                    self._refuse(f"the collection {name} {reason}")
                    self._new.pop(name, None)
                else:
                    self._new[name] = settings
            elif new and point_of(new) is None:
                self._refuse(f"{new.collection}:{new.key} is not a point of a collection")
            elif old and old.collection == COLLECTIONS:
                del self._new[id_of(old.key)]

    def _plan_points(self) -> dict[str, set[int]]:
        """Count and check the points. Return the sizes of each collection's new unnamed vectors."""
        sizes: dict[str, set[int]] = defaultdict(set)
        for name, _, old, new in self._point_changes():
            self._changed[name] += 1
            self._untouched[name] -= old is not None
            if new is None:
                continue

            if name not in self._new:
                self._refuse(f"{new.name} has no collection to go into")
            elif reason := self._store.point_refusal(new, self._new[name]):
                self._refuse(f"{new.name} {reason}")
            elif type(vector := new.vectors.get(UNNAMED)) is Vector:
                sizes[name].add(len(vector))

        for name in sizes:
            if len(sizes[name]) > 1:
                self._refuse(f"the collection {name} would have vectors of several sizes")
        return sizes

    def _refuse(self, reason: str) -> None:
        if len(self.refusals) < MAX_REFUSALS:
            self.refusals.append(reason)

    def _set_up(self) -> list[str]:
        """Return the collections that are created or altered."""
        return [
            name
            for name, settings in self._new.items()
            if name in self._dropped or not same(settings, self._old.get(name))
        ]

    def _point_changes(self) -> Iterator[_PointChange]:
        for change in self._changes:
            old, new = (point_of(record) if record else None for record in change)
            if point := old or new:
                yield _PointChange(point.collection, point.id, old, new)

    def _batches(self) -> Iterator[tuple[str, list[_PointChange]]]:
        for name, changes in groupby(self._point_changes(), key=lambda it: it.collection):
            for batch in batched(changes, BATCH_POINTS):
                yield name, batch

    def _looked_up(
        self, collection: str, batch: list[_PointChange]
    ) -> list[tuple[_PointChange, StorePoint | None]]:
        """Pair each change with the point that the store has now."""
        found = {it.id: it for it in self._store.get(collection, [it.id for it in batch])}
        return [(change, found.get(change.id)) for change in batch]

    def _write_collections(self) -> None:
        for name in sorted(self._dropped):
            self._store.drop(name)
        for name in self._set_up():
            if name in self._old and name not in self._dropped:
                self._store.alter(name, self._old[name], self._new[name])
            else:
                self._store.create(name, self._new[name])

    def _write_points(self, collection: str, batch: list[_PointChange]) -> None:
        is_kept = collection not in self._dropped
        if going := [it.id for it in batch if is_kept and it.new is None]:
            self._store.delete(collection, going)
        if edits := [(it.old if is_kept else None, it.new) for it in batch if it.new]:
            self._store.put(collection, edits)

        for (_, id, _, new), found in self._looked_up(collection, batch):
            if not same(_outline(found), _outline(new)):
                raise PartlyWritten(f"{collection}/{id} did not read back as it was written.")
            if new and not same(_content(found), _content(new)):
                self._rounded.append(new.name)

    def _warnings(self) -> Iterator[str]:
        if self._rounded:
            yield (
                "Points whose vectors the store has rounded, so that they now show as modified:"
                f" {len(self._rounded):,}, such as {self._rounded[0]}."
            )
        present = self._store.collections()
        for name in self._set_up():
            if not same(present.get(name), self._new[name]):
                yield f"The collection {name} has other settings than those that it was given."


def _content(point: StorePoint | None) -> list[Fields] | None:
    return None if point is None else [point.payload, point.vectors]


def _outline(point: StorePoint | None) -> list[object] | None:
    """Return all of a point but the numbers in its vectors."""
    return None if point is None else [point.payload, sorted(point.vectors)]
