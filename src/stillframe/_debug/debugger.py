"""`Debugger`, which holds at most one debugging session and the snapshots taken in it."""

import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stillframe._debug.adapter import LOOPBACK, Adapter
from stillframe._debug.breakpoints import Breakpoint
from stillframe._debug.connection import Body
from stillframe._debug.errors import DebugError
from stillframe._debug.native_frames import read_native_frame
from stillframe._debug.python_frames import read_python_frame
from stillframe._debug.session import Request, Session
from stillframe._errors import import_extra
from stillframe._frames.snapshot import FrameSnapshot, check_counts, check_frame_label, new_snapshot
from stillframe._frames.store import FrameStore

# The protocol's integers are 32 bits wide.
_MAX_FRAME_INDEX = 2**31 - 2


@dataclass(frozen=True, slots=True, kw_only=True)
class DebugTarget:
    """A program to debug, through the adapter `command` or the one at `host` and `port`."""

    request: Request
    arguments: Body
    folder: Path
    timeout_seconds: float
    command: Sequence[str] = ()
    host: str = LOOPBACK
    port: int = 0
    breakpoints: Sequence[Breakpoint] = ()


def debugpy_command() -> list[str]:
    # Import debugpy only to report a missing extra before the adapter fails to start.
    import_extra("debugpy", extra="debug")
    return [sys.executable, "-m", "debugpy.adapter"]


class Debugger:
    """Runs one session at a time. One thread may wait for a stop while another pauses."""

    def __init__(self) -> None:
        self._store = FrameStore()
        self._session: Session | None = None
        self._starting = threading.Lock()

    @property
    def session(self) -> Session:
        session = self._session
        if session is None or session.state.failure:
            cause = f" {session.state.failure}" if session else ""
            hint = "Launch a program or attach to one."
            raise DebugError("NO_SESSION", f"No program is being debugged.{cause}", hint=hint)
        return session

    @property
    def store(self) -> FrameStore:
        """The session's snapshots. They outlast the program, but not the adapter's connection."""
        if self._session is None or self._session.state.failure:
            self._store.clear()
        return self._store

    def start(self, target: DebugTarget) -> list[Body]:
        """Start a session and return its breakpoints. A failure leaves no process behind."""
        with self._starting:
            if self._session and self._session.state.phase != "exited":
                message = "A program is already being debugged."
                raise DebugError("SESSION_ACTIVE", message, hint="Disconnect first.")
            self.close()

            adapter = Adapter()
            try:
                return self._start(adapter, target)
            except BaseException as error:
                self.close()
                adapter.end()
                if isinstance(error, DebugError):
                    raise _launch_failure(error, adapter.stderr_tail) from error
                raise

    def capture(
        self, label: str | None, *, thread_id: int | None, frame_index: int, depth: int
    ) -> FrameSnapshot:
        check_frame_label(label)
        check_counts(frame_index=frame_index, depth=depth)

        session = self.session
        resumptions = session.state.resumptions
        thread_id = session.paused_thread(thread_id)
        try:
            frames = session.stack(thread_id, min(frame_index, _MAX_FRAME_INDEX), 1)
            if not frames:
                message = f"Thread {thread_id} has no frame {frame_index}."
                raise DebugError("FRAME_NOT_FOUND", message)

            name, frame_id = frames[0]["name"], frames[0]["id"]
            if session.state.is_debugpy:
                name, root = read_python_frame(session.connection, frame_id)
            else:
                root = read_native_frame(session.connection, frame_id, depth)
        finally:
            # Values read before and after the program resumed would not form a real state.
            if session.state.resumptions != resumptions and not session.state.failure:
                message = "The program resumed or exited during the capture. Nothing was stored."
                raise DebugError("NOT_PAUSED", message)

        return new_snapshot(
            root,
            label=label,
            thread_id=thread_id,
            frame_index=frame_index,
            function_name=name,
            depth=depth,
            mask_secrets=True,
        )

    def close(self) -> None:
        """Disconnect, if connected, and forget the snapshots."""
        session, self._session = self._session, None
        if session:
            session.close()
        self._store.clear()

    def _start(self, adapter: Adapter, target: DebugTarget) -> list[Body]:
        if target.command:
            adapter.start(target.command, target.timeout_seconds)
        else:
            adapter.connect(target.host, target.port, target.timeout_seconds)

        self._session = Session(adapter, target.request, target.timeout_seconds)
        return self._session.start(target.arguments, target.breakpoints, target.folder)


def _launch_failure(error: DebugError, stderr_tail: str) -> DebugError:
    message = f"{error} It wrote: {stderr_tail}" if stderr_tail else str(error)
    return DebugError("TIMEOUT" if error.code == "TIMEOUT" else "LAUNCH_FAILED", message)
