"""Starting, running and ending one program under one debug adapter."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from stillframe._debug.adapter import Adapter
from stillframe._debug.breakpoints import Breakpoint, Breakpoints
from stillframe._debug.connection import Body, Connection
from stillframe._debug.errors import DebugError
from stillframe._debug.state import ProgramState

Request = Literal["launch", "attach"]

_DISCONNECT_SECONDS = 3

_CLIENT = {
    "clientID": "stillframe",
    "pathFormat": "path",
    "linesStartAt1": True,
    "columnsStartAt1": True,
    "supportsVariableType": True,
    "supportsVariablePaging": True,
    "supportsMemoryReferences": True,
}


class Session:
    """A program being debugged. Once `state.failure` is set, the adapter has been stopped."""

    breakpoints: Breakpoints

    def __init__(self, adapter: Adapter, request: Request, timeout_seconds: float) -> None:
        self.state = ProgramState()
        self._adapter = adapter
        self._request = request
        self._pages_stacks = False
        self.connection = Connection(
            adapter.reader,
            adapter.writer,
            timeout_seconds=timeout_seconds,
            on_event=self._on_event,
            on_lost=self._on_lost,
        )

    def start(self, arguments: Body, breakpoints: Sequence[Breakpoint], folder: Path) -> list[Body]:
        """Launch or attach, set the breakpoints, and return where the adapter put them."""
        connection, state = self.connection, self.state
        # An adapter that serves several debuggers chooses by the configuration's type.
        adapter_id = arguments.get("type", "stillframe")
        capabilities = connection.request("initialize", _CLIENT | {"adapterID": adapter_id})
        self._pages_stacks = bool(capabilities.get("supportsDelayedStackTraceLoading"))
        self.breakpoints = Breakpoints(connection, folder, capabilities)

        # Some adapters answer this before they are configured, and others only afterward.
        started = connection.send(self._request, arguments)
        started.add_done_callback(state.wake)

        def is_ready() -> bool:
            return state.is_configurable or (started.done() and bool(started.exception()))

        if not state.wait_for(is_ready, connection.timeout_seconds):
            raise connection.close_on_timeout(f"{self._request} the program")
        if started.done():
            started.result()

        placed = [self.breakpoints.set(wanted) for wanted in breakpoints]
        if filters := capabilities.get("exceptionBreakpointFilters"):
            chosen = [it["filter"] for it in filters if it.get("default")]
            connection.request("setExceptionBreakpoints", {"filters": chosen})
        if capabilities.get("supportsConfigurationDoneRequest"):
            connection.request("configurationDone")

        connection.result(started, self._request)
        return placed

    def resume(self, command: str, thread_id: int | None) -> None:
        """Send `continue` or a step command."""
        thread_id = self.paused_thread(thread_id)

        # Update the state first, since the next stop can be announced before the answer arrives.
        self.state.resume()
        try:
            self.connection.request(command, {"threadId": thread_id})
        except DebugError:
            self.state.stay_paused()
            raise

    def pause(self) -> None:
        if self.state.phase == "running":
            threads = self.threads()
            self.connection.request("pause", {"threadId": threads[0]["id"] if threads else 0})

    def wait(self, seconds: float) -> None:
        """Wait up to `seconds` for a stop or an exit. Then check that the adapter still answers."""
        if not self.state.wait_for(lambda: self.state.phase != "running", seconds):
            try:
                self.threads()
            except DebugError as error:
                if error.code != "REQUEST_FAILED":
                    raise
        self._adapter.track_descendants()

    def threads(self) -> list[Body]:
        threads: list[Body] = self.connection.request("threads").get("threads") or []
        return threads

    def paused_thread(self, thread_id: int | None) -> int:
        """Check and return the given thread's id, or else the id of the thread that stopped."""
        if self.state.phase == "exited":
            raise DebugError("NOT_PAUSED", "The program has exited.")
        if self.state.phase == "running":
            raise DebugError("NOT_PAUSED", "The program is running.", hint="Pause it first.")

        self.state.is_stop_seen = True
        stopped: int | None = self.state.stop.get("threadId")
        if stopped is not None and thread_id in (None, stopped):
            return stopped

        known: list[int] = [thread["id"] for thread in self.threads()]
        if not known or thread_id not in (None, *known):
            message = f"There is no thread {thread_id}. The threads are {known}."
            raise DebugError("THREAD_NOT_FOUND", message)
        return known[0] if thread_id is None else thread_id

    def stack(self, thread_id: int, start: int, count: int) -> list[Body]:
        arguments = {"threadId": thread_id}
        if self._pages_stacks:
            arguments |= {"startFrame": start, "levels": count}
        frames: list[Body] = self.connection.request("stackTrace", arguments)["stackFrames"]
        return frames[:count] if self._pages_stacks else frames[start : start + count]

    def close(self) -> None:
        """Disconnect. A launched program is ended, and an attached one keeps running."""
        self._adapter.track_descendants()
        with suppress(DebugError, TimeoutError):
            arguments = {"terminateDebuggee": self._request == "launch"}
            self.connection.send("disconnect", arguments).result(_DISCONNECT_SECONDS)

        self.connection.close(DebugError("NO_SESSION", "The debugger was disconnected."))
        self._adapter.end()  # If another thread is already ending it, this waits for that.

    def _on_event(self, event: str, body: Body) -> None:
        if event in ("initialized", "process"):
            self._adapter.track_descendants()
        self.state.on_event(event, body)

    def _on_lost(self, reason: DebugError) -> None:
        self._adapter.end()
        self.state.fail(reason)
