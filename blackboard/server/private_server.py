"""The private Redis server of one MAESTRO_HOME: started by the first command, stopped by the last."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from blackboard.errors import InfrastructureError
from blackboard.home import home_folder, need_room
from blackboard.model.events import digest
from blackboard.programs import find_program

_MAX_SOCKET_PATH = 100
_START_SECONDS = 30
_SUPERVISOR = Path(__file__).with_name("server_supervisor.py")


class PrivateServer:
    def __init__(self) -> None:
        self.folder = home_folder("redis")
        self.socket = self.folder / "redis.sock"
        if len(os.fsencode(self.socket)) > _MAX_SOCKET_PATH:
            self.socket = _short_folder() / f"{digest(str(self.folder))}.sock"

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the server running for the length of the block.

        Each process that uses it holds a shared lock. The last to leave, or else the supervisor, takes the lock
        exclusively and stops Redis.
        """
        with self._lock("users", fcntl.LOCK_SH) as users:
            self.start()
            try:
                yield
            finally:
                fcntl.flock(users, fcntl.LOCK_UN)
                with suppress(BlockingIOError), self._lock("users", fcntl.LOCK_EX | fcntl.LOCK_NB):
                    self._stop()
                fcntl.flock(users, fcntl.LOCK_SH)  # if the supervisor was quicker, this waits until it is done

    def revive(self) -> None:
        """Start it again if it has died, as it does when it cannot write its file."""
        if not self._listening():
            need_room(self.folder)
            self.start()

    def start(self) -> None:
        """Start the server unless it is running. Call it only within `in_use`, or the supervisor stops it again."""
        with self._lock("start", fcntl.LOCK_EX):
            if self._listening():
                return
            options = {
                "port": "0",
                "unixsocket": str(self.socket),
                "unixsocketperm": "600",
                "dir": str(self.folder),
                "pidfile": str(self.folder / "redis.pid"),
                "appendonly": "yes",
                "appendfsync": "always",
                "save": "",
            }
            program = find_program("redis-server", "valkey-server", package="redis-server")
            flags = [part for name, value in options.items() for part in (f"--{name}", value)]
            log = self.folder / "redis.log"
            # The server inherits this lock, so a new one cannot open the data while an old one is closing it.
            with log.open("w") as output, self._lock("data", fcntl.LOCK_EX) as data:
                server = subprocess.Popen(
                    [sys.executable, "-I", "-S", _SUPERVISOR, self.folder / "users.lock", program, *flags],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd=self.folder,
                    pass_fds=[data.fileno()],
                    start_new_session=True,
                )
            deadline = time.monotonic() + _START_SECONDS
            while not self._listening():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise InfrastructureError(f"Redis did not start. The end of {log}:\n{log.read_text()[-600:]}")
                time.sleep(0.005)

    def _stop(self) -> None:
        if self._listening():
            os.kill(int((self.folder / "redis.pid").read_text()), signal.SIGTERM)
            with self._lock("data", fcntl.LOCK_EX):  # this waits until the server has exited
                pass

    def _listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    @contextmanager
    def _lock(self, name: str, mode: int) -> Iterator[IO[str]]:
        with (self.folder / f"{name}.lock").open("a") as file:
            fcntl.flock(file, mode)
            yield file


def _short_folder() -> Path:
    folder = Path(tempfile.gettempdir() if len(tempfile.gettempdir()) < 50 else "/tmp") / f"maestro-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise InfrastructureError(f"{folder} belongs to another user. Choose a shorter MAESTRO_HOME.")
    return folder
