"""`maestro rollback`: returns a run to a snapshot. The log and the money spent stay as they are."""

from blackboard.coordination.agenda import Entry
from blackboard.coordination.leases import fence_out
from blackboard.coordination.wishes import Action, make_wish
from blackboard.errors import UsageError, suggestion
from blackboard.model.contracts import Contract
from blackboard.model.entity import Entity
from blackboard.model.jobs import Approval, Job, JobStatus, job_lease
from blackboard.model.memory import Memory
from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt, AttemptStatus, Epoch, EpochOutcome, State
from blackboard.store.board import Blackboard
from blackboard.store.snapshots import Snapshot, take_snapshot, unlanded_id
from blackboard.store.transaction import Transaction
from controller.engine.branch_delivery import write_and_deliver
from controller.engine.stop_and_reopen import suspend
from controller.runs.cancel_and_resume import undriven
from harness.budget import release
from knowledge_sources.verification.rulings.questions import CASES

_RESTORED: tuple[type[Entity], ...] = (Requirement, Contract, Memory)
_RUN_FIELDS = (
    *("head", "owed", "setback", "assumptions", "rollbacks", "productive_epochs"),
    *("last_chance", "plan_wanted", "instructions_planned"),
)


def rewind(board: Blackboard, epoch: int | None) -> None:
    """Take the run back to the end of an epoch. With no epoch, undo the latest one that the run's head rests on."""
    with undriven(board) as fenced:
        write_and_deliver(fenced, lambda tx: _rewind(tx, _chosen(tx, epoch)))


def _chosen(tx: Transaction, epoch: int | None) -> Snapshot:
    if epoch is None:
        if not (committed := [each.id for each in tx.all(Epoch) if each.outcome is EpochOutcome.COMMITTED]):
            raise UsageError(f"Run {tx.run_id} has no committed epoch to undo.")
        epoch = int(["0", *committed][-2])
    if not (snapshot := tx.find(Snapshot, str(epoch))):
        choices = suggestion("", filter(str.isdigit, tx.ids(Snapshot)))
        raise UsageError(f"Run {tx.run_id} has no snapshot of epoch {epoch}: only committed epochs do. {choices}")
    if (rounds := tx.run().rounds) and epoch <= rounds[-1].epoch:
        raise UsageError(
            f"Epoch {epoch} lies before the latest `continue` or `update` of run {tx.run_id}, and a rollback does not "
            "undo those. Ask for the change with `maestro continue`."
        )
    return snapshot


def _rewind(tx: Transaction, snapshot: Snapshot) -> None:
    if any(epoch.outcome is EpochOutcome.OPEN for epoch in tx.all(Epoch)):
        take_snapshot(tx, unlanded_id(tx.run().epoch))
    for kind in _RESTORED:
        kept = {entity.id for entity in snapshot.all(kind)}
        for entity in tx.all(kind):
            if entity.id not in kept:
                tx.remove(entity)
        tx.put_all(snapshot.all(kind))
    for epoch in tx.all(Epoch):
        if epoch.outcome is not EpochOutcome.ROLLED_BACK:
            epoch.outcome = EpochOutcome.UNDONE
    for attempt in tx.all(Attempt):
        attempt.status = AttemptStatus.UNDONE
        if task := tx.find(Requirement, attempt.task):  # an attempt's id, and so its record, is never used twice
            task.attempts = max(task.attempts, attempt.number)
    tx.put_all(snapshot.all(Epoch))
    tx.put_all(snapshot.all(Attempt))
    _drop_open_work(tx)

    run = tx.run()
    then = snapshot.run()
    for name in _RUN_FIELDS:
        setattr(run, name, getattr(then, name))
    run.rewinds = run.rewinds + 1
    run.epochs_undone = run.epoch - then.epoch + then.epochs_undone
    run.state = State.CHECK  # which finds what there is to do, or judges the head afresh
    make_wish(tx, Action.ROLLBACK).settle()
    tx.log("RUN_ROLLBACK", f"epoch {snapshot.id}", output_hash=snapshot.commit)
    suspend(tx, State.WAITING, f"Rolled back to epoch {snapshot.id}.", 0)


def _drop_open_work(tx: Transaction) -> None:
    dropped = {job.id: job for job in tx.all(Job) if job.status is not JobStatus.DONE}
    for id in dropped:
        fence_out(tx, job_lease(id))
        release(tx, id)
        tx.also("DEL", tx.key(f"journal:{id}"))
    approvals = [each for each in tx.all(Approval) if each.job in dropped]
    cases = [each for kind in CASES.values() for each in tx.all(kind) if each.awaits_critic]
    for entity in (*dropped.values(), *tx.all(Entry), *approvals, *cases):
        tx.remove(entity)
