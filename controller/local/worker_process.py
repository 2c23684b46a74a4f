"""The worker process of `maestro run`. It serves only that run, so the run uses this command's keys and no other's.

It is started before anything is known of the run, is told on standard input what to serve, and ends when that closes.
This module is imported before all others, so it must stay light.
"""

import gc
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Self

from blackboard.errors import InfrastructureError
from blackboard.home import home, home_folder

_MAX_RESTARTS = 20
_GRACE_SECONDS = 2
_WARM = "--warm"
# glibc would give each thread a heap of its own. Python's threads take turns, so that only wastes memory.
_ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}


class LocalWorker:
    def __init__(self, redis_url: str | None, warm: bool = False) -> None:
        """Start the worker. With `warm`, it loads the model libraries even before it is assigned a run."""
        self._flags = [_WARM] if warm else []
        self.redis_url = redis_url  # The worker learns it with its run.
        self._env = _ONE_HEAP | os.environ | {"MAESTRO_HOME": str(home())}
        self._order = b""
        self._restarts = 0
        self._process = self._spawn()
        collect_rarely()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def assign(self, run_id: str, agents: int, warm: bool = False) -> None:
        """Give the worker its run. With `warm`, it loads the model libraries at once."""
        self.log = home_folder("runs", run_id) / "events.jsonl"
        self._order = json.dumps([self.redis_url, run_id, agents, warm, str(self.log)]).encode() + b"\n"
        self._tell()

    def revive(self) -> bool:
        """Start it again if it has died."""
        if self._process.poll() is None:
            return False
        if self._process.returncode:
            self._restarts += 1
        if self._restarts > _MAX_RESTARTS:
            raise InfrastructureError(f"The worker process keeps dying. Its output is in {self.log}.")
        self.end()
        self._process = self._spawn()
        self._tell()
        return True

    def end(self) -> None:
        """End the worker. All its work is on the blackboard, so it gets a moment only to end its commands."""
        with suppress(subprocess.TimeoutExpired):
            assert self._process.stdin
            self._process.stdin.close()
            self._process.wait(_GRACE_SECONDS if self._order else 0)
        self._process.kill()
        self._process.wait()

    def _spawn(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *self._flags],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            cwd="/",
            env=self._env,
            process_group=0,  # Ctrl-C is for the controller
        )

    def _tell(self) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `revive` sees to that
            self._process.stdin.write(self._order)


def collect_rarely() -> None:
    """Run the garbage collector less often. By default it takes a large share of the time that imports need."""
    gc.set_threshold(100_000, 20, 20)


def _serve() -> None:
    collect_rarely()
    gc.disable()  # as in `warm_up`

    from blackboard.server.connection import connect
    from controller.process_logging import log_to
    from knowledge_sources.runtime.worker import Worker, warm_up

    gc.freeze()
    gc.enable()
    warming = threading.Thread(target=warm_up, daemon=True)  # The first job brings the project up meanwhile.
    if _WARM in sys.argv:
        warming.start()
    if not (order := sys.stdin.readline()):
        return
    redis_url, run_id, agents, warm, log = json.loads(order)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), sys.stderr.fileno())
    log_to(sys.stderr)
    if warm and _WARM not in sys.argv:
        warming.start()
    with connect(redis_url) as redis:
        Worker(redis, run_id, agents).work(until=sys.stdin.read, drain=False)


if __name__ == "__main__":
    _serve()
    os._exit(0)  # taking litellm apart again would only cost time
