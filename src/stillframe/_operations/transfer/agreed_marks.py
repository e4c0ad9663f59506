"""Remembering which snapshots were pinned or deleted when two sides last agreed about them.

Where the sides differ later, that tells which of them made the change.
"""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from stillframe._core.context import Context
from stillframe._core.recorded_locations import owned_name
from stillframe._core.transaction import transaction
from stillframe._errors import SnapshotCorrupted, StillframeError
from stillframe._storage.catalog import Catalog
from stillframe._storage.file_names import stored_name
from stillframe._storage.rows import SnapshotRow

_TOPIC = "remotes"


class AgreedMarks(NamedTuple):
    """The snapshots that were pinned, and deleted, on both sides when they last agreed."""

    pinned: frozenset[bytes] = frozenset()
    deleted: frozenset[bytes] = frozenset()


class MarksNote:
    """The `AgreedMarks` for one remote. They can be many, so they are read only when needed."""

    def __init__(self, context: Context, remote: str) -> None:
        self._context = context
        self._place = (_TOPIC, owned_name(stored_name(remote)))
        self.seal = context.store.notes.seal_of(*self._place)

    @cached_property
    def agreed(self) -> AgreedMarks:
        return self._read()

    def _read(self) -> AgreedMarks:
        """A damaged note is dropped, so that it cannot stop a backup."""
        notes = self._context.store.notes
        try:
            return AgreedMarks(*map(frozenset, notes.get(*self._place) or ()))
        except SnapshotCorrupted:
            with suppress(StillframeError), transaction(self._context):
                notes.remove(*self._place)
            self.seal = None
            return AgreedMarks()

    def after(self, one: Catalog, other: Catalog, *, is_new: bool) -> AgreedMarks | None:
        """Return what two catalogs agree on, or None if the note says that already.

        `is_new` promises that the note has none of their snapshots.
        """
        marks = {}
        for hash in one.takings_by_snapshot().keys() & other.takings_by_snapshot().keys():
            rows = (one.snapshots.get(hash), other.snapshots.get(hash))
            marks[hash] = [bool(it and it.pinned) for it in rows], [not is_live(it) for it in rows]
        if is_new and not any(all(pins) or all(deletions) for pins, deletions in marks.values()):
            return None

        pinned, deleted = map(set, self.agreed)
        for hash, (pins, deletions) in marks.items():
            _note(pinned, hash, pins)
            _note(deleted, hash, deletions)
        agreed = AgreedMarks(frozenset(pinned), frozenset(deleted))
        return None if agreed == self.agreed else agreed

    def was_changed_meanwhile(self) -> bool:
        return self._context.store.notes.seal_of(*self._place) != self.seal

    def save(self, marks: AgreedMarks) -> None:
        """Keep what another transfer has noted meanwhile, too. Call this inside a transaction."""
        if self.was_changed_meanwhile():
            triples = zip(self._read(), self.agreed, marks, strict=True)
            marks = AgreedMarks(*((now - (old - new)) | (new - old) for now, old, new in triples))

        notes = self._context.store.notes
        notes.set(*self._place, [sorted(marks.pinned), sorted(marks.deleted)])
        self.seal = notes.seal_of(*self._place)


def is_live(row: SnapshotRow | None) -> bool:
    return row is not None and row.deleted is None


def _note(agreed: set[bytes], hash: bytes, marks: list[bool]) -> None:
    if all(marks):
        agreed.add(hash)
    elif not any(marks):
        agreed.discard(hash)
