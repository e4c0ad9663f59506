"""Capture a stack frame twice and see what changed."""

from __future__ import annotations

from collections.abc import Iterable

import stillframe
from stillframe._frames.capture import capture
from stillframe._frames.changes import FrameDiff, Unknown, VariableChange
from stillframe._frames.compare import diff
from stillframe._frames.saving import to_records
from stillframe._frames.snapshot import FrameSnapshot, Variable
from stillframe._frames.store import FrameStore
from stillframe._frames.watch import watch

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
    snapshot: FrameSnapshot,
    repo: stillframe.Repository,
    name: str | None = None,
    *,
    tags: Iterable[str] = (),
) -> stillframe.Snapshot:
    """Store a frame as the collections `variables` and `module_globals`, and snapshot that."""
    collections = to_records(snapshot)
    with repo.edit(f"{snapshot.label}: {snapshot.function_name}") as tx:
        for collection, records in collections.items():
            for key in set(tx.records.keys(collection)) - records.keys():
                tx.records.delete(collection, key)
            for key, value in records.items():
                tx.records.put(collection, key, value)

    # Another writer may have moved head since.
    return repo.snapshots.create(name, tags=tags, at=tx.version.id if tx.version else "head")
