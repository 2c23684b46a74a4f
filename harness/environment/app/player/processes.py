"""Runs the app's processes, and finds out when and where they listen."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 15  # for the other processes to listen, once the address answers. A worker never does.
_NOT_READY = (502, 503, 504)
_LISTENING = "0A"  # a socket's state in /proc/net/tcp


class StartFailure(Exception):
    pass


class AppProcesses:
    """Each process leads a session of its own, by which its children are known."""

    def __init__(self, plans: list[dict[str, Any]]) -> None:
        self._commands = {
            subprocess.Popen(plan["argv"], cwd=plan["cwd"], env=os.environ | plan["env"], start_new_session=True): plan
            for plan in plans
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._commands:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def wait_until_ready(self, addresses: list[str], seconds: float, knows_all: bool) -> None:
        """Return once each address answers. Unless those are all that it has, the other processes must listen too."""
        deadline = time.monotonic() + seconds
        for address in addresses:
            while not _answers(address, deadline):
                self._check_exits()
                if not any(process.poll() is None or _members(process.pid) for process in self._commands):
                    raise StartFailure(f"It ended before {address} answered.")
                if time.monotonic() > deadline:
                    ports = ", ".join(map(str, self._ports())) or "none"
                    raise StartFailure(f"{address} did not answer in {seconds:g} s. Ports that it listens on: {ports}.")
                time.sleep(_POLL_SECONDS)
        deadline = time.monotonic() + _GRACE_SECONDS
        while not knows_all and self._some_may_yet_listen() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        self._check_exits()

    def servers(self, addresses: list[str]) -> list[str]:
        """These addresses, and one for each other port on which the app listens."""
        known = {port_of(address) for address in addresses}
        return [*addresses, *(f"http://localhost:{port}" for port in self._ports() if port not in known)]

    def _check_exits(self) -> None:
        for process, plan in self._commands.items():
            if code := process.poll():
                raise StartFailure(f"`{plan['argv'][-1]}` ended with exit code {code}.")

    def _some_may_yet_listen(self) -> bool:
        running = [process for process in self._commands if process.poll() is None]
        return len(self._commands) > 1 and not all(_ports_of(process.pid) for process in running)

    def _ports(self) -> list[int]:
        return sorted({port for process in self._commands for port in _ports_of(process.pid)})


def port_of(address: str) -> int:
    return urlsplit(address).port or 80


def is_taken(address: str) -> bool:
    try:
        socket.create_connection((urlsplit(address).hostname, port_of(address)), timeout=5).close()
    except OSError:
        return False
    return True


def _answers(address: str, deadline: float) -> bool:
    parts = urlsplit(address)
    try:
        with closing(HTTPConnection(parts.netloc, timeout=max(deadline - time.monotonic(), 1))) as connection:
            connection.request("GET", parts.path or "/")
            return connection.getresponse().status not in _NOT_READY
    except (OSError, HTTPException):
        return False


def _members(session: int) -> list[Path]:
    """The folders in /proc of the session's living processes."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, _, _, own_session, *_ = (folder / "stat").read_bytes().rpartition(b")")[2].split()
            if int(own_session) == session and state != b"Z":
                found.append(folder)
    return found


def _open_files(session: int) -> Iterator[str]:
    for folder in _members(session):
        with suppress(OSError):
            for descriptor in list((folder / "fd").iterdir()):
                with suppress(OSError):
                    yield str(descriptor.readlink())


def _ports_of(session: int) -> set[int]:
    """The TCP ports on which the session's processes listen."""
    files = set(_open_files(session))
    tables = [table for table in map(Path, ("/proc/net/tcp", "/proc/net/tcp6")) if table.exists()]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return {
        int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING and f"socket:[{row[9]}]" in files
    }
