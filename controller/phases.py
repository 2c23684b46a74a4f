"""The state machine.

    PLAN -> ASSIGN -> EXEC -> VALID -> COMMIT -> CHECK -> DONE
      ^                         | roll back         | work left
      +-------------------------+-------------------+

Each phase is a function of the blackboard alone and runs in one transaction, so any controller can take
over any run. It returns the next phase, or None while a knowledge source has yet to answer.
"""

from collections.abc import Callable
from dataclasses import dataclass

from blackboard import agenda
from blackboard.requirements import Requirement, Status
from blackboard.run import AttemptStatus, Failure, State, Verdict
from blackboard.transaction import Transaction
from controller import epochs
from controller.escalation import escalate
from controller.scheduler import schedule
from harness.exchange import Exchange
from harness.policy import Policy
from knowledge_sources.judging.turns import next_judge
from knowledge_sources.settings import Settings
from knowledge_sources.source import Bid

OFFER = {"type": "offer"}


@dataclass(frozen=True)
class Rules:
    settings: Settings
    policy: Policy
    exchange: Exchange


def plan(tx: Transaction, rules: Rules) -> State | None:
    run = tx.run()
    if not run.prepared or run.plan_wanted:
        return None
    tree = tx.tree()
    if not tree.nodes:
        return State.FAIL  # the planner has given the reason
    run.reason = ""
    for leaf in tree.leaves:
        if leaf.status is Status.FAILED:
            leaf.status = Status.PENDING
    return State.ASSIGN


def assign(tx: Transaction, rules: Rules) -> State | None:
    run = tx.run()
    ready = tx.ready()
    if not ready:
        return State.CHECK
    if run.epoch - run.epochs_undone >= rules.settings.max_epochs:
        return _fail(tx, f"Work is left after max_epochs ({rules.settings.max_epochs}).")
    if not (assignments := schedule(ready, map(Bid.model_validate, agenda.take(tx, OFFER)), rules.policy)):
        return None
    epochs.begin(tx, assignments, rules.policy, rules.exchange)
    for node, _ in assignments:
        for ancestor in tx.many(Requirement, tx.path_of(node)[1:-1]):
            ancestor.status = Status.IN_PROGRESS
    return State.EXEC


def execute(tx: Transaction, rules: Rules) -> State | None:
    epoch = epochs.current_epoch(tx)
    under_way = False
    tx.many(Requirement, list(epoch.attempts))  # in one round trip
    for attempt in epochs.attempts_of(tx, epoch):
        node = tx.get(Requirement, attempt.task)
        if attempt.status in (AttemptStatus.WORKING, AttemptStatus.SUBMITTED):
            under_way = True
        elif attempt.status is not AttemptStatus.PASSED and node.status is Status.REVIEW:
            failures = attempt.inspection.failures
            epochs.send_back(node, attempt.inspection.blocking + [each for each in failures if each.advice])
            if attempt.status is AttemptStatus.REJECTED and node.gate_failures < rules.settings.qa_retry_limit:
                node.gate_failures += 1
                epochs.start_attempt(tx, epoch, node, after=attempt)
                under_way = True
            else:
                under_way |= escalate(tx, epoch, attempt, rules.settings)
    return None if under_way else State.VALID


def validate(tx: Transaction, rules: Rules) -> State | None:
    run = tx.run()
    epoch = epochs.current_epoch(tx)
    if not epoch.merged and any(each.status is AttemptStatus.PASSED for each in epochs.attempts_of(tx, epoch)):
        epochs.merge(tx, epoch, rules.exchange)
    if epoch.merged and next_judge(run, epoch):
        return None
    if epoch.merged and not any(failure.blocks for failure in epoch.failures):
        return State.COMMIT
    epochs.roll_back(tx, epoch)
    if run.rollbacks > rules.settings.max_retries:
        return _fail(tx, f"The retry budget is spent (max_retries is {rules.settings.max_retries}).")
    return _replan(tx)


def commit(tx: Transaction, rules: Rules) -> State:
    epochs.commit(tx, epochs.current_epoch(tx))
    return State.CHECK


def check(tx: Transaction, rules: Rules) -> State | None:
    run = tx.run()
    tree = tx.tree()
    if any(leaf.status is Status.FAILED for leaf in tree.leaves):
        return _replan(tx)
    if tree.ready():
        return State.PLAN
    if stuck := tree.unfinished():
        run.setback = [
            Failure(source="check", message=" ".join([f"{n.id} is {n.status}.", *n.feedback])) for n in stuck
        ]
    elif not (verdict := tx.find(Verdict, run.verdict_id)):
        return None
    elif verdict.inspection.failures:
        run.setback = verdict.inspection.failures
    else:
        run.owed = []
        run.reason = "Every task is done, and the final commit passed its checks."
        return State.DONE
    if run.user_planned or run.last_chance:
        return _fail(tx, "The final check is not met.")
    run.last_chance = True
    return _replan(tx)


def _replan(tx: Transaction) -> State:
    run = tx.run()
    run.plan_wanted = not run.user_planned and any(each.blamed or each.source != "review" for each in run.setback)
    return State.PLAN


def _fail(tx: Transaction, why: str) -> State:
    run = tx.run()
    lines = [f"{', '.join(each.blamed)}{' ' * bool(each.blamed)}{each}" for each in run.setback[: epochs.MAX_FEEDBACK]]
    run.reason = "\n".join([why, *lines])
    return State.FAIL


PHASES: dict[State, Callable[[Transaction, Rules], State | None]] = {
    State.PLAN: plan,
    State.ASSIGN: assign,
    State.EXEC: execute,
    State.VALID: validate,
    State.COMMIT: commit,
    State.CHECK: check,
}
