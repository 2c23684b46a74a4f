"""Redis, a controller and two workers, each a process with a home of its own."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Self

from redis import Redis, RedisError

from bench.faults.relay import Relay
from blackboard.coordination.presence import present
from blackboard.programs import find_program

REDIS = "redis"
CONTROLLER = "controller"
WORKERS = ("worker-1", "worker-2")
PATIENCE = 400  # seconds; only so that a broken run ends


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.2)


class Cluster:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._socket = folder / "redis.sock"
        self.url = f"unix://{self._socket}"
        self.tap: Callable[[str, bytes, Callable[[], None]], None] = lambda _name, _data, send: send()
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.relays = {
            name: Relay(folder / f"{name}.sock", self._socket, partial(self._tapped, name))
            for name in (CONTROLLER, *WORKERS)
        }

    def __enter__(self) -> Self:
        self.start(REDIS)
        wait_until(self._socket.exists, "Redis")
        for name in self.relays:
            self.start(name)
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(self.processes):
            self.kill(name)
        for relay in self.relays.values():
            relay.close()

    def start(self, name: str) -> None:
        if name == REDIS:
            durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", "", "--dir", str(self.folder)]
            program = find_program("redis-server", "valkey-server", package="redis-server")
            argv = [str(program), "--port", "0", "--unixsocket", str(self._socket), *durable]
        else:
            command = ["serve"] if name == CONTROLLER else ["worker", "--workers", "2"]
            argv = [sys.executable, "-m", "controller", *command, "--redis-url", f"unix://{self.folder}/{name}.sock"]
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(argv, env=self.environment(name), stdout=log, stderr=log)

    def environment(self, name: str) -> dict[str, str]:
        own = {key: value for key, value in os.environ.items() if not key.startswith("MAESTRO_")}
        return own | {"MAESTRO_HOME": str(self.folder / name), "OPENAI_API_KEY": "scripted"}

    def kill(self, name: str) -> None:
        self.processes[name].kill()
        self.processes[name].wait()

    def is_whole(self, redis: Redis) -> bool:
        """Whether the controller and both workers are at work. Raises if one of them has ended by itself."""
        if ended := [name for name, process in self.processes.items() if process.poll() is not None]:
            raise RuntimeError(f"{ended[0]} has ended by itself")
        with suppress(RedisError):
            ready = {int(each.id.rpartition(":")[2]) for each in present(redis)}
            return all(self.processes[name].pid in ready for name in self.relays)
        return False

    def strays(self) -> list[str]:
        """Other processes that work in this cluster's folder, or name it."""
        own = {os.getpid(), *(process.pid for process in self.processes.values())}
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                line = (entry / "cmdline").read_bytes().replace(b"\0", b" ").decode(errors="replace")
                if int(entry.name) not in own and str(self.folder) in f"{line} {(entry / 'cwd').readlink()}":
                    found.append(line[:100])
        return found

    def _tapped(self, name: str, data: bytes, send: Callable[[], None]) -> None:
        self.tap(name, data, send)
