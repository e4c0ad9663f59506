"""The state of the debugged program, as the adapter's events report it."""

import threading
from collections.abc import Callable
from typing import Literal

from stillframe._debug.connection import Body
from stillframe._debug.errors import DebugError

Phase = Literal["running", "paused", "exited"]

_MAX_OUTPUT_CHARACTERS = 1_000_000


class ProgramState:
    """The connection's reading thread updates this, and other threads read it or wait on it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self.phase: Phase = "running"
        self.stop: Body = {}
        self.is_stop_seen = False
        self.exit_code: int | None = None
        self.is_configurable = False
        self.is_debugpy = False
        self.failure: DebugError | None = None

        # Counts how often the program has resumed, so that a reader can tell its values are stale.
        self.resumptions = 0

        self._output = ""
        self._output_dropped = 0

    def on_event(self, event: str, body: Body) -> None:
        with self._changed:
            if event == "output":
                self._on_output(body)
            elif event == "initialized":
                self.is_configurable = True
            elif event.startswith("debugpy"):
                self.is_debugpy = True
            elif event == "stopped" and self.phase == "running":
                self.phase, self.stop, self.is_stop_seen = "paused", body, False
            elif event == "continued" and not self._is_other_thread(body):
                self.resume()
            elif event in ("exited", "terminated"):
                self.exit_code = body.get("exitCode", self.exit_code)
                self.resume("exited")
            self._changed.notify_all()

    def resume(self, phase: Phase = "running") -> None:
        with self._changed:
            self.resumptions += 1
            if self.phase != "exited":
                self.phase = phase

    def stay_paused(self) -> None:
        """Undo `resume`, because the adapter refused the request to continue."""
        with self._changed:
            if self.phase == "running":
                self.phase = "paused"

    def fail(self, failure: DebugError) -> None:
        with self._changed:
            self.failure = failure
            self.resume("exited")
            self._changed.notify_all()

    def wake(self, _: object = None) -> None:
        with self._changed:
            self._changed.notify_all()

    def wait_for(self, condition: Callable[[], bool], seconds: float) -> bool:
        with self._changed:
            is_met = self._changed.wait_for(lambda: bool(self.failure) or condition(), seconds)
        if self.failure:
            raise self.failure
        return is_met

    def output(self, cursor: int, limit: int) -> tuple[str, int, int]:
        """Return the output from `cursor` on, its actual start, and the end of all the output."""
        with self._changed:
            offset = min(max(0, cursor - self._output_dropped), len(self._output))
            end = self._output_dropped + len(self._output)
            return self._output[offset : offset + limit], self._output_dropped + offset, end

    def _is_other_thread(self, body: Body) -> bool:
        """Return whether only another thread resumed, so that the stopped one is still paused."""
        is_alone = body.get("allThreadsContinued") is False
        return is_alone and self.stop.get("threadId") not in (None, body.get("threadId"))

    def _on_output(self, body: Body) -> None:
        if body.get("category") == "telemetry":
            self.is_debugpy |= body.get("output") == "debugpy"
            return

        self._output += body.get("output", "")
        if len(self._output) > 2 * _MAX_OUTPUT_CHARACTERS:
            self._output_dropped += len(self._output) - _MAX_OUTPUT_CHARACTERS
            self._output = self._output[-_MAX_OUTPUT_CHARACTERS:]
