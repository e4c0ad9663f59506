"""Failures of a debugging session, each with a code that an agent can act on."""

from typing import Literal

from stillframe._errors import StillframeError

Code = Literal[
    "NO_SESSION",
    "SESSION_ACTIVE",
    "NOT_PAUSED",
    "FRAME_NOT_FOUND",
    "THREAD_NOT_FOUND",
    "BREAKPOINT_NOT_FOUND",
    "LAUNCH_FAILED",
    "REQUEST_FAILED",
    "ADAPTER_DIED",
    "TIMEOUT",
]


class DebugError(StillframeError):
    def __init__(self, code: Code, message: str, *, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.code = code
