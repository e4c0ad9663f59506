"""Frame snapshots kept in memory."""

import threading
from dataclasses import replace
from typing import Any
from warnings import warn

from stillframe._errors import AmbiguousRef, SnapshotNotFound
from stillframe._frames.capture import capture
from stillframe._frames.changes import FrameDiff
from stillframe._frames.compare import diff
from stillframe._frames.snapshot import FrameSnapshot

_WARN_FROM = 100


class FrameStore:
    """A thread-safe collection of frame snapshots. It warns once it holds 100 or more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._snapshots: dict[str, FrameSnapshot] = {}
        self._added = 0

    def create(self, label: str | None = None, **options: Any) -> FrameSnapshot:
        """Capture and keep a snapshot. The options are those of `capture`."""
        snapshot = capture(label, **options)
        snapshot, warning = add_snapshot(self, snapshot, numbered=label is None)
        if warning:
            warn(warning, stacklevel=2)
        return snapshot

    def get(self, id_or_label: str) -> FrameSnapshot:
        with self._lock:
            return self._find(id_or_label)

    def diff(self, before: str, after: str) -> FrameDiff:
        return diff(self.get(before), self.get(after))

    def delete(self, id_or_label: str) -> FrameSnapshot:
        with self._lock:
            return self._snapshots.pop(self._find(id_or_label).id)

    def clear(self) -> int:
        """Delete every snapshot and return how many there were. Labels count from 1 again."""
        with self._lock:
            count = len(self._snapshots)
            self._snapshots.clear()
            self._added = 0
        return count

    def list(self) -> tuple[FrameSnapshot, ...]:
        """Return the snapshots, oldest first."""
        with self._lock:
            return tuple(self._snapshots.values())

    def __len__(self) -> int:
        return len(self._snapshots)

    def _find(self, id_or_label: str) -> FrameSnapshot:
        if id_or_label in self._snapshots:
            return self._snapshots[id_or_label]

        matches = [it for it in self._snapshots.values() if it.label == id_or_label]
        if not matches:
            raise SnapshotNotFound(f"No snapshot has the id or label {id_or_label!r}.")
        if len(matches) > 1:
            message = f"{len(matches)} snapshots have the label {id_or_label!r}."
            raise AmbiguousRef(message, candidates=[it.id for it in matches])
        return matches[0]


def add_snapshot(
    store: FrameStore, snapshot: FrameSnapshot, *, numbered: bool
) -> tuple[FrameSnapshot, str | None]:
    """Add a snapshot that a debugger took. Return it, and a warning to show if there are many.

    If `numbered` is true, the snapshot is labelled `snapshot-N`.
    """
    with store._lock:
        store._added += 1
        if numbered:
            snapshot = replace(snapshot, label=f"snapshot-{store._added}")
        store._snapshots[snapshot.id] = snapshot
        count = len(store._snapshots)

    if count < _WARN_FROM:
        return snapshot, None
    return snapshot, f"{count} snapshots are in memory. Delete those that you no longer need."
