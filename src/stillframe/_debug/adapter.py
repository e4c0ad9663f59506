"""Starting or connecting to a debug adapter, and stopping every process that it started."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

from stillframe._debug.errors import DebugError
from stillframe._errors import import_extra

LOOPBACK = "127.0.0.1"

_PORT_PLACEHOLDER = "{port}"
_POLL_SECONDS = 0.05
_KILL_WAIT_SECONDS = 3
_STDERR_TAIL_BYTES = 2000


class Adapter:
    """A debug adapter's process or socket. A `Connection` takes over `reader` and `writer`."""

    reader: IO[bytes]
    writer: IO[bytes]

    def __init__(self) -> None:
        self._psutil = import_extra("psutil", extra="debug")
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None
        self._errors: IO[bytes] | None = None
        self._processes: set[Any] = set()
        self.stderr_tail = ""

    def start(self, command: Sequence[str], timeout_seconds: float) -> None:
        """Run the adapter. Connect by TCP if the command contains `{port}`, or else by stdio."""
        port = _free_port() if any(_PORT_PLACEHOLDER in word for word in command) else None
        command = [word.replace(_PORT_PLACEHOLDER, str(port)) for word in command]

        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `end`)
        try:
            # Without `which`, Windows does not find a `.cmd` script, such as npm installs.
            self._process = process = subprocess.Popen(
                [shutil.which(command[0]) or command[0], *command[1:]],
                stdin=subprocess.DEVNULL if port else subprocess.PIPE,
                stdout=self._errors if port else subprocess.PIPE,
                stderr=self._errors,
            )
        except (OSError, ValueError) as error:
            raise DebugError("LAUNCH_FAILED", f"Cannot run {command[0]!r}: {error}.") from error
        self._processes.add(self._psutil.Process(process.pid))

        if port:
            self._connect_when_listening(process, port, timeout_seconds)
        else:
            assert process.stdout and process.stdin
            self.reader, self.writer = process.stdout, process.stdin

    def connect(self, host: str, port: int, timeout_seconds: float) -> None:
        try:
            self._socket = socket.create_connection((host, port), timeout_seconds)
        except (OSError, UnicodeError) as error:
            message = f"Cannot connect to a debug adapter at {host}:{port}: {error}."
            raise DebugError("LAUNCH_FAILED", message) from error

        self._socket.settimeout(None)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.reader, self.writer = self._socket.makefile("rb"), self._socket.makefile("wb")

    def track_descendants(self) -> None:
        """Record the adapter's descendants now, since they cannot be found after it has died."""
        with self._lock:
            found: set[Any] = set()
            for process in self._processes:
                if process not in found:
                    with suppress(self._psutil.Error):
                        found.update(process.children(recursive=True))
            self._processes |= found

    def end(self) -> None:
        """Kill the adapter and its descendants. A program that it attached to keeps running."""
        with self._lock:
            self.track_descendants()
            for process in self._processes:
                with suppress(self._psutil.Error):
                    process.kill()

            if self._process:
                self._process.wait()
            self._wait_for_exits()

            if self._socket:
                with suppress(OSError), self._socket:
                    self._socket.shutdown(socket.SHUT_RDWR)
            self._read_stderr_tail()

    def _connect_when_listening(
        self, process: subprocess.Popen[bytes], port: int, seconds: float
    ) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self.connect(LOOPBACK, port, seconds)
            except DebugError:
                if process.poll() is not None:
                    raise DebugError("LAUNCH_FAILED", "The debug adapter exited.") from None
                if time.monotonic() > deadline:
                    raise DebugError("TIMEOUT", "The debug adapter opened no port.") from None
            time.sleep(_POLL_SECONDS)

    def _wait_for_exits(self) -> None:
        deadline = time.monotonic() + _KILL_WAIT_SECONDS
        for process in self._processes:
            with suppress(self._psutil.Error):
                while process.is_running() and process.status() != self._psutil.STATUS_ZOMBIE:
                    if time.monotonic() > deadline:
                        break
                    time.sleep(_POLL_SECONDS)
        self._processes.clear()

    def _read_stderr_tail(self) -> None:
        if self._errors and not self._errors.closed:
            with self._errors as errors:
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - _STDERR_TAIL_BYTES))
                self.stderr_tail = errors.read().decode(errors="replace").strip()


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        port: int = listener.getsockname()[1]
        return port
