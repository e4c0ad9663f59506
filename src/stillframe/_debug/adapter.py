"""The debug adapter's process or socket, and ending everything that it started."""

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
_COMPLAINT_BYTES = 2000


class Adapter:
    """`reader` and `writer` carry the protocol. A connection takes them over and closes them."""

    reader: IO[bytes]
    writer: IO[bytes]

    def __init__(self) -> None:
        self._psutil = import_extra("psutil", extra="debug")
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._socket: socket.socket | None = None
        self._errors: IO[bytes] | None = None
        self._family: set[Any] = set()
        self.complaint = ""

    def start(self, command: Sequence[str], timeout_seconds: float) -> None:
        """Talk over the command's standard streams, or over TCP if it mentions `{port}`."""
        port = _free_port() if any(_PORT_PLACEHOLDER in word for word in command) else None
        command = [word.replace(_PORT_PLACEHOLDER, str(port)) for word in command]

        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `end`)
        try:
            # Left to itself, Windows finds no `.cmd` script, which is what npm installs.
            self._process = process = subprocess.Popen(
                [shutil.which(command[0]) or command[0], *command[1:]],
                stdin=subprocess.DEVNULL if port else subprocess.PIPE,
                stdout=self._errors if port else subprocess.PIPE,
                stderr=self._errors,
            )
        except (OSError, ValueError) as error:
            raise DebugError("LAUNCH_FAILED", f"Cannot run {command[0]!r}: {error}.") from error
        self._family.add(self._psutil.Process(process.pid))

        if port:
            self._await_port(process, port, timeout_seconds)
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

    def note_family(self) -> None:
        """Remember the adapter's descendants, which cannot be traced to it once it has died."""
        with self._lock:
            found: set[Any] = set()
            for member in self._family:
                if member not in found:
                    with suppress(self._psutil.Error):
                        found.update(member.children(recursive=True))
            self._family |= found

    def end(self) -> None:
        """Kill the adapter and what it started, which excludes a program that it attached to."""
        with self._lock:
            self.note_family()
            for member in self._family:
                with suppress(self._psutil.Error):
                    member.kill()

            if self._process:
                self._process.wait()
            self._await_deaths()

            if self._socket:
                with suppress(OSError), self._socket:
                    self._socket.shutdown(socket.SHUT_RDWR)
            self._keep_complaint()

    def _await_port(self, process: subprocess.Popen[bytes], port: int, seconds: float) -> None:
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

    def _await_deaths(self) -> None:
        deadline = time.monotonic() + _KILL_WAIT_SECONDS
        for member in self._family:
            with suppress(self._psutil.Error):
                while member.is_running() and member.status() != self._psutil.STATUS_ZOMBIE:
                    if time.monotonic() > deadline:
                        break
                    time.sleep(_POLL_SECONDS)
        self._family.clear()

    def _keep_complaint(self) -> None:
        if self._errors and not self._errors.closed:
            with self._errors as errors:
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - _COMPLAINT_BYTES))
                self.complaint = errors.read().decode(errors="replace").strip()


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        port: int = listener.getsockname()[1]
        return port
