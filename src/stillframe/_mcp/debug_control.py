"""The tools that start, run and end a program under a debugger."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from stillframe import InvalidInput
from stillframe._debug.adapter import LOOPBACK
from stillframe._debug.breakpoints import Breakpoint
from stillframe._debug.connection import Body
from stillframe._debug.debugger import Debugger, DebugTarget, debugpy_command
from stillframe._debug.session import Session
from stillframe._mcp.arguments import Count, Result

Wait = Annotated[float, Field(ge=0, le=3600, description="How long to wait for a stop.")]
Timeout = Annotated[
    float, Field(gt=0, le=3600, description="How long the adapter may take over any one request.")
]
Command = Annotated[list[str], Field(min_length=1)]
Port = Annotated[int, Field(ge=1, le=65535)]

_WAIT_SECONDS = 20
_TIMEOUT_SECONDS = 30
_MAX_FRAMES = 50
_OUTPUT_PAGE_CHARACTERS = 20_000
_STEPS = {"over": "next", "into": "stepIn", "out": "stepOut"}

# With `subProcess`, a child process would wait for ever for a second debugger to attach.
_DEBUGPY = {"subProcess": False, "showReturnValue": False}


class ControlTools:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger

    def debug_launch(
        self,
        program: str | None = None,
        args: list[str] | None = None,
        cwd: str | None = None,
        breakpoints: list[Breakpoint] | None = None,
        stop_on_entry: bool | None = None,
        adapter: Command | None = None,
        configuration: dict[str, Any] | None = None,
        wait_seconds: Wait = _WAIT_SECONDS,
        timeout_seconds: Timeout = _TIMEOUT_SECONDS,
    ) -> Result:
        """Run a program under a debugger, and wait until it stops or exits.

        Without breakpoints it stops on entry. Python needs no `adapter`. For another language,
        give the command of its debug adapter, such as ["lldb-dap"]. `configuration` adds launch
        arguments as in launch.json, such as {"module": "pytest"}, "python" or "env".
        """
        folder = Path(cwd or "").absolute()
        if not folder.is_dir():
            raise InvalidInput(f"The folder {folder} does not exist.")

        stops = not breakpoints if stop_on_entry is None else stop_on_entry
        arguments: Body = {"cwd": str(folder), "args": args or [], "stopOnEntry": stops}
        if program is not None:
            arguments["program"] = str(folder / program)
            if not (folder / program).exists():
                raise InvalidInput(f"The program {folder / program} does not exist.")
        elif not configuration:
            raise InvalidInput("Give a program, or a configuration that names what to run.")
        if adapter is None:
            arguments |= _DEBUGPY | {"console": "internalConsole"}

        target = DebugTarget(
            request="launch",
            arguments=arguments | (configuration or {}),
            command=adapter or debugpy_command(),
            folder=folder,
            breakpoints=breakpoints or (),
            timeout_seconds=timeout_seconds,
        )
        return self._start(target, wait_seconds)

    def debug_attach(
        self,
        port: Port | None = None,
        host: str = LOOPBACK,
        adapter: Command | None = None,
        configuration: dict[str, Any] | None = None,
        breakpoints: list[Breakpoint] | None = None,
        wait_seconds: Wait = 0,
        timeout_seconds: Timeout = _TIMEOUT_SECONDS,
    ) -> Result:
        """Debug a program that is already running.

        Give the `port` of a listening adapter, as after `python -m debugpy --listen PORT app.py`.
        Or give an `adapter` command and its attach `configuration`, such as {"pid": 1234}.
        """
        if (port is None) == (adapter is None):
            raise InvalidInput("Give either a port or an adapter command.")

        target = DebugTarget(
            request="attach",
            arguments=(_DEBUGPY if adapter is None else {}) | (configuration or {}),
            command=adapter or (),
            host=host,
            port=port or 0,
            folder=Path.cwd(),
            breakpoints=breakpoints or (),
            timeout_seconds=timeout_seconds,
        )
        return self._start(target, wait_seconds)

    def debug_disconnect(self) -> Result:
        """End the session and delete its snapshots. Only an attached program runs on."""
        _ = self._debugger.session
        self._debugger.close()
        return {"state": "disconnected"}

    def debug_set_breakpoint(self, file: str, line: int, condition: str | None = None) -> Result:
        """Stop at a line, or only when `condition`, in the program's language, is true there."""
        wanted = Breakpoint(file, line, condition)
        return {"breakpoint": self._debugger.session.breakpoints.set(wanted)}

    def debug_remove_breakpoint(self, file: str, line: int) -> Result:
        """Remove the breakpoint at a line."""
        return {"remaining": self._debugger.session.breakpoints.remove(file, line)}

    def debug_continue(self, wait_seconds: Wait = _WAIT_SECONDS) -> Result:
        """Resume the program, and wait until it stops or exits. If it is running, only wait."""
        session = self._debugger.session

        # If the program stopped since the last call, report that stop instead of resuming.
        if session.state.phase == "paused" and session.state.is_stop_seen:
            session.resume("continue", None)
        return self._wait_for_stop(session, wait_seconds)

    def debug_step(
        self,
        kind: Literal["over", "into", "out"] = "over",
        thread_id: int | None = None,
        wait_seconds: Wait = _WAIT_SECONDS,
    ) -> Result:
        """Run to the next line, into the call on this line, or out of this function."""
        session = self._debugger.session
        session.resume(_STEPS[kind], thread_id)
        return self._wait_for_stop(session, wait_seconds)

    def debug_pause(self, wait_seconds: Wait = _WAIT_SECONDS) -> Result:
        """Stop the running program wherever it is."""
        session = self._debugger.session
        session.pause()
        return self._wait_for_stop(session, wait_seconds)

    def debug_stack(self, thread_id: int | None = None, start: Count = 0) -> Result:
        """List the threads, and up to 50 frames of one: by default the one that stopped."""
        session = self._debugger.session
        thread_id = session.paused_thread(thread_id)
        frames = session.stack(thread_id, start, _MAX_FRAMES + 1)
        return {
            "threadId": thread_id,
            "frames": [_frame(it, index) for index, it in enumerate(frames[:_MAX_FRAMES], start)],
            "hasMore": len(frames) > _MAX_FRAMES,
            "threads": [{"id": it["id"], "name": it["name"]} for it in session.threads()],
        }

    def debug_output(self, cursor: Count = 0) -> Result:
        """Read what the program printed. Pass the last `cursor` to get only what is new."""
        text, start, end = self._debugger.session.state.output(cursor, _OUTPUT_PAGE_CHARACTERS)
        return {
            "output": text,
            "cursor": start + len(text),
            "hasMore": start + len(text) < end,
            "skipped": max(0, start - cursor),
        }

    def _start(self, target: DebugTarget, wait_seconds: float) -> Result:
        placed = self._debugger.start(target)
        return self._wait_for_stop(self._debugger.session, wait_seconds) | {"breakpoints": placed}

    def _wait_for_stop(self, session: Session, seconds: float) -> Result:
        session.wait(seconds)
        state = session.state
        if state.phase == "exited":
            return {"state": "exited", "exitCode": state.exit_code}
        if state.phase == "running":
            return {"state": "running"}

        thread_id = session.paused_thread(None)
        result = {"state": "paused", "reason": state.stop.get("reason"), "threadId": thread_id}
        if details := [
            state.stop[name] for name in ("text", "description") if state.stop.get(name)
        ]:
            result["description"] = ": ".join(details)
        for frame in session.stack(thread_id, 0, 1):
            result["frame"] = _frame(frame, 0)
        return result


def _frame(frame: Body, index: int) -> Result:
    file = (frame.get("source") or {}).get("path")
    return {"index": index, "functionName": frame["name"], "file": file, "line": frame["line"]}
