"""What becomes of a task that its author cannot finish."""

from blackboard.model.jobs import Decision
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus, Epoch, Failure
from blackboard.store.transaction import Transaction
from controller.engine import epochs
from knowledge_sources.settings import Settings
from knowledge_sources.verification.rulings import Appeal, has_critic


def escalate(tx: Transaction, epoch: Epoch, attempt: Attempt, settings: Settings) -> bool:
    """Called in EXEC for as long as the task is in REVIEW. Returns whether work on it is still under way."""
    task = tx.get(Requirement, attempt.task)
    if attempt.status is AttemptStatus.REJECTED and has_critic(settings):
        id = f"{task.id}-e{epoch.id}"
        if not tx.find(Appeal, id):
            tx.log("APPEAL", task.id, note=f"its gates sent it back {task.gate_failures + 1} times")
        appeal = tx.ensure(Appeal(id=id, task=task.id, attempt=attempt.id))
        if appeal.awaits_critic:
            return True
        if appeal.attempt == attempt.id and appeal.decision is Decision.APPROVED:
            task.feedback.insert(0, str(Failure(source="critic", message=appeal.reason)))
            epochs.start_attempt(tx, epoch, task, after=attempt)
            return True
        if appeal.decision is Decision.REJECTED:
            _add(task, attempt, Failure(source="critic", message=appeal.reason))
    if attempt.blocked and not any(attempt.blocked in failure.message for failure in attempt.inspection.failures):
        _add(task, attempt, Failure(source="scope", message=attempt.blocked))
    task.status = Status.BLOCKED if attempt.blocked else Status.FAILED
    tx.log("TASK_BLOCK" if attempt.blocked else "TASK_FAIL", task.id, status="failed", note=attempt.blocked)
    return False


def _add(task: Requirement, attempt: Attempt, failure: Failure) -> None:
    """Where the planner, the next attempt and the run's reason will show it first."""
    attempt.inspection.failures.insert(0, failure)
    task.feedback.insert(0, str(failure))
