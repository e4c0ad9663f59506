"""Opening the listening socket, and configuring uvicorn."""

import socket

import uvicorn
from fastapi import FastAPI

from stillframe._errors import InvalidInput

# Room for the longest record key, percent-encoded, in a request's address.
_MAX_HEAD_BYTES = 512 * 1024
_SHUTDOWN_SECONDS = 10


def listen(host: str, port: int) -> socket.socket:
    """Bind the socket before the server starts, so that its address can be printed at once."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        raise InvalidInput(
            f"Cannot listen on {host}, port {port}: {getattr(error, 'strerror', error)}.",
            hint="Choose another `port=...` or `host=...`; `port=0` takes a free port.",
        ) from error

    # Each connection inherits this option. Without it, a small reply waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_of(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="none",
        server_header=False,
        h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
