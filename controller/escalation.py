"""What becomes of a task that its author cannot finish."""

from blackboard.jobs import Decision
from blackboard.requirements import Requirement, Status
from blackboard.run import Attempt, AttemptStatus, Epoch, Failure
from blackboard.transaction import Transaction
from controller import epochs
from knowledge_sources.rulings import Appeal, has_critic
from knowledge_sources.settings import Settings


def escalate(tx: Transaction, epoch: Epoch, attempt: Attempt, settings: Settings) -> bool:
    """Called in EXEC for as long as the task is in REVIEW. Returns whether work on it is still under way."""
    node = tx.get(Requirement, attempt.task)
    if attempt.status is AttemptStatus.REJECTED and has_critic(settings):
        id = f"{node.id}-e{epoch.id}"
        if not tx.find(Appeal, id):
            tx.log("APPEAL", node.id, note=f"its gates sent it back {node.gate_failures + 1} times")
        appeal = tx.ensure(Appeal(id=id, task=node.id, attempt=attempt.id))
        if appeal.awaits_critic:
            return True
        if appeal.attempt == attempt.id and appeal.decision is Decision.APPROVED:
            node.feedback.insert(0, str(Failure(source="critic", message=appeal.reason)))
            epochs.start_attempt(tx, epoch, node, after=attempt)
            return True
        if appeal.decision is Decision.REJECTED:
            _add(node, attempt, Failure(source="critic", message=appeal.reason))
    if attempt.blocked and not any(attempt.blocked in failure.message for failure in attempt.inspection.failures):
        _add(node, attempt, Failure(source="scope", message=attempt.blocked))
    node.status = Status.BLOCKED if attempt.blocked else Status.FAILED
    tx.log("TASK_BLOCK" if attempt.blocked else "TASK_FAIL", node.id, status="failed", note=attempt.blocked)
    return False


def _add(node: Requirement, attempt: Attempt, failure: Failure) -> None:
    """Where the planner, the next attempt and the run's reason will show it first."""
    attempt.inspection.failures.insert(0, failure)
    node.feedback.insert(0, str(failure))
