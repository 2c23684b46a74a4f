"""Wakes knowledge sources, turns their bids into RQ jobs, and gives out again the jobs that were dropped."""

import time
from dataclasses import dataclass
from functools import partial

from blackboard.coordination import agenda
from blackboard.coordination.leases import are_held
from blackboard.coordination.presence import present
from blackboard.coordination.subscription import matching
from blackboard.model.jobs import Job, JobStatus, job_lease
from blackboard.model.run import SHARED_POOL, Run
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.engine.phases import OFFER
from knowledge_sources.registry import sources_of
from knowledge_sources.runtime.queues import enqueue, open_queue
from knowledge_sources.settings import PREFLIGHT, settings_of
from knowledge_sources.source import AGENT_QUEUE, Bid

JOB_BID = {"type": "job"}
MAX_CLAIMS = 20  # a job that kills every worker that takes it must not do so for ever

_CLAIM_SECONDS = 2  # between a worker taking a job off the queue and claiming it


@dataclass(frozen=True)
class _Sent:
    revision: int
    rq_id: str
    seen: float


class Dispatcher:
    def __init__(self, board: Blackboard, run: Run) -> None:
        self._board = board
        self._pool = run.pool
        self._sources = sources_of(run)
        self._agents = settings_of(run).workers
        self._open = board.ids(Job)  # oldest first
        self._known = set(self._open)
        self._sent: dict[tuple[str, str], _Sent] = {}  # by job and queue
        self._unserved: set[str] = set()
        self.watches = [pattern for source in self._sources.values() for pattern in source.watches]

    def wake(self, run: Run, changed: set[str] | None) -> None:
        """Let the sources that watch a changed key bid; with None, all of them."""
        self._agents = settings_of(run).workers  # `resume --workers` changes it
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
            accepted = [id for id in self._board.write(self._accept) if id not in self._known]
            self._known.update(accepted)
            self._open += accepted

    def reconcile_jobs(self) -> list[Job]:
        """See that each queued job is on its queue, and each running one has a worker. Returns the open jobs."""
        jobs = [job for job in self._board.many(Job, self._open) if job.status is not JobStatus.DONE]
        self._open = [job.id for job in jobs]
        running = [job for job in jobs if job.status is JobStatus.RUNNING]
        for job, held in zip(running, are_held(self._board, [job_lease(job.id) for job in running]), strict=True):
            if not held:
                self._board.write(partial(_take_back, seen=job))
        queued = [job for job in jobs if job.status is JobStatus.QUEUED]
        if self._pool != SHARED_POOL:
            for job in queued:
                self._keep_queued(job, PREFLIGHT if job.source == PREFLIGHT else job.queue)
        elif queued:
            at_work = sum(job.queue == AGENT_QUEUE and job.source != PREFLIGHT for job in running)
            self._share(queued, room=self._agents - at_work)
        return jobs

    def _share(self, queued: list[Job], room: int) -> None:
        """Queue waiting jobs.

        Each source has one job in line at a time, so runs take turns, however many tasks one of them has.
        """
        workers = [each for each in present(self._board.redis) if each.service == "worker" and each.pool == self._pool]
        for job in {job.source: job for job in reversed(queued)}.values():
            served = any(not each.roles or {job.queue, job.source} & set(each.roles) for each in workers)
            if not served and job.source not in self._unserved:
                self._unserved.add(job.source)
                self._board.log("JOB_WAIT", job.id, note=f"No worker takes {job.source} yet. Start `maestro worker`.")
            if job.queue == AGENT_QUEUE and served:
                if room <= 0:
                    continue
                room -= 1
            self._keep_queued(job, job.queue)
            if any(job.source in each.roles for each in workers):  # whoever claims it first has it
                self._keep_queued(job, job.source)

    def _accept(self, tx: Transaction) -> list[str]:
        bids = [Bid.model_validate(values) for values in agenda.take(tx, JOB_BID)]
        epoch = tx.run().epoch
        tx.many(Job, [bid.job for bid in bids])  # in one round trip
        for bid in bids:
            queue = self._sources[bid.source].queue
            tx.ensure(Job(id=bid.job, source=bid.source, subject=bid.subject, queue=queue, epoch=epoch))
            tx.log("JOB_QUEUE", bid.job, note=bid.source)
        return [bid.job for bid in bids]

    def _keep_queued(self, job: Job, name: str) -> None:
        sent = self._sent.get((job.id, name))
        now = time.monotonic()
        if sent and sent.revision == job.revision and now - sent.seen < _CLAIM_SECONDS:
            return
        queue = open_queue(self._board.redis, self._pool, name)
        if sent and queue.get_job_position(sent.rq_id) is not None:
            self._sent[job.id, name] = _Sent(job.revision, sent.rq_id, now)
        else:
            self._sent[job.id, name] = _Sent(job.revision, enqueue(queue, self._board.run_id, job.id), now)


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
        job.status = JobStatus.FAILED
        job.exit_code = 3
        job.error = f"{job.claims} workers died on the job {job.id}."
    tx.log("JOB_LOST", job.id, status="failed", note=f"its worker, {job.worker}, fell silent")
