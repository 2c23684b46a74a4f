"""The state machine.

    PLAN -> ASSIGN -> EXEC -> VALID -> COMMIT -> CHECK -> DONE
      ^                         | roll back         | work left
      +-------------------------+-------------------+

Each phase is a function of the blackboard alone and runs in one transaction, so any controller can take
over any run. It returns the next phase, or None while it waits for a knowledge source.
Git runs between transactions, in `merge` and `delivery`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from blackboard.coordination import agenda
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import AttemptStatus, Failure, State, Verdict
from blackboard.store.transaction import Transaction
from controller.engine import epochs
from controller.engine.escalation import authors_can_mend, escalate, is_stalled, what_was_tried
from controller.engine.instruction_routing import route_instructions
from controller.engine.scheduler import schedule
from controller.views.text.excerpts import assertion_first
from harness.policy.settings import Policy
from knowledge_sources.settings import Settings
from knowledge_sources.source import Bid
from knowledge_sources.verification.turns import judges_due

OFFER = {"type": "offer"}


@dataclass(frozen=True)
class PhaseContext:
    settings: Settings
    policy: Policy


def plan(tx: Transaction, context: PhaseContext) -> State | None:
    run = tx.run()
    if not run.prepared or run.plan_wanted:
        return None
    tree = tx.tree()
    if not tree.requirements:
        return State.FAIL  # the planner has given the reason
    run.reason = ""
    for task in tree.tasks:
        if task.status is Status.FAILED:
            task.status = Status.PENDING
    return State.ASSIGN


def assign(tx: Transaction, context: PhaseContext) -> State | None:
    run = tx.run()
    ready = tx.ready()
    if run.merging:  # Until it has landed, other tasks have no tree to start from.
        ready = [task for task in ready if task.id == run.merging.task]
    if not ready:
        return State.CHECK
    limit = context.settings.max_epochs
    allowed = limit + len(run.instructions)  # Each may take an epoch and a plan of its own.
    plans = run.plans - (run.rounds[-1].plans if run.rounds else 0)
    if run.epoch - run.epochs_undone - run.productive_epochs >= allowed or plans > allowed:
        return _fail(tx, f"Work is left after max_epochs ({limit}).")
    if not (assignments := schedule(ready, map(Bid.model_validate, agenda.take(tx, OFFER)), context.policy)):
        return None
    epochs.begin(tx, assignments, context.policy)
    for task, _ in assignments:
        for ancestor in tx.many(Requirement, tx.path_of(task)[1:-1]):
            ancestor.status = Status.IN_PROGRESS
    return State.EXEC


def execute(tx: Transaction, context: PhaseContext) -> State | None:
    epoch = epochs.current_epoch(tx)
    under_way = False
    tx.many(Requirement, list(epoch.attempts))  # in one round trip
    for attempt in epochs.attempts_of(tx, epoch):
        task = tx.get(Requirement, attempt.task)
        if attempt.status in (AttemptStatus.WORKING, AttemptStatus.SUBMITTED):
            under_way = True
        elif attempt.status is AttemptStatus.PASSED:
            under_way |= epochs.remind(tx, epoch, task, attempt)
        elif task.status is Status.REVIEW and not epochs.fall_back(tx, epoch, attempt):
            failures = attempt.inspection.failures
            epochs.send_back(task, attempt.inspection.blocking + [each for each in failures if each.advice])
            may_retry = task.gate_failures < context.settings.qa_retry_limit and not is_stalled(tx, task)
            if attempt.status is AttemptStatus.REJECTED and may_retry:
                task.gate_failures += 1
                epochs.start_attempt(tx, epoch, task, after=attempt)
                under_way = True
            else:
                under_way |= escalate(tx, epoch, attempt, context.settings)
    return None if under_way else State.VALID


def validate(tx: Transaction, context: PhaseContext) -> State | None:
    run = tx.run()
    epoch = epochs.current_epoch(tx)
    if epochs.awaiting_merge(tx, epoch):
        return None
    if epoch.merged and judges_due(tx, run, epoch):
        return None
    if epoch.merged and not any(failure.blocks for failure in epoch.failures):
        return State.COMMIT
    epochs.roll_back(tx, epoch)
    if run.rollbacks > context.settings.max_retries:
        return _fail(tx, f"The retry budget is spent (max_retries is {context.settings.max_retries}).")
    return _replan(tx, context)


def commit(tx: Transaction, context: PhaseContext) -> State:
    epochs.commit(tx, epochs.current_epoch(tx))
    route_instructions(tx, context.settings)
    return State.CHECK


def check(tx: Transaction, context: PhaseContext) -> State | None:
    run = tx.run()
    tree = tx.tree()
    if any(task.status is Status.FAILED for task in tree.tasks):
        return _replan(tx, context)
    if run.plan_wanted or any(not run.merging or task.id == run.merging.task for task in tree.ready()):
        return State.PLAN
    if stuck := tree.unfinished():
        run.setback = [
            Failure(source="check", message=" ".join([f"{n.id} is {n.status}.", *n.feedback])) for n in stuck
        ]
    elif not (verdict := tx.find(Verdict, run.verdict_id)):
        return None
    elif route_instructions(tx, context.settings):
        run.setback = verdict.inspection.failures
        return State.PLAN
    elif verdict.inspection.failures:
        run.setback = verdict.inspection.failures
    else:
        run.owed = []
        run.reason = "Every task is done, and the final commit passed its checks."
        return State.DONE
    if run.user_planned or run.last_chance:
        return _fail(tx, "The final check is not met.")
    run.last_chance = True
    return _replan(tx, context)


def _replan(tx: Transaction, context: PhaseContext) -> State:
    run = tx.run()
    if stalled := [task for task in tx.tree().tasks if task.status is Status.FAILED and is_stalled(tx, task)]:
        return _fail(tx, what_was_tried(tx, stalled[0]))
    has_a_cause = any(each.blamed or each.source != "review" for each in run.setback)
    run.plan_wanted |= not run.user_planned and has_a_cause and not authors_can_mend(tx, context.settings)
    return State.PLAN


def _fail(tx: Transaction, why: str) -> State:
    run = tx.run()
    lines = [f"{', '.join(each.blamed)} {each}".strip() for each in run.setback[: epochs.MAX_FEEDBACK]]
    run.reason = "\n".join([why, *map(assertion_first, lines)])
    return State.FAIL


PHASES: dict[State, Callable[[Transaction, PhaseContext], State | None]] = {
    State.PLAN: plan,
    State.ASSIGN: assign,
    State.EXEC: execute,
    State.VALID: validate,
    State.COMMIT: commit,
    State.CHECK: check,
}
