"""Wakes knowledge sources, turns their bids into RQ jobs, and gives out again the jobs that were dropped."""

import time
from dataclasses import dataclass

from blackboard import agenda
from blackboard.board import Blackboard
from blackboard.jobs import Job, JobStatus
from blackboard.leases import is_held
from blackboard.run import Run
from blackboard.subscription import matching
from blackboard.transaction import Transaction
from controller.phases import OFFER
from knowledge_sources.job import lease_name
from knowledge_sources.queues import enqueue, open_queue
from knowledge_sources.registry import sources_of
from knowledge_sources.source import Bid

JOB_BID = {"type": "job"}
MAX_CLAIMS = 20  # a job that kills every worker that takes it must not do so for ever

_CLAIM_SECONDS = 3  # between a worker taking a job off the queue and claiming it


@dataclass(frozen=True)
class _Sent:
    revision: int
    rq_id: str
    seen: float


class Dispatcher:
    def __init__(self, board: Blackboard, run: Run) -> None:
        self._board, self._pool, self._sources = board, run.pool, sources_of(run)
        self._known = set(board.ids(Job))
        self._open = set(self._known)
        self._sent: dict[str, _Sent] = {}
        self.watches = [pattern for source in self._sources.values() for pattern in source.watches]

    def wake(self, run: Run, changed: set[str] | None) -> None:
        """Let the sources that watch a changed key bid; with None, all of them."""
        bids = [
            bid.model_copy(update={"source": source.name})
            for source in self._sources.values()
            if changed is None or matching(changed, source.watches)
            for bid in source.precondition(self._board, run)
            if bid.job not in self._known
        ]
        if bids:
            self._board.write(lambda tx: _post(tx, bids))
        if changed is None or any(bid.job for bid in bids):
            accepted = self._board.write(self._accept)
            self._known |= accepted
            self._open |= accepted

    def tend(self) -> list[Job]:
        """See that each queued job is on its queue, and each running one has a worker. Returns the open jobs."""
        jobs = [job for job in self._board.many(Job, sorted(self._open)) if job.status is not JobStatus.DONE]
        self._open = {job.id for job in jobs}
        for job in jobs:
            if job.status is JobStatus.QUEUED:
                self._keep_queued(job)
            elif job.status is JobStatus.RUNNING and not is_held(self._board, lease_name(job.id)):
                self._board.write(lambda tx, job=job: _take_back(tx, job))  # type: ignore[misc]
        return jobs

    def _accept(self, tx: Transaction) -> set[str]:
        bids = [Bid.model_validate(values) for values in agenda.take(tx, JOB_BID)]
        for bid in bids:
            tx.ensure(Job(id=bid.job, source=bid.source, subject=bid.subject, queue=self._sources[bid.source].queue))
            tx.log("JOB_QUEUE", bid.job, note=bid.source)
        return {bid.job for bid in bids}

    def _keep_queued(self, job: Job) -> None:
        queue, sent, now = (
            open_queue(self._board.redis, self._pool, job.queue),
            self._sent.get(job.id),
            time.monotonic(),
        )
        if not sent or sent.revision != job.revision:
            self._sent[job.id] = _Sent(job.revision, enqueue(queue, self._board.run_id, job.id), now)
        elif now - sent.seen > _CLAIM_SECONDS:
            waiting = queue.get_job_position(sent.rq_id) is not None
            self._sent[job.id] = _Sent(
                job.revision, sent.rq_id if waiting else enqueue(queue, self._board.run_id, job.id), now
            )


def _post(tx: Transaction, bids: list[Bid]) -> None:
    for bid in bids:
        agenda.post(tx, (JOB_BID if bid.job else OFFER) | bid.model_dump(), id=bid.job or f"{bid.subject}/{bid.source}")
    tx.log("BID", ", ".join(f"{bid.source} for {bid.job or bid.subject}" for bid in bids))


def _take_back(tx: Transaction, seen: Job) -> None:
    job = tx.get(Job, seen.id)
    if job.revision != seen.revision:
        return
    job.status = JobStatus.QUEUED
    if job.claims >= MAX_CLAIMS:
        job.status, job.exit_code, job.error = JobStatus.FAILED, 3, f"{job.claims} workers died on the job {job.id}."
    tx.log("JOB_LOST", job.id, status="failed", note=f"its worker, {job.worker}, fell silent")
