"""Serves the gate queue: an attempt's tree in EXEC, the merged tree in VALID, the final commit in CHECK."""

from collections.abc import Iterator

from blackboard.model.run import Attempt, AttemptStatus, Epoch, Failure, Inspection, Run, State, Verdict
from blackboard.store.transaction import Change, Reader, Transaction
from harness.git.merging import with_conflict_markers
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import BASE_JOB, GATEKEEPER
from knowledge_sources.source import GATE_QUEUE, Bid
from knowledge_sources.verification.baseline import examine_base
from knowledge_sources.verification.blame import assign_blame
from knowledge_sources.verification.inspector import Inspector
from knowledge_sources.verification.proof.coverage import report_coverage
from knowledge_sources.verification.proof.every_task import ProofJudge
from knowledge_sources.verification.turns import awaiting, log_inspection, merged_attempts, record
from knowledge_sources.verification.verdict import judge_run


class Gatekeeper:
    name = GATEKEEPER
    queue = GATE_QUEUE
    watches: tuple[str, ...] = ("run", "epoch:*", "attempt:*")

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if run.prepared and not run.plan_only and run.epoch <= 1 and run.state in (State.PLAN, State.EXEC):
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
        jobs = {BASE_JOB: _base, "gates": _attempt, "valid": _epoch, "check": _final}
        return jobs[work.job.id.partition("-")[0]](work)


def _base(work: Work) -> Change:
    examine_base(work)
    return lambda tx: None


def _attempt(work: Work) -> Change:
    attempt = work.board.get(Attempt, work.job.subject)
    inspector = Inspector(work, [attempt])
    inspection = _unresolved_conflicts(work, attempt) or inspector.alone()
    if work.settings.qa_gates.test_runner and not inspection.blocking:
        ProofJudge(inspector, inspection).judge_attempt()
    inspection.failures += [failure for failure in attempt.inspection.failures if failure.source == "harness"]

    def write(tx: Transaction) -> None:
        gated = tx.get(Attempt, attempt.id)
        gated.inspection = inspection
        gated.status = AttemptStatus.REJECTED if inspection.blocking else AttemptStatus.PASSED
        log_inspection(tx, "GATE_RESULT", attempt.id, inspection)

    return write


def _unresolved_conflicts(work: Work, attempt: Attempt) -> Inspection | None:
    """No gate would notice markers that are left in prose or data."""
    if not work.run.merging:
        return None
    paths = with_conflict_markers(work.transport.obtain(attempt.commit), attempt.commit, work.run.merging.conflicts)
    failures = [Failure(source="merge", path=path, message="It still has conflict markers.") for path in paths]
    return Inspection(failures=failures) if failures else None


def _epoch(work: Work) -> Change:
    epoch = work.board.get(Epoch, work.job.subject)
    inspector = Inspector(work, merged_attempts(work.board, epoch.id))
    inspection = inspector.merged(epoch.merged, epoch.base)
    assign_blame(inspector, epoch, inspection.blocking)
    if work.settings.qa_gates.test_runner and not inspection.blocking:
        ProofJudge(inspector, inspection).judge_tree(epoch.merged)
    if not inspection.blocking:
        report_coverage(work, inspector.attempts, epoch.merged)
    return lambda tx: record(tx, epoch.id, inspection)


def _final(work: Work) -> Change:
    verdict: Verdict = judge_run(work)

    def write(tx: Transaction) -> None:
        tx.put(verdict)
        log_inspection(tx, "VERDICT", verdict.commit[:12], verdict.inspection)

    return write
