"""Runs inside the sandbox, around a command: `supervisor.py PLAN COMMAND...`. PLAN is JSON.

It holds each service's port, starts the server when the first client connects, and stops it when the command ends.
So a command that uses no service waits for none, and no server outlives a command. It imports nothing of Maestro's.
"""

# Importing pathlib would add to the start of every command.
# ruff: noqa: PTH103, PTH108, PTH120, PTH123
import errno
import fcntl
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

START_SECONDS = 120
STOP_SECONDS = 20

_NOBODY = "65534"
_KEEP_ACCESS = ["--securebits=+no_setuid_fixup", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"]


class ServiceError(Exception):
    pass


class ServerProcess:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self._process: subprocess.Popen[bytes] | None = None
        self._port = 0
        self._lock = threading.Lock()
        self._log = f"{plan['data']}.log"

    def start(self, port: int = 0) -> int:
        """Start it unless it runs, on a free port if none is given. Returns its port once it takes connections."""
        with self._lock:
            if not self._process:
                self._port = port or _free_port()
                self._process = self._launch()
            deadline = time.monotonic() + START_SECONDS
            while self.plan["ready"] not in (log := self._logged()):
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise ServiceError(f"{self.plan['name']} did not start:\n{log[-1500:]}")
                time.sleep(0.005)
            return self._port

    def stop(self) -> None:
        if self._process:
            self._process.send_signal(self.plan["stop_signal"])
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_SECONDS)
            self._process.kill()

    def _launch(self) -> "subprocess.Popen[bytes]":
        data = self.plan["data"]
        os.makedirs(os.path.dirname(data), exist_ok=True)
        # Held until this process ends, as another command of the same workspace may want the same data.
        fcntl.flock(os.open(f"{data}.lock", os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX)
        if not os.access(data, os.F_OK):
            copy = 'rm -rf "$2.new" && cp -Rp "$1" "$2.new" && mv "$2.new" "$2"'
            subprocess.run(["sh", "-c", copy, "sh", self.plan["template"], data], env=self.plan["env"], check=True)
        for name in self.plan["stale_files"]:
            with suppress(FileNotFoundError):
                os.unlink(f"{data}/{name}")
        argv = self.plan["argv"]
        for word, value in (("@PORT@", str(self._port)), ("@ADDRESSES@", ",".join(_loopback())), ("@DATA@", data)):
            argv = [part.replace(word, value) for part in argv]
        if self.plan["refuses_root"]:
            argv = without_root(argv, data)
        with open(self._log, "wb") as log:
            return subprocess.Popen(argv, env=self.plan["env"], cwd=data, stdout=log, stderr=log)

    def _logged(self) -> str:
        with open(self._log, errors="replace") as log:
            return log.read(2**20)


def without_root(argv: list[str], data: str) -> list[str]:
    """Wrap the command so that it runs as a user other than root, who owns the folder `data`."""
    if os.geteuid() != 0:
        return argv
    # In a user namespace with no mapping, the process and all that root owns appear as nobody's.
    if _succeeds("unshare", "--user", "true"):
        return ["unshare", "--user", *argv]
    as_nobody = ["setpriv", f"--reuid={_NOBODY}", *_KEEP_ACCESS]
    if _succeeds(*as_nobody, "true") and _succeeds("chown", "-R", _NOBODY, data):
        return [*as_nobody, *argv]
    raise ServiceError("It refuses to run as root, and this sandbox cannot change users. Use bwrap, or another user.")


def _succeeds(*argv: str) -> bool:
    try:
        return subprocess.run(argv, capture_output=True, env={"PATH": os.defpath}).returncode == 0
    except OSError:
        return False


def _listen(address: str, port: int) -> socket.socket:
    return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)


def _loopback() -> list[str]:
    try:
        _listen("::1", 0).close()
    except OSError:
        return ["127.0.0.1"]
    return ["127.0.0.1", "::1"]


def _free_port() -> int:
    with _listen("127.0.0.1", 0) as probe:
        return int(probe.getsockname()[1])


def is_taken(port: int) -> bool:
    """Whether some program listens on this port of the loopback."""
    try:
        for address in _loopback():
            _listen(address, port).close()
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(2**16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _carry(client: socket.socket, server: ServerProcess) -> None:
    try:
        with client, socket.create_connection(("127.0.0.1", server.start())) as far:
            sending = threading.Thread(target=_pump, args=(client, far), daemon=True)
            sending.start()
            _pump(far, client)
            with suppress(OSError):
                client.shutdown(socket.SHUT_RD)
            sending.join()
    except (ServiceError, OSError, subprocess.CalledProcessError) as error:
        print(f"[Maestro: {error}]", file=sys.stderr)


def _accept(listener: socket.socket, server: ServerProcess) -> None:
    while True:
        threading.Thread(target=_carry, args=(listener.accept()[0], server), daemon=True).start()


def supervise(servers: list[ServerProcess], at_once: bool, command: list[str]) -> int:
    for server in servers:
        port = server.plan["port"]
        if is_taken(port):
            raise ServiceError(f"{server.plan['name']} needs port {port}, on which another program listens.")
        if at_once:
            server.start(port)
        else:
            for address in _loopback():
                threading.Thread(target=_accept, args=(_listen(address, port), server), daemon=True).start()
    code = subprocess.call(["/bin/sh", "-c", 'exec "$@"', "sh", *command])
    return code if code >= 0 else 128 - code


def main(plan_text: str, *command: str) -> int:
    plan = json.loads(plan_text)
    servers = [ServerProcess(each) for each in plan.get("servers", [])]
    try:
        if "without_root" in plan:
            return subprocess.call(without_root(list(command), plan["without_root"]))
        return supervise(servers, plan["at_once"], list(command))
    except (ServiceError, OSError, subprocess.CalledProcessError) as error:
        print(f"[Maestro: {error}]", file=sys.stderr)
        return 1
    finally:
        for server in servers:
            server.stop()


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))  # exit without waiting for the threads
