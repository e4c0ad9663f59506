"""Capture a stack frame twice and see what changed."""

from stillframe._frames.capture import capture
from stillframe._frames.changes import FrameDiff, Unknown, VariableChange
from stillframe._frames.compare import diff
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
    "watch",
]
