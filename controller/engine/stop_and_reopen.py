"""How a run stops, and goes on again. A write that stops a run goes through `delivery.write_and_deliver`."""

import time

from blackboard.coordination.leases import fence_out
from blackboard.coordination.wishes import Action, latest_wish, make_wish, pending_wish
from blackboard.errors import UsageError
from blackboard.model.jobs import PUSH, Approval, Decision, Job, JobStatus, job_lease
from blackboard.model.run import FORMAT, SHARED_POOL, Run, State
from blackboard.model.steering import Instruction, InstructionKind
from blackboard.store.board import call_servers
from blackboard.store.transaction import Transaction
from knowledge_sources.settings import BASE_JOB, GATEKEEPER, PLANNER

EXIT_CODES = {State.DONE: 0, State.FAIL: 1, State.WAITING: 4}


def enter(tx: Transaction, state: State, exit_code: int | None = None) -> None:
    run = tx.run()
    run.state = state
    if state.stopped:
        run.exit_code = EXIT_CODES[state] if exit_code is None else exit_code
        _book_idle_time(run)
        run.ended = time.time()
        _stop_jobs(tx)
    failed = state is State.FAIL
    tx.log(
        "PHASE", state, status="failed" if failed else "ok", note=run.reason if state.stopped else f"epoch {run.epoch}"
    )


def _book_idle_time(run: Run) -> None:
    if run.ended:
        run.idle_seconds += time.time() - run.ended


def _stop_jobs(tx: Transaction) -> None:
    """Stop the run's open jobs. Their workers can write no more, and end their commands at the next heartbeat."""
    for job in tx.all(Job):
        if job.status is JobStatus.RUNNING:
            job.ended = time.time()
        if job.status in (JobStatus.QUEUED, JobStatus.RUNNING):
            job.status = JobStatus.QUEUED
            fence_out(tx, job_lease(job.id))


def suspend(tx: Transaction, state: State, reason: str, exit_code: int) -> None:
    """Stop for a cause outside the work itself. `resume` goes on from the same phase."""
    run = tx.run()
    if not run.state.stopped:
        run.resumes_at = run.state
        run.reason = reason
        run.delivery_error = ""
        run.cancelled = False
        enter(tx, state, exit_code)


def reopen(tx: Transaction) -> None:
    """Undo `suspend`, and give out again the jobs that had stopped."""
    run = tx.run()
    tx.also("DEL", tx.key("cache"))  # the machine may have been fixed since: a disk cleared, a tool installed
    run.format = FORMAT
    if run.resumes_at:
        run.state = run.resumes_at
        run.resumes_at = None
        run.reason = ""
        run.delivery_error = ""
        run.cancelled = False
        run.exit_code = 0
        _book_idle_time(run)
        run.ended = 0
    for job in tx.all(Job):
        refills_cache = run.is_in_first_work and job.id == BASE_JOB and job.status is JobStatus.DONE
        if refills_cache or job.status in (JobStatus.WAITING, JobStatus.FAILED):
            job.status = JobStatus.QUEUED
            job.claims = 0
    if wish := latest_wish(tx):
        wish.settle()
    tx.log("RUN_RESUME", run.id)
    call_servers(tx)


def cancel(tx: Transaction) -> None:
    """Stop the run, and withdraw any wish to go on. It can be resumed."""
    run = tx.run()
    if run.resumes_at and (run.state is State.WAITING or pending_wish(tx)):
        run.state = run.resumes_at
    if run.state.stopped:
        how = "cancelled" if run.cancelled else run.state
        raise UsageError(f"Run {run.id} has stopped already ({how}), so there is nothing to cancel.")
    make_wish(tx, Action.CANCEL).settle()
    suspend(tx, State.FAIL, "Cancelled.", EXIT_CODES[State.FAIL])
    run.cancelled = True


def waiting_reason(jobs: list[Job]) -> str:
    """What the jobs wait for, with each cause once."""
    return "\n".join(dict.fromkeys(job.error for job in jobs if job.status is JobStatus.WAITING))


def _note_on(approval: Approval, epoch: int) -> Instruction:
    kind = InstructionKind.RULING if approval.agent == GATEKEEPER else InstructionKind.NOTE
    occasion = f"The user {approval.decision.lower()} this: {approval.question}"
    return Instruction(kind=kind, text=approval.answer.strip(), material=occasion, origin=approval.id, epoch=epoch)


def decide(tx: Transaction, id: str, decision: Decision, answer: str = "") -> None:
    approval = tx.get(Approval, id)
    if approval.decision is not Decision.PENDING:
        raise UsageError(f"{id} is {approval.decision.lower()} already.")
    approval.decision = decision
    approval.answer = answer
    tx.log("APPROVAL", id, status=decision.lower(), note=answer)
    if approval.job == PUSH:  # No job waits for it.
        return
    job = tx.get(Job, approval.job)
    run = tx.run()
    if answer.strip() and approval.agent != PLANNER:  # The planner records the answers to its own questions.
        run.instructions.append(_note_on(approval, run.epoch))
    if job.status is JobStatus.WAITING:
        job.status = JobStatus.QUEUED
        if run.state is State.WAITING:
            run.reason = (waiting_reason(tx.all(Job)) or "Every question is answered.") + run.delivery_error
    if run.state is State.WAITING and run.pool == SHARED_POOL:  # a server goes on by itself
        reopen(tx)
