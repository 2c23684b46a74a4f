"""`maestro run`: a controller in this process, beside a worker process that lives as long as it does."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from io import TextIOWrapper

from redis import RedisError

from blackboard.coordination.leases import CONTROLLER, revoke
from blackboard.errors import InfrastructureError
from blackboard.model.jobs import Job, JobStatus, job_lease
from blackboard.store.board import Blackboard
from controller.engine.loop import drive_under_lease
from controller.local.worker_process import LocalWorker
from controller.process_logging import log_to
from controller.runs.cancel_and_resume import undriven
from harness.git.transport import store_of
from knowledge_sources.runtime.queues import remove_queues

Watch = Callable[[float], object]
"""Shows progress. It returns at the next event, or after the seconds that it is given."""


def drive_with_worker(board: Blackboard, worker: LocalWorker, watch: Watch) -> None:
    """Drive the run until it stops. The lease is kept until all is cleared away, so the next process waits for that."""
    stop = threading.Event()
    with (
        undriven(board.acting_as(CONTROLLER)) as fenced,
        worker.log.open("ab", buffering=0) as output,
        ThreadPoolExecutor(1) as pool,
    ):
        log_to(TextIOWrapper(output, write_through=True))
        driving = pool.submit(drive_under_lease, fenced, stop)
        try:
            while not driving.done() and not board.run().state.stopped:
                if worker.revive():
                    _free_jobs(board)
                watch(0.5)
            if board.run().cancelled:
                worker.end()  # at once, as the controller may still have a notice to send
            wait([driving])
        finally:
            stop.set()
            worker.end()
            if driving.exception() or driving.result():  # the run was this process's, so what is left is its own
                with suppress(RedisError, InfrastructureError):
                    _free_jobs(board)
                    remove_queues(board.redis, board.run_id)
                store_of(board.run_id).remove_workspaces()
        if not driving.result():
            raise InfrastructureError(f"Another controller has taken run {board.run_id} over. See `maestro status`.")
    watch(0)


def _free_jobs(board: Blackboard) -> None:
    """Release the leases of jobs whose worker is known to be gone, so that nobody waits for them to run out."""
    for job in board.all(Job):
        if job.status is JobStatus.RUNNING:
            revoke(board, job_lease(job.id))
