"""Serves the gate queue: an attempt's tree in EXEC, the merged tree in VALID, the final commit in CHECK."""

from collections.abc import Iterator

from blackboard.model.run import Attempt, AttemptStatus, Epoch, Run, State
from blackboard.store.transaction import Change, Reader
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import BASE_JOB, GATEKEEPER
from knowledge_sources.source import GATE_QUEUE, Bid
from knowledge_sources.verification.baseline import examine_base
from knowledge_sources.verification.turns import awaiting


class Gatekeeper:
    name = GATEKEEPER
    queue = GATE_QUEUE
    watches: tuple[str, ...] = ("run", "epoch:*", "attempt:*")

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if run.prepared and not run.plan_only and run.is_in_first_work:
            yield Bid(job=BASE_JOB)
        if run.state is State.EXEC:
            for attempt in board.many(Attempt, list(board.get(Epoch, str(run.epoch)).attempts.values())):
                if attempt.status is AttemptStatus.SUBMITTED:
                    yield Bid(job=f"gates-{run.epoch}-{attempt.id}", subject=attempt.id)
        elif epoch := awaiting(board, run, self.name):
            yield Bid(job=f"valid-{epoch.id}", subject=epoch.id)
        elif run.state is State.CHECK and not run.plan_wanted and not board.tree().unfinished():
            yield Bid(job=f"check-{run.verdict_id}", subject=run.verdict_id)

    def act(self, work: Work) -> Change:
        if work.job.id == BASE_JOB:
            examine_base(work)
            return lambda tx: None
        from knowledge_sources.verification.gate_jobs import run_gate_job  # A controller only bids, and needs no gate.

        return run_gate_job(work)
