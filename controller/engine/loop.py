"""Drives one run until it stops."""

import threading

import structlog

from blackboard.coordination.leases import CONTROLLER, lease
from blackboard.coordination.subscription import Subscription, matching
from blackboard.errors import LeaseLost, MaestroError, NeedsPerson
from blackboard.model.jobs import Job, JobStatus
from blackboard.model.run import State
from blackboard.store.board import Blackboard
from blackboard.store.snapshots import Snapshot, take_snapshot, unlanded_id
from blackboard.store.transaction import Transaction
from controller.engine.branch_delivery import write_and_deliver
from controller.engine.dispatch import Dispatcher
from controller.engine.merge import merge_if_due
from controller.engine.notify import notify
from controller.engine.phases import PHASES, PhaseContext
from controller.engine.snapshot_archive import archive
from controller.engine.stop_and_reopen import enter, suspend, waiting_reason
from harness.git.transport import CommitTransport
from knowledge_sources.settings import policy_of, settings_of

_WATCHES = ("run", "job:*", "attempt:*", "epoch:*", "verdict:*", "snapshot:*")
_POLL_SECONDS = 1  # Poll, because an expired lease sends no notification.

log = structlog.get_logger()


def drive(board: Blackboard, stop: threading.Event) -> bool:
    """Drive the run until it stops or `stop` is set. False if another controller has the run, or took it over."""
    with lease(board.acting_as(CONTROLLER), CONTROLLER) as fenced:
        return fenced is not None and drive_under_lease(fenced, stop)


def drive_under_lease(board: Blackboard, stop: threading.Event) -> bool:
    """As `drive`, for a caller that holds the controller's lease."""
    with structlog.contextvars.bound_contextvars(run=board.run_id):
        run = board.run()
        context = PhaseContext(settings_of(run), policy_of(run))
        try:
            _loop(board, context, stop)
        except LeaseLost:
            return False
        except MaestroError as error:
            _suspend(board, State.FAIL, str(error), error.exit_code)
        if not run.state.stopped and board.run().state.stopped:
            notify(board)
    return True


def _loop(board: Blackboard, context: PhaseContext, stop: threading.Event) -> None:
    run = board.run()
    dispatcher = Dispatcher(board, run)
    transport = CommitTransport(board, run.base)
    waiting: set[str] = set()
    with Subscription(board, [*_WATCHES, *dispatcher.watches]) as subscription:
        changed: set[str] | None = None
        unarchived = True
        while not stop.is_set() and not (run := board.run()).state.stopped:
            dispatcher.wake(run, changed)
            jobs = dispatcher.reconcile_jobs()
            if run.state is State.VALID:
                merge_if_due(board, transport)
            if state := write_and_deliver(board, lambda tx: advance(tx, context)):
                log.info("phase", state=str(state), epoch=run.epoch)
            # `jobs` was read before this, so with no change since, it is the whole truth.
            changed = subscription.changes()
            unarchived |= bool(matching(changed, [Snapshot.key_of("*")]))
            if changed or _stop_if_stuck(board, jobs):
                continue
            if unarchived:  # only now, when nobody waits for the controller
                archive(board, transport)
                unarchived = False
            before = waiting
            waiting = {job.id for job in jobs if job.status is JobStatus.WAITING}
            if waiting - before:
                notify(board)
            changed = subscription.changes(wait=_POLL_SECONDS)
    archive(board, transport)


def advance(tx: Transaction, context: PhaseContext) -> State | None:
    """One turn of the state machine."""
    run = tx.run()
    left = run.state
    if left.stopped or not (state := PHASES[left](tx, context)):
        return None
    if left is not State.ASSIGN:  # ASSIGN updates parents itself, to avoid loading the whole tree.
        tx.tree().settle_parents()
    enter(tx, state)
    if left is State.COMMIT or (state is State.ASSIGN and not run.epoch and not run.rewinds):
        take_snapshot(tx, str(run.epoch))
    if left is State.VALID and state is not State.COMMIT:
        take_snapshot(tx, unlanded_id(run.epoch))
    if state is State.ASSIGN and run.plan_only:
        run.plan_only = False
        suspend(tx, State.WAITING, "The plan is ready, and no task has been started.", 0)
    return state


def _stop_if_stuck(board: Blackboard, jobs: list[Job]) -> bool:
    def wait(tx: Transaction) -> None:
        # A person may have answered since the jobs were read.
        if all(job.status is JobStatus.WAITING for job in tx.many(Job, [job.id for job in jobs])):
            suspend(tx, State.WAITING, waiting_reason(jobs), NeedsPerson.exit_code)

    if failed := next((job for job in jobs if job.status is JobStatus.FAILED), None):
        _suspend(board, State.FAIL, failed.error, failed.exit_code)
    elif jobs and all(job.status is JobStatus.WAITING for job in jobs):
        write_and_deliver(board, wait)
    else:
        return False
    return True


def _suspend(board: Blackboard, state: State, reason: str, exit_code: int) -> None:
    write_and_deliver(board, lambda tx: suspend(tx, state, reason, exit_code))
