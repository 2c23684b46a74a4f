"""Runs inside the sandbox, ahead of a command: `relay.py SOCKET HOST:PORT,... COMMAND...`.

Programs cannot use a proxy on a unix socket, so this gives it a port. Each HOST:PORT is a listed port of the
machine outside, and appears on the sandbox's own loopback. Nothing here is trusted: the proxy decides.
"""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(2**16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def carry(client: socket.socket, path: str, target: str) -> None:
    with suppress(OSError), client, socket.socket(socket.AF_UNIX) as proxy:
        proxy.connect(path)
        if target:
            proxy.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
            with proxy.makefile("rb", buffering=0) as reply:
                if b" 200 " not in reply.readline():
                    return
                reply.readline()
        sending = threading.Thread(target=pump, args=(client, proxy))
        sending.start()
        pump(proxy, client)
        sending.join()


def accept(listener: socket.socket, path: str, target: str) -> None:
    while True:
        threading.Thread(target=carry, args=(listener.accept()[0], path, target)).start()


def main(path: str, targets: str, *command: str) -> None:
    listeners = {}
    for target in filter(None, targets.split(",")):
        with suppress(PermissionError):  # a port below 1024, which is then reached only through the proxy
            listeners[target] = socket.create_server(("127.0.0.1", int(target.partition(":")[2])))
    listeners[""] = socket.create_server(("127.0.0.1", 0))
    if not os.fork():
        if not os.fork():  # fork twice, so that the relay is not a child of the command
            os.setsid()
            for target, listener in listeners.items():
                threading.Thread(target=accept, args=(listener, path, target)).start()
            threading.Event().wait()
        os._exit(0)
    os.wait()
    address = f"http://127.0.0.1:{listeners[''].getsockname()[1]}"
    variables = {"http_proxy": address, "https_proxy": address, "no_proxy": "localhost,127.0.0.1,::1"}
    os.environ.update(variables, **{name.upper(): value for name, value in variables.items()}, NODE_USE_ENV_PROXY="1")
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *command])


if __name__ == "__main__":
    main(*sys.argv[1:])
