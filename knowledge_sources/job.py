"""What an RQ job does: claim a blackboard job under a lease, let its source act, and record the end."""

import os
import socket
import time

import structlog
from redis import RedisError
from rq import get_current_job

from blackboard.board import Blackboard
from blackboard.errors import LeaseLost, MaestroError, NeedsPerson
from blackboard.jobs import Approval, Decision, Job, JobStatus
from blackboard.leases import lease
from blackboard.transaction import Transaction
from harness.budget import release
from knowledge_sources.registry import sources_of
from knowledge_sources.work import AwaitsApproval, Work

log = structlog.get_logger()


def lease_name(job_id: str) -> str:
    return f"job:{job_id}"


def perform(run_id: str, job_id: str) -> None:
    """The same job may be on the queue twice. Only one copy gets the lease, and only while the job is queued."""
    current = get_current_job()
    assert current
    board = Blackboard(current.connection, run_id)
    if not (job := board.find(Job, job_id)):
        return
    with (
        structlog.contextvars.bound_contextvars(run=run_id, job=job_id, source=job.source),
        lease(board.acting_as(job.source, job_id), lease_name(job_id)) as fenced,
    ):
        try:
            if fenced and fenced.write(lambda tx: _claim(tx, job_id)):
                _work(fenced, job)
        except (LeaseLost, RedisError) as error:  # the controller gives the job out again
            log.warning("job_abandoned", cause=str(error))


def _claim(tx: Transaction, job_id: str) -> bool:
    job = tx.get(Job, job_id)
    if job.status is not JobStatus.QUEUED or tx.run().state.stopped:
        return False
    job.status, job.worker = JobStatus.RUNNING, f"{socket.gethostname()}:{os.getpid()}"
    job.claims += 1
    job.started = job.started or time.time()
    release(tx, job_id)
    tx.log("JOB_START", job_id, note=job.worker)
    return True


def _work(board: Blackboard, job: Job) -> None:
    log.info("job_started")
    try:
        work = Work(board, job)
        work.journal.defer(sources_of(work.run)[job.source].act(work))
        work.journal.flush(lambda tx: _end(tx, job.id, None))
        log.info("job_done")
    except (LeaseLost, RedisError):
        raise
    except Exception as error:
        log.warning("job_stopped", cause=str(error), exc_info=not isinstance(error, MaestroError))
        cause = error if isinstance(error, MaestroError) else MaestroError(f"{job.source} failed: {error!r}")
        board.write(lambda tx: _end(tx, job.id, cause))


def _end(tx: Transaction, job_id: str, error: MaestroError | None) -> None:
    job = tx.get(Job, job_id)
    job.status, job.ended, job.error = JobStatus.DONE, time.time(), ""
    if error:
        release(tx, job_id)
        job.status = JobStatus.WAITING if isinstance(error, NeedsPerson) else JobStatus.FAILED
        job.error, job.exit_code = str(error), error.exit_code
    if isinstance(error, AwaitsApproval) and tx.get(Approval, error.id).decision is not Decision.PENDING:
        job.status = JobStatus.QUEUED  # the person was quicker than this write
    tx.log("JOB_END", job_id, status=job.status.lower(), error=job.error)
