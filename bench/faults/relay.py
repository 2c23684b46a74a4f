"""Stands between one process and Redis, so that its connections can be watched and cut."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

Tap = Callable[[bytes, Callable[[], None]], None]
"""Is given what a client sends, and a function that passes it on."""


class Relay:
    def __init__(self, path: Path, server: Path, tap: Tap) -> None:
        self._server = server
        self._tap = tap
        self._sockets: set[socket.socket] = set()
        self._cut = False
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX, backlog=128)
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Drop every connection, and each new one until `restore`."""
        self._cut = True
        _drop(*self._sockets.copy())

    def restore(self) -> None:
        self._cut = False

    def close(self) -> None:
        self.cut()
        _drop(self._listener)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, client: socket.socket) -> None:
        with client, socket.socket(socket.AF_UNIX) as server:
            self._sockets.add(client)
            with suppress(OSError):
                if not self._cut:
                    server.connect(str(self._server))
                    threading.Thread(target=_pass_back, args=[server, client], daemon=True).start()
                    while data := client.recv(2**20):
                        self._tap(data, lambda: server.sendall(data))
            self._sockets.discard(client)
            _drop(server)


def _pass_back(server: socket.socket, client: socket.socket) -> None:
    with suppress(OSError):
        while data := server.recv(2**20):
            client.sendall(data)
    _drop(client)


def _drop(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
