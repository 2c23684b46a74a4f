"""`maestro run`: a controller in this process, and a worker process that lives as long as it does."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from redis import RedisError

from blackboard.board import Blackboard
from blackboard.errors import InfrastructureError
from blackboard.home import home, home_folder
from blackboard.jobs import Job, JobStatus
from blackboard.leases import revoke
from controller.logs import log_to
from controller.loop import drive
from harness.exchange import store_of
from knowledge_sources.job import lease_name

_MAX_RESTARTS = 20


class LocalWorker:
    """Serves only its own run's queues, so that the run is worked on with this command's keys and no other's."""

    def __init__(self, run_id: str, agents: int, redis_url: str | None) -> None:
        self.log = home_folder("runs", run_id) / "events.jsonl"
        self._argv = [sys.executable, "-P", "-m", "controller", "worker", "--pool", run_id, "--workers", str(agents)]
        self._env = os.environ | {"MAESTRO_HOME": str(home()), "MAESTRO_REDIS_URL": redis_url or ""}
        self._restarts = 0
        self._process = self._spawn()

    def revive(self) -> bool:
        """Start it again if it has died."""
        if self._process.poll() is None:
            return False
        self._restarts += 1
        if self._restarts > _MAX_RESTARTS:
            raise InfrastructureError(f"The worker process keeps dying. Its output is in {self.log}.")
        self._process = self._spawn()
        return True

    def kill(self) -> None:
        self._process.kill()  # all that it has done is on the blackboard
        self._process.wait()

    def _spawn(self) -> subprocess.Popen[bytes]:
        with self.log.open("a") as output:
            return subprocess.Popen(
                self._argv,
                stdin=subprocess.PIPE,  # it exits when this closes, however this process ends
                stdout=output,
                stderr=output,
                cwd=Path("/"),
                env=self._env,
                start_new_session=True,
            )


@contextmanager
def local_worker(run_id: str, agents: int, redis_url: str | None) -> Iterator[LocalWorker]:
    worker = LocalWorker(run_id, agents, redis_url)
    try:
        yield worker
    finally:
        worker.kill()


def carry_out(board: Blackboard, worker: LocalWorker, watch: Callable[[float], object]) -> None:
    """Drive the run until it stops. `watch` shows progress, for about as many seconds as it is given."""
    stop = threading.Event()
    with worker.log.open("a") as output, ThreadPoolExecutor(1) as pool:
        log_to(output)
        driving = pool.submit(drive, board, stop)
        try:
            while not driving.done():
                watch(0.25)
                if worker.revive():
                    _free_jobs(board)
        finally:
            stop.set()
            worker.kill()
            if (
                driving.exception() or driving.result()
            ):  # the run was this process's to drive, so what is left is its own
                with suppress(RedisError):
                    _free_jobs(board)
                store_of(board.run_id).remove_workspaces()
        if not driving.result():
            raise InfrastructureError(f"Another controller has taken run {board.run_id} over. See `maestro status`.")
    watch(0)


def _free_jobs(board: Blackboard) -> None:
    """Their worker is known to be gone, so nobody need wait for their leases to run out."""
    for job in board.all(Job):
        if job.status is JobStatus.RUNNING:
            revoke(board, lease_name(job.id))
