"""Breaking a client's connection to a server, and waiting for the server to get over it."""

import socket
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

_CLOSE_WAIT = "08"
_PAUSE_SECONDS = 0.005


def _reset(connection, *_):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    return ConnectionResetError("Connection reset by peer")


# The `requests` of an operation whose client uses Python's own sockets.
SENDS = ((socket.socket, "sendall", _reset),)


def wait_while(condition):
    while condition():
        time.sleep(_PAUSE_SECONDS)


def await_abandoned_requests(url):
    """Wait until a server on loopback has closed each connection whose client is gone.

    Until then it may still carry out what that client sent. Only Linux shows this.
    """
    port = f":{urlsplit(url).port:04X}"

    def abandoned():
        tables = (it.read_text() for it in Path("/proc/net").glob("tcp*"))
        rows = (line.split()[1:4] for table in tables for line in table.splitlines())
        return {peer for own, peer, state in rows if own.endswith(port) and state == _CLOSE_WAIT}

    if at_first := abandoned():
        wait_while(lambda: at_first & abandoned())
