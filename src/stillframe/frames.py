"""Capture a stack frame twice and see what changed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from stillframe._frames.capture import capture
from stillframe._frames.changes import FrameDiff, Unknown, VariableChange
from stillframe._frames.compare import diff
from stillframe._frames.saving import COLLECTION, to_records
from stillframe._frames.snapshot import FrameSnapshot, Variable
from stillframe._frames.store import FrameStore
from stillframe._frames.watch import watch

if TYPE_CHECKING:
    from stillframe import Repository, Snapshot

__all__ = [
    "FrameDiff",
    "FrameSnapshot",
    "FrameStore",
    "Unknown",
    "Variable",
    "VariableChange",
    "capture",
    "diff",
    "save",
    "watch",
]


def save(
    snapshot: FrameSnapshot, repo: Repository, name: str | None = None, *, tags: Iterable[str] = ()
) -> Snapshot:
    """Store a frame's variables as the collection `variables`, and take a snapshot of that."""
    records = to_records(snapshot)
    with repo.edit(f"{snapshot.label}: {snapshot.function_name}") as tx:
        for key in set(tx.records.keys(COLLECTION)) - records.keys():
            tx.records.delete(COLLECTION, key)
        for key, value in records.items():
            tx.records.put(COLLECTION, key, value)

    # Another writer may have moved head since.
    return repo.snapshots.create(name, tags=tags, at=tx.version.id if tx.version else "head")
