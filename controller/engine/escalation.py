"""What becomes of a task that its author cannot finish."""

from blackboard.model.jobs import Decision
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus, Epoch, Failure
from blackboard.store.transaction import Transaction
from controller.engine import epochs
from knowledge_sources.settings import Settings
from knowledge_sources.verification.rulings.questions import Appeal, Dispute, Topic, has_critic

_STALLED_AFTER = 8  # attempts: by default, those under the first plan and one revision


def is_stalled(tx: Transaction, task: Requirement) -> bool:
    """Whether the same tests have failed in each of its latest attempts, so that more are not worth their cost."""
    if task.attempts < _STALLED_AFTER:
        return False
    latest = _attempts_of(tx, task)[-_STALLED_AFTER:]
    if (rounds := tx.run().rounds) and any(attempt.epoch <= rounds[-1].epoch for attempt in latest):
        return False  # The user has given advice since.
    failing = {_failing_tests(attempt) for attempt in latest}
    return len(failing) == 1 and all(failing)


def what_was_tried(tx: Transaction, task: Requirement) -> str:
    """Why the run gives up on a stalled task, and where its best attempt is."""
    attempts = [attempt for attempt in _attempts_of(tx, task) if _failing_tests(attempt)]
    best = min(reversed(attempts), key=lambda attempt: len(_failing_tests(attempt)))
    summaries = dict.fromkeys(" ".join(attempt.summary.split())[:150] for attempt in attempts if attempt.summary)
    tried = f" It tried: {'; '.join(list(summaries)[-_STALLED_AFTER:])}" if summaries else ""
    return (
        f"{task.id} made {_STALLED_AFTER} attempts in a row in which the same tests failed. "
        f"`maestro diff --task {best.id}` gives its best one.{tried}"
    )


def authors_can_mend(tx: Transaction, settings: Settings) -> bool:
    """Whether to try again with no new plan: each task is sent back for the first time, and has been told what to fix.

    A retry must be left for the planner after this one.
    """
    run = tx.run()
    are_all_assigned = all(failure.blamed or failure.source == "review" for failure in run.setback)
    if not run.mends_without_plan or not are_all_assigned or run.rollbacks >= settings.max_retries:
        return False
    for task in tx.many(Requirement, sorted({id for failure in run.setback for id in failure.blamed})):
        blamed = [each for each in _attempts_of(tx, task) if each.status is AttemptStatus.BLAMED]
        own = [failure for failure in run.setback if task.id in failure.blamed]
        if len(blamed) != 1 or not _was_told_what_to_fix(tx, blamed[0], own):
            return False
    return True


def _was_told_what_to_fix(tx: Transaction, attempt: Attempt, failures: list[Failure]) -> bool:
    """Whether the reviewer names only files that the attempt has changed, or the critic has upheld a failed check."""
    sources = {failure.source for failure in failures}
    if sources == {"review"}:
        named = {failure.path for failure in failures if failure.path}
        return bool(named) and named.issubset(attempt.changed)
    upheld = (each for each in tx.all(Dispute) if each.topic is Topic.CHECK and each.decision is Decision.REJECTED)
    return sources == {"criterion"} and any(each.attempt == attempt.id for each in upheld)


def _attempts_of(tx: Transaction, task: Requirement) -> list[Attempt]:
    found = (tx.find(Attempt, f"{task.id}-a{number}") for number in range(1, task.attempts + 1))
    return [attempt for attempt in found if attempt]


def _failing_tests(attempt: Attempt) -> frozenset[str]:
    return frozenset(failure.subject for failure in attempt.inspection.blocking if failure.source == "test_runner")


def escalate(tx: Transaction, epoch: Epoch, attempt: Attempt, settings: Settings) -> bool:
    """Decide what follows a failed attempt.

    Called in EXEC for as long as the task is in REVIEW. Returns whether work on it is still under way.
    """
    task = tx.get(Requirement, attempt.task)
    if attempt.status is AttemptStatus.REJECTED and has_critic(settings) and not is_stalled(tx, task):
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
    """Add the failure where the planner, the next attempt and the run's reason will show it first."""
    attempt.inspection.failures.insert(0, failure)
    task.feedback.insert(0, str(failure))
