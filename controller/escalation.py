"""What becomes of a task that its author cannot finish."""

from blackboard.requirements import Requirement, Status
from blackboard.run import Attempt, Epoch
from blackboard.transaction import Transaction
from knowledge_sources.settings import Settings


def escalate(tx: Transaction, epoch: Epoch, attempt: Attempt, settings: Settings) -> bool:
    """Called in EXEC for as long as the task is in REVIEW. Returns whether work on it is still under way."""
    tx.get(Requirement, attempt.task).status = Status.FAILED
    tx.log("TASK_FAIL", attempt.task, status="failed")
    return False
