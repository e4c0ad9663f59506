"""When a record was there, and which snapshots hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from stillframe._core.context import Context
from stillframe._core.results import Snapshot, Version, snapshot_of
from stillframe._operations.explain.history import HistoryEntry
from stillframe._records.key_lookup import given_key


@dataclass(frozen=True, slots=True)
class Validity:
    """An unbroken stretch of versions that have a record, from the one that `added` it.

    It is open until one has `removed` it. With a `gap`, versions in it or just before it have
    expired, so its ends may be late, or the record may have come and gone unseen.
    """

    added: Version
    removed: Version | None = None
    gap: bool = False

    @property
    def valid_from(self) -> datetime:
        return self.added.time

    @property
    def valid_to(self) -> datetime | None:
        return self.removed.time if self.removed else None


def intervals(history: Sequence[HistoryEntry]) -> list[Validity]:
    """Return the stretches in which a record was there, oldest first, given its whole history."""
    found: list[Validity] = []
    has_gap = False
    for entry in reversed(history):
        kind = entry.change.change if entry.change else None
        has_gap = has_gap or entry.gap
        if kind == "added":
            found.append(Validity(entry.version))

        if found and found[-1].removed is None:
            removed = entry.version if kind == "removed" else None
            found[-1] = replace(found[-1], removed=removed, gap=found[-1].gap or has_gap)
            has_gap = False
    return found


def snapshots_containing(context: Context, collection: str, key: str) -> list[Snapshot]:
    """Return the snapshots that hold a record and are not deleted, newest first."""
    key = given_key(key, collection)
    live = (row for row in context.store.snapshots.all() if row.deleted is None)
    holders = [row for row in live if context.reader(row.holding).stored(collection, key)]
    return [snapshot_of(row) for row in reversed(holders)]
