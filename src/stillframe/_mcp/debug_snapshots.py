"""The tools that read a paused program's variables, and snapshot and compare them."""

from stillframe._debug.debugger import Debugger
from stillframe._frames.store import add_snapshot
from stillframe._mcp.arguments import Count, Result
from stillframe.frames import FrameSnapshot, Variable, VariableChange

# An answer has to fit in an agent's context.
_MAX_ENTRIES = 200


class SnapshotTools:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger

    def debug_variables(
        self,
        path: str | None = None,
        thread_id: int | None = None,
        frame_index: Count = 0,
        start: Count = 0,
    ) -> Result:
        """List a paused frame's variables and the globals it uses, or the children at `path`.

        A path looks like `order.items[2]`. Up to 200 come at a time, from `start` on.
        """
        depth = 0 if path is None else 1 + path.count(".") + path.count("[")
        snapshot = self._debugger.capture(
            "variables", thread_id=thread_id, frame_index=frame_index, depth=depth
        )

        result: Result = {"functionName": snapshot.function_name}
        variables = snapshot.variables + snapshot.globals
        if path is not None:
            parent = snapshot.variable(path)
            result["variable"], variables = _variable(parent), parent.children

        page = variables[start : start + _MAX_ENTRIES]
        return result | {"variables": [_variable(it) for it in page], "total": len(variables)}

    def snapshot_create(
        self,
        label: str | None = None,
        thread_id: int | None = None,
        frame_index: Count = 0,
        depth: Count = 0,
    ) -> Result:
        """Snapshot the variables of a paused frame, to compare with a later snapshot.

        The thread is by default the one that stopped, and frame 0 is its top. At depth 0 a diff
        names top-level variables; at depth 2 it names paths such as `order.customer.name`.
        """
        debugger = self._debugger
        snapshot = debugger.capture(
            label, thread_id=thread_id, frame_index=frame_index, depth=depth
        )
        snapshot, warning = add_snapshot(debugger.store, snapshot, numbered=label is None)
        return {"snapshot": _snapshot(snapshot)} | ({"warning": warning} if warning else {})

    def snapshot_diff(self, snapshot_id_1: str, snapshot_id_2: str) -> Result:
        """Show what changed from the first snapshot to the second. Labels work as ids.

        `unknown` lists what could not be seen, and so may have changed. Each list holds at most
        200 entries; `summary` has the full counts.
        """
        diff = self._debugger.store.diff(snapshot_id_1, snapshot_id_2)
        changes = {"added": diff.added, "removed": diff.removed, "modified": diff.modified}
        counts = {name: len(entries) for name, entries in changes.items()}

        result: Result = {
            "snapshotIdA": diff.snapshot_id_a,
            "snapshotIdB": diff.snapshot_id_b,
            "threadMismatch": diff.thread_mismatch,
            "depthMismatch": diff.depth_mismatch,
            "timeDelta": diff.time_delta.total_seconds(),
            "summary": counts | {"unchanged": diff.unchanged},
        }
        for name, entries in changes.items():
            result[name] = [_change(it) for it in entries[:_MAX_ENTRIES]]

        result["unknown"] = [
            {"name": it.name, "path": it.path, "type": it.type, "reason": it.reason}
            for it in diff.unknown[:_MAX_ENTRIES]
        ]
        result["truncated"] = max(len(diff.unknown), *counts.values()) > _MAX_ENTRIES
        return {"diff": result}

    def snapshot_list(self) -> Result:
        """List the frame snapshots of this debugging session, oldest first."""
        snapshots = self._debugger.store.list()
        return {"snapshots": [_snapshot(it) for it in snapshots], "count": len(snapshots)}

    def snapshot_delete(self, snapshot_id: str | None = None) -> Result:
        """Delete one frame snapshot, or all of them if no id is given."""
        store = self._debugger.store
        if snapshot_id is None:
            store.clear()
            return {"deleted": "all", "remaining": len(store)}
        return {"deleted": store.delete(snapshot_id).id, "remaining": len(store)}


def _snapshot(snapshot: FrameSnapshot) -> Result:
    return {
        "id": snapshot.id,
        "label": snapshot.label,
        "timestamp": snapshot.timestamp.isoformat().replace("+00:00", "Z"),
        "threadId": snapshot.thread_id,
        "frameIndex": snapshot.frame_index,
        "functionName": snapshot.function_name,
        "variableCount": len(snapshot.variables),
        "depth": snapshot.depth,
    }


def _variable(variable: Variable) -> Result:
    result = {name: getattr(variable, name) for name in ("name", "path", "type", "value", "scope")}
    return result | ({"unknown": variable.unknown} if variable.unknown else {})


def _change(change: VariableChange) -> Result:
    entry: Result = {"name": change.name, "path": change.path, "type": change.type}
    if change.old is None or change.new is None:
        return entry | {"value": change.new if change.old is None else change.old}

    entry |= {"oldValue": change.old, "newValue": change.new}
    if change.old_type != change.type:
        entry["oldType"] = change.old_type
    if change.summary:
        entry["summary"] = change.summary
    if change.inside:
        entry["inside"] = [_change(it) for it in change.inside]
    return entry
