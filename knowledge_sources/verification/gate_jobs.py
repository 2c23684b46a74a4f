"""The gatekeeper's jobs: an attempt, the merged tree and the final commit."""

from blackboard.model.run import Attempt, AttemptStatus, Epoch, Failure, Inspection, Verdict
from blackboard.store.transaction import Change, Transaction
from harness.git.merging import with_conflict_markers
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.blame import assign_blame
from knowledge_sources.verification.inspector import Inspector
from knowledge_sources.verification.proof.coverage import report_coverage
from knowledge_sources.verification.proof.every_task import ProofJudge
from knowledge_sources.verification.turns import log_inspection, merged_attempts, record
from knowledge_sources.verification.verdict import judge_run


def run_gate_job(work: Work) -> Change:
    jobs = {"gates": _attempt, "valid": _epoch, "check": _final}
    return jobs[work.job.id.partition("-")[0]](work)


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
