"""Requests, responses and events over a pair of byte streams."""

import itertools
import json
import queue
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any

from stillframe._debug.errors import DebugError

Body = dict[str, Any]

_MAX_MESSAGE_BYTES = 512 * 1024 * 1024
_MAX_HEADER_BYTES = 4096


class Connection:
    """Talks to an adapter on a reading and a writing thread, so a stuck one blocks no caller.

    `on_event` runs on the reading thread. `on_lost` runs once, with the reason, when the adapter
    closes the stream, breaks the protocol or lets a request time out.
    """

    def __init__(
        self,
        reader: IO[bytes],
        writer: IO[bytes],
        *,
        timeout_seconds: float,
        on_event: Callable[[str, Body], None],
        on_lost: Callable[[DebugError], None],
    ) -> None:
        self.timeout_seconds = timeout_seconds
        self._on_event = on_event
        self._on_lost = on_lost

        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._pending: dict[int, Future[Body]] = {}
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._failure: DebugError | None = None

        threading.Thread(target=self._read, args=(reader,), daemon=True).start()
        threading.Thread(target=self._write, args=(writer,), daemon=True).start()

    def request(self, command: str, arguments: Body | None = None) -> Body:
        return self.result(self.send(command, arguments), command)

    def send(self, command: str, arguments: Body | None = None) -> Future[Body]:
        answer: Future[Body] = Future()
        with self._lock:
            if self._failure:
                raise self._failure

            number = next(self._numbers)
            self._pending[number] = answer
            self._post(seq=number, type="request", command=command, arguments=arguments or {})
        return answer

    def result(self, answer: Future[Body], command: str) -> Body:
        try:
            return answer.result(self.timeout_seconds)
        except TimeoutError:
            raise self.close_on_timeout(f"answer `{command}`") from None

    def close_on_timeout(self, doing: str) -> DebugError:
        """Close the connection because the adapter took too long, and return the error to raise."""
        message = f"The debug adapter did not {doing} within {self.timeout_seconds:g} seconds."
        error = DebugError("TIMEOUT", message + " The session was ended.")
        self.close(error)
        return error

    def close(self, reason: DebugError) -> None:
        with self._lock:
            if self._failure:
                return
            self._failure = reason
            pending, self._pending = self._pending, {}

        self._outbox.put(None)
        try:
            self._on_lost(reason)
        finally:
            for answer in pending.values():
                answer.set_exception(reason)

    def _post(self, **message: Any) -> None:
        data = json.dumps(message).encode()
        self._outbox.put(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))

    def _write(self, writer: IO[bytes]) -> None:
        with suppress(OSError), writer:  # The reader reports a broken stream.
            while data := self._outbox.get():
                writer.write(data)
                writer.flush()

    def _read(self, reader: IO[bytes]) -> None:
        problem = "closed the connection"
        try:
            with reader:
                while (message := _next_message(reader)) is not None:
                    self._dispatch(message)
        except OSError:
            pass
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            problem = "sent something that is not the Debug Adapter Protocol"
        self.close(DebugError("ADAPTER_DIED", f"The debug adapter {problem}."))

    def _dispatch(self, message: Body) -> None:
        if message["type"] == "event":
            self._on_event(message["event"], message.get("body") or {})
        elif message["type"] == "request":
            self._decline(message)
        else:
            self._resolve(message)

    def _decline(self, request: Body) -> None:
        with self._lock:
            reply = {"request_seq": request["seq"], "command": request["command"]}
            self._post(seq=next(self._numbers), type="response", success=False, **reply)

    def _resolve(self, response: Body) -> None:
        body = response.get("body") or {}
        error = None
        if not response["success"]:
            reason = _error_text(body.get("error") or {}) or response.get("message")
            error = DebugError("REQUEST_FAILED", f"`{response['command']}` failed: {reason}")

        with self._lock:
            answer = self._pending.pop(response["request_seq"], None)
        if answer and error:
            answer.set_exception(error)
        elif answer:
            answer.set_result(body)


def _error_text(error: Body) -> str:
    """Return an error's text for people, since a response's `message` may be only a code."""
    values = error.get("variables") or {}
    return re.sub(r"\{(\w+)\}", lambda it: values.get(it[1], it[0]), error.get("format", ""))


def _next_message(reader: IO[bytes]) -> Body | None:
    """Read one message, or return None at the end of the stream."""
    length = -1
    while (line := reader.readline(_MAX_HEADER_BYTES)).strip():
        name, value = line.split(b":", 1)
        if name.lower() == b"content-length":
            length = int(value)

    if not line:
        return None
    if not 0 <= length <= _MAX_MESSAGE_BYTES:
        raise ValueError(length)

    data = reader.read(length)
    message: Body | None = (
        json.loads(data.decode(errors="replace")) if len(data) == length else None
    )
    return message
