"""Merging what can change about a snapshot: its tags, its pin, and whether it is deleted.

Where two sides differ, what they last agreed on tells which of them made the change.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from stillframe._core.context import Context
from stillframe._core.transaction import transaction
from stillframe._errors import SnapshotCorrupted, StillframeError, StorageError
from stillframe._storage.catalog import Catalog
from stillframe._storage.rows import SnapshotRow

_TOPIC = "remotes"


class AgreedMarks(NamedTuple):
    """The snapshots that were pinned, and deleted, on both sides when they last agreed."""

    pinned: frozenset[bytes] = frozenset()
    deleted: frozenset[bytes] = frozenset()

    @classmethod
    def load(cls, context: Context, remote: str) -> AgreedMarks:
        """Read the note for a remote. A damaged one is dropped, so that it cannot stop a backup."""
        try:
            return cls(*map(frozenset, context.store.notes.get(_TOPIC, remote) or ()))
        except SnapshotCorrupted:
            with suppress(StillframeError), transaction(context):
                context.store.notes.remove(_TOPIC, remote)
            return cls()

    def update(self, context: Context, remote: str, one: Catalog, other: Catalog) -> None:
        """Note what the two sides now agree on, unless this repository cannot be written."""
        pinned, deleted = set(self.pinned), set(self.deleted)
        for hash in one.takings_by_snapshot().keys() & other.takings_by_snapshot().keys():
            rows = (one.snapshots.get(hash), other.snapshots.get(hash))
            _note(pinned, hash, [bool(row and row.pinned) for row in rows])
            _note(deleted, hash, [not is_live(row) for row in rows])

        if AgreedMarks(frozenset(pinned), frozenset(deleted)) != self:
            with suppress(StorageError), transaction(context):
                context.store.notes.set(_TOPIC, remote, [sorted(pinned), sorted(deleted)])


@dataclass(frozen=True, kw_only=True)
class TransferRules:
    """`deletions` lets the origin's deletions apply. `revive` overrides the destination's."""

    timeline: str | None
    deletions: bool
    revive: bool
    keeps_everything: bool
    agreed: AgreedMarks
    now: int
    merges: bool = False


def is_live(row: SnapshotRow | None) -> bool:
    return row is not None and row.deleted is None


def merged(
    offered: SnapshotRow | None,
    held: SnapshotRow | None,
    rules: TransferRules,
    *,
    retaken_at_origin: bool,
    retaken_at_destination: bool,
) -> SnapshotRow | None:
    """Return the destination's new row for a snapshot that both sides know, or None if purged."""
    row = held or offered
    if row is None:
        return None

    was_pinned, was_deleted = (row.hash in hashes for hashes in rules.agreed)
    pin_offered = bool(offered and offered.pinned)
    pinned = pin_offered if pin_offered != was_pinned else bool(held and held.pinned)
    tags = tuple(dict.fromkeys((*row.tags, *(offered.tags if offered else ()))))
    unknown = ((offered and offered.unknown) or {}) | (row.unknown or {})
    row = row._replace(tags=tags, pinned=pinned, unknown=unknown or None)

    if is_live(held):
        is_wanted = is_live(offered) or pinned or was_deleted or retaken_at_destination
        may_delete = rules.deletions or rules.keeps_everything
        return row._replace(deleted=rules.now) if may_delete and not is_wanted else row

    if is_live(offered) and (rules.revive or pinned or was_deleted or retaken_at_origin):
        return row._replace(deleted=None)
    if held is None:
        # It returns as deleted, with a new grace period in which to undelete it.
        return row._replace(deleted=rules.now) if rules.revive else None
    return row


def _note(agreed: set[bytes], hash: bytes, marks: list[bool]) -> None:
    if all(marks):
        agreed.add(hash)
    elif not any(marks):
        agreed.discard(hash)
