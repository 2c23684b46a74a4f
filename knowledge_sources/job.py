"""What an RQ job does: claim a blackboard job under a lease, let its source act, and record the end."""

import time
from dataclasses import replace

import structlog
from redis import OutOfMemoryError, RedisError
from rq import get_current_job

from blackboard.coordination.leases import lease
from blackboard.coordination.presence import process_id
from blackboard.errors import CapReached, InfrastructureError, LeaseLost, MaestroError, NeedsPerson, UsageError
from blackboard.home import home_folder, need_room
from blackboard.model.jobs import Approval, Decision, Job, JobStatus, job_lease
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from harness.budget import forfeit, release
from harness.sandbox.cancellation import Cancellation
from knowledge_sources.registry import sources_of
from knowledge_sources.runtime.replay_journal import ReplayJournal
from knowledge_sources.runtime.rights import rights_of
from knowledge_sources.runtime.work import AwaitsApproval, Work
from knowledge_sources.verification.rulings.questions import AwaitsCritic

log = structlog.get_logger()

_under_way: set[Cancellation] = set()


def perform(run_id: str, job_id: str) -> None:
    """The same job may be on the queue twice. Only one copy gets the lease, and only while the job is queued."""
    current = get_current_job()
    assert current
    board = Blackboard(current.connection, run_id)
    if not (job := board.find(Job, job_id)) or job.status is not JobStatus.QUEUED:
        return
    cancellation = Cancellation()
    with (
        structlog.contextvars.bound_contextvars(run=run_id, job=job_id, source=job.source),
        lease(board.acting_as(job.source, job_id), job_lease(job_id), on_loss=cancellation) as fenced,
        cancellation.scope(),
    ):
        try:
            _under_way.add(cancellation)
            if fenced and fenced.write(lambda tx: _claim(tx, job_id)):
                _work(fenced, job)
        except (LeaseLost, RedisError) as error:  # the controller gives the job out again
            log.warning("job_abandoned", cause=str(error))
        finally:
            _under_way.remove(cancellation)


def cancel_all_commands() -> None:
    """End the commands of every job of this process, which is about to exit."""
    for cancellation in _under_way.copy():
        cancellation()


def _claim(tx: Transaction, job_id: str) -> bool:
    job = tx.find(Job, job_id)
    if not job or job.status is not JobStatus.QUEUED or tx.run().state.stopped:
        return False
    job.status = JobStatus.RUNNING
    job.worker = process_id()
    job.claims += 1
    job.activity = ""
    job.started = job.started or time.time()
    if job.ended:
        job.pauses = [*job.pauses, (job.ended, time.time())]
        job.ended = 0
    forfeit(tx, job_id)
    tx.log("JOB_START", job_id, note=job.worker)
    return True


def _work(board: Blackboard, job: Job) -> None:
    log.info("job_started")
    try:
        if not (source := sources_of(board.run()).get(job.source)):
            raise UsageError(f"The worker {process_id()} has no knowledge source {job.source}. Install it there.")
        work = Work(replace(board, rights=rights_of(source, job, board)), job)
        if work.run.replays:
            work.journal = ReplayJournal(work.board, job.id, work.run.replays)
        work.journal.defer(source.act(work))
        need_room(home_folder())
        work.journal.flush(lambda tx: _end(tx, job.id, None))
        log.info("job_done")
    except Exception as error:
        if isinstance(error, LeaseLost | RedisError) and not isinstance(error, OutOfMemoryError):
            raise
        log.warning("job_stopped", cause=str(error), exc_info=not isinstance(error, MaestroError))
        cause = _explained(job, error)
        board.write(lambda tx: _end(tx, job.id, cause))


def _explained(job: Job, error: Exception) -> MaestroError:
    if isinstance(error, OutOfMemoryError):  # it may still take a small write, and another try would fail the same way
        return InfrastructureError(f"Redis has too little memory for the result of {job.id}. Make room, then resume.")
    try:
        need_room(home_folder())  # a full disk shows as any kind of error
    except MaestroError as full:
        return full
    what = f"{job.source} failed: {error if isinstance(error, OSError) else repr(error)}"
    return error if isinstance(error, MaestroError) else MaestroError(what)


def _end(tx: Transaction, job_id: str, error: MaestroError | None) -> None:
    job = tx.get(Job, job_id)
    job.status = JobStatus.DONE
    job.ended = time.time()
    job.error = ""
    job.activity = ""
    job.at_cap = isinstance(error, CapReached)
    if error:
        release(tx, job_id)
        job.status = JobStatus.WAITING if isinstance(error, NeedsPerson) else JobStatus.FAILED
        job.error = str(error)
        job.exit_code = error.exit_code
    if isinstance(error, AwaitsApproval) and tx.get(Approval, error.id).decision is not Decision.PENDING:
        job.status = JobStatus.QUEUED  # the person was quicker than this write
    if isinstance(error, AwaitsCritic) and error.is_over(tx):
        job.status = JobStatus.QUEUED
    tx.log("JOB_END", job_id, status=job.status.lower(), error=job.error)
