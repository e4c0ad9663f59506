"""A TCP proxy on loopback that counts round trips, and cuts a connection at a chosen moment."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

# When the cut falls, relative to the client's chosen message.
BEFORE_IT_ARRIVES = "before it arrives"
UNKNOWN_TO_THE_SERVER = "before it arrives, unknown to the server"
BEFORE_THE_ANSWER = "before the answer"
MOMENTS = (BEFORE_IT_ARRIVES, UNKNOWN_TO_THE_SERVER, BEFORE_THE_ANSWER)


class Proxy:
    def __init__(self, url):
        target = urlsplit(url)
        self._server = (target.hostname, target.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._cut = None
        self.questions = 0
        self.cuts = 0
        self.is_down = False

        login = target.netloc.rpartition("@")[0]
        place = f"{login}@127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = target._replace(
            netloc=place, query="sslmode=disable&gssencmode=disable"
        ).geturl()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, is_chosen, moment, *, stay_down=False):
        """Once, at the first data from a client of which `is_chosen` is true."""
        self._cut = (is_chosen, moment, stay_down)

    def drop_all(self):
        for each in list(self._sockets):
            _hang_up(each)

    def close(self):
        _hang_up(self._listener)
        self.drop_all()
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self.is_down:
                    client.close()
                    continue

                server = socket.create_connection(self._server)
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._sockets += (client, server)
                muted = threading.Event()
                for pump in (self._ask, self._answer):
                    threading.Thread(target=pump, args=(client, server, muted), daemon=True).start()

    def _ask(self, client, server, muted):
        with suppress(OSError):
            while data := client.recv(1 << 20):
                # A client waits for the server after a simple query or a Sync message.
                self.questions += data.startswith(b"Q") or data.endswith(b"S\0\0\0\4")
                if self._cut and self._cut[0](data):
                    self._cut_at(data, client, server, muted)
                    return
                server.sendall(data)
        _hang_up(server)

    def _cut_at(self, data, client, server, muted):
        (_, moment, self.is_down), self._cut = self._cut, None
        self.cuts += 1
        muted.set()
        if moment == BEFORE_THE_ANSWER:
            server.sendall(data)
        if moment != UNKNOWN_TO_THE_SERVER:
            server.shutdown(socket.SHUT_WR)
        _hang_up(client)

    def _answer(self, client, server, muted):
        with suppress(OSError):
            while data := server.recv(1 << 20):
                if not muted.is_set():
                    client.sendall(data)
        _hang_up(client)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
