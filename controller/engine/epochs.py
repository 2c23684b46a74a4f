"""An epoch is atomic: code, task statuses and contracts move together or not at all."""

from blackboard.model.contracts import ChangeRequest, Contract, ContractStatus
from blackboard.model.events import digest
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import GAVE_UP, Attempt, AttemptInEpoch, AttemptStatus, Epoch, EpochOutcome, Failure
from blackboard.model.steering import PendingMerge
from blackboard.store.transaction import Reader, Transaction
from controller.engine.instruction_routing import due_for_review
from harness.policy.settings import Policy
from knowledge_sources.prompting import render

MAX_FEEDBACK = 20
_JUDGED_BY_TERMS = {"contracts", "proof", "test_integrity", "critic"}
_SENT_BACK = (AttemptStatus.BLAMED, AttemptStatus.REJECTED, AttemptStatus.STOPPED)


def current_epoch(reader: Reader) -> Epoch:
    return reader.get(Epoch, str(reader.run().epoch))


def attempts_of(reader: Reader, epoch: Epoch) -> list[Attempt]:
    return reader.many(Attempt, list(epoch.attempts.values()))


def begin(tx: Transaction, assignments: list[tuple[Requirement, str]], policy: Policy) -> None:
    run = tx.run()
    run.epoch += 1
    epoch = tx.put(Epoch(id=str(run.epoch), base=run.base if run.merging else run.head))
    epoch.contracts_before = [contract.model_copy(deep=True) for contract in tx.all(Contract)]
    for task, agent in assignments:
        task.assignee = agent
        task.gate_failures = 0
        if run.merging and not run.merging.started:
            _start_merge(tx, epoch, task, run.merging)
            continue
        last = tx.find(Attempt, task.kept or f"{task.id}-a{task.attempts}")
        if last and (task.kept or _failed_under_other_terms(tx, last, task, policy)):
            _gate_again(tx, epoch, task, last)
            continue
        attempt = start_attempt(tx, epoch, task)
        if run.merging:  # Clean files would lack all of the branch's work.
            attempt.continues = run.merging.commit
        if last and _starts_from(last, task, policy):
            attempt.continues = last.commit
            attempt.commit_message = last.commit_message
            if last.status in _SENT_BACK:
                attempt.published = last.published
                _publish(tx, attempt)
        task.carries = ""


def _start_merge(tx: Transaction, epoch: Epoch, task: Requirement, merging: PendingMerge) -> None:
    """Start the task of an update.

    A merge with no conflict goes straight to the gates. An agent is called only if they send it back.
    """
    merging.started = True
    attempt = start_attempt(tx, epoch, task)
    attempt.continues = merging.commit
    if not merging.conflicts:
        attempt.commit = merging.commit
        attempt.changed = merging.changed
        attempt.summary = f"git merged {merging.source} with no conflict."
        attempt.status = AttemptStatus.SUBMITTED
        task.status = Status.REVIEW


def _gate_again(tx: Transaction, epoch: Epoch, task: Requirement, attempt: Attempt) -> None:
    if not task.kept:
        task.gate_failures = -1  # If it fails again, its author still has every retry.
        attempt.terms = _terms(tx, task)
        if "contracts" in _causes(tx, attempt):  # The contracts gate will hold its code to the new versions.
            attempt.uses = {each.id: each.version for each in tx.many(Contract, list(attempt.uses))}
    attempt.earlier.append(AttemptInEpoch(epoch=attempt.epoch, status=attempt.status, inspection=attempt.inspection))
    attempt.status = AttemptStatus.SUBMITTED
    attempt.epoch = int(epoch.id)
    epoch.attempts[task.id] = attempt.id
    task.status = Status.REVIEW
    task.kept = ""
    _publish(tx, attempt)
    tx.log("ATTEMPT_REUSE", attempt.id, note="gated again, at no model cost")


def _failed_under_other_terms(tx: Transaction, last: Attempt, task: Requirement, policy: Policy) -> bool:
    """Whether the attempt was sent back for something that a new plan or contract may have put right."""
    if last.status not in (AttemptStatus.REJECTED, AttemptStatus.BLAMED) or not _starts_from(last, task, policy):
        return False
    causes = _causes(tx, last)
    return bool(last.terms and causes) and last.terms != _terms(tx, task) and causes <= _JUDGED_BY_TERMS


def _causes(tx: Transaction, attempt: Attempt) -> set[str]:
    """The gates and judges that sent it back."""
    of_the_epoch = tx.get(Epoch, str(attempt.epoch)).failures
    blamed = [failure for failure in of_the_epoch if failure.blocks and attempt.task in failure.blamed]
    return {failure.source for failure in (*attempt.inspection.blocking, *blamed)}


def _terms(tx: Transaction, task: Requirement) -> str:
    contracts = [each for each in tx.all(Contract) if task.assignee in each.parties]
    agreed = [(each.id, each.owner, each.interface) for each in contracts]
    return digest(repr([task.changes_tests, task.keeps_behaviour, task.only_tests, agreed]))


def _starts_from(last: Attempt, task: Requirement, policy: Policy) -> bool:
    """Whether the task's next attempt opens with the changes of its last one."""
    if last.agent != task.assignee or last.status in (AttemptStatus.COMMITTED, AttemptStatus.UNDONE):
        return False
    return task.carries == last.id or not policy.of(last.agent).rollback


def start_attempt(tx: Transaction, epoch: Epoch, task: Requirement, after: Attempt | None = None) -> Attempt:
    """Create the task's next attempt. With `after`, it goes on from that attempt's files and contract writes."""
    task.attempts += 1
    while tx.find(Attempt, f"{task.id}-a{task.attempts}"):  # of an earlier task of this id, which a rollback removed
        task.attempts += 1
    task.status = Status.IN_PROGRESS
    id = f"{task.id}-a{task.attempts}"
    number = task.attempts
    attempt = tx.put(
        Attempt(id=id, task=task.id, number=number, agent=task.assignee, epoch=int(epoch.id), base=epoch.base)
    )
    attempt.terms = _terms(tx, task)
    if after:
        attempt.continues = after.commit
        attempt.commit_message = after.commit_message
        attempt.published = after.published
    epoch.attempts[task.id] = id
    tx.log("TASK_ASSIGN", id, note=f"{task.assignee}: {task.title}")
    return attempt


def send_back(task: Requirement, failures: list[Failure]) -> None:
    task.feedback = [str(failure) for failure in failures[:MAX_FEEDBACK]]
    if len(failures) > MAX_FEEDBACK:
        task.feedback.append(f"and {len(failures) - MAX_FEEDBACK} more")


def remind(tx: Transaction, epoch: Epoch, task: Requirement, attempt: Attempt) -> bool:
    """Tell the author of an attempt that passed, once, which functions no test depends on. It costs no retry."""
    reminders = [proof.reminder for proof in attempt.inspection.proofs if proof.reminder]
    if task.reminded or not reminders:
        return False
    task.reminded = True
    task.feedback = reminders
    attempt.status = AttemptStatus.REJECTED
    start_attempt(tx, epoch, task, after=attempt).reminder_of = attempt.id
    return True


def fall_back(tx: Transaction, epoch: Epoch, attempt: Attempt) -> bool:
    """Keep the attempt that had passed, if an agent that was only reminded crashes or runs out of budget."""
    gave_up = any(failure.source == GAVE_UP for failure in attempt.inspection.failures)
    if not attempt.reminder_of or attempt.inspection.gates or gave_up:
        return False
    tx.get(Attempt, attempt.reminder_of).status = AttemptStatus.PASSED
    epoch.attempts[attempt.task] = attempt.reminder_of
    tx.log("ATTEMPT_REUSE", attempt.reminder_of, note=f"it stands, as {attempt.id} came to nothing")
    return True


def awaiting_merge(reader: Reader, epoch: Epoch) -> list[Attempt]:
    if epoch.merged:
        return []
    return [attempt for attempt in attempts_of(reader, epoch) if attempt.status is AttemptStatus.PASSED]


def record_merge(tx: Transaction, commit: str, merged: list[Attempt]) -> None:
    epoch = current_epoch(tx)
    epoch.merged = commit if merged else ""
    epoch.merged_tasks = [attempt.task for attempt in merged]
    epoch.instructions = due_for_review(tx, merged)
    _restore_contracts(tx, epoch)  # This drops the contract writes of attempts that failed.
    for attempt in merged:
        _publish(tx, attempt)
    tx.log("MERGE", f"epoch {epoch.id}", note=", ".join(epoch.merged_tasks), output_hash=commit)


def commit(tx: Transaction, epoch: Epoch) -> None:
    run = tx.run()
    tree = tx.tree()
    run.head = epoch.merged
    run.merging = None
    run.setback = _failed_before_merge(tx, epoch)
    epoch.outcome = EpochOutcome.COMMITTED
    landed = [attempt for attempt in attempts_of(tx, epoch) if attempt.task in epoch.merged_tasks]
    if any(not tree[attempt.task].landed for attempt in landed):
        run.productive_epochs += 1
    for attempt in landed:
        attempt.status = AttemptStatus.COMMITTED
        tree[attempt.task].landed = True
        tree[attempt.task].status = Status.DONE
        tree[attempt.task].feedback = []
    owed = [failure for failure in epoch.failures if failure.owed_by]
    fresh = {failure.key for failure in owed}
    run.owed = owed + [old for old in run.owed if old.owed_by not in epoch.merged_tasks and old.key not in fresh]
    for failure in owed:
        if tree[failure.owed_by].status is Status.DONE:
            tree[failure.owed_by].status = Status.PENDING
            tx.log("TASK_REOPEN", failure.owed_by, note=failure.message)
    for contract in tx.all(Contract):
        for attempt in landed:
            if attempt.agent in contract.consumers:
                contract.consumers[attempt.agent] = attempt.uses.get(contract.id, contract.consumers[attempt.agent])
        if any(contract.breaks(version) for version in contract.consumers.values()):
            contract.status = ContractStatus.BROKEN
        elif contract.status is not ContractStatus.DEPRECATED:
            provided = all(task.assignee != contract.owner for task in tree.unfinished())
            contract.status = ContractStatus.STABLE if provided else ContractStatus.DRAFT
    _reopen_for_requests(tx)
    tx.log("EPOCH_COMMIT", f"epoch {epoch.id}", note=", ".join(epoch.merged_tasks), output_hash=epoch.merged)


def _reopen_for_requests(tx: Transaction) -> None:
    """Reopen a contract's owner who had finished before a consumer asked for a change, so that it can answer."""
    tree = tx.tree()
    for request in tx.all(ChangeRequest):
        contract = None if request.shown else tx.find(Contract, request.contract)
        own = [task for task in tree.tasks if contract and task.assignee == contract.owner]
        if own and all(task.status is Status.DONE for task in own):
            own[-1].status = Status.PENDING
            own[-1].feedback = [render("contract_request", request=request)]
            request.shown = True
            tx.log("TASK_REOPEN", own[-1].id, note=f"{request.asked_by} asks for a change to {request.contract}")


def roll_back(tx: Transaction, epoch: Epoch) -> None:
    """Undo the epoch's statuses and contracts.

    The head never moved, so there is no code to undo. Attempts that were not blamed are kept.
    """
    run = tx.run()
    blocking = [failure for failure in epoch.failures if failure.blocks]
    run.setback = _failed_before_merge(tx, epoch) + blocking
    epoch.outcome = EpochOutcome.ROLLED_BACK
    run.rollbacks += 1
    _restore_contracts(tx, epoch)
    for attempt in attempts_of(tx, epoch):
        if attempt.status is not AttemptStatus.PASSED:
            continue
        task = tx.get(Requirement, attempt.task)
        if own := [failure for failure in blocking if attempt.task in failure.blamed]:
            attempt.status = AttemptStatus.BLAMED
            task.status = Status.FAILED
            task.yields_to = sorted({task_id for failure in own for task_id in failure.yields_to})
            send_back(task, own)
        else:
            attempt.status = AttemptStatus.KEPT
            task.status = Status.PENDING
            task.kept = attempt.id
    blamed = sorted({task_id for failure in run.setback for task_id in failure.blamed})
    tx.log("ROLLBACK", f"epoch {epoch.id}", status="failed", note=f"sent back: {', '.join(blamed) or 'nobody'}")


def _failed_before_merge(tx: Transaction, epoch: Epoch) -> list[Failure]:
    return [
        failure.model_copy(update={"blamed": [attempt.task]})
        for attempt in attempts_of(tx, epoch)
        if attempt.status in (AttemptStatus.REJECTED, AttemptStatus.STOPPED)
        for failure in attempt.inspection.blocking
    ]


def _publish(tx: Transaction, attempt: Attempt) -> None:
    for contract in attempt.published:
        current = tx.find(Contract, contract.id)
        if not current or current.version < contract.version:
            published = tx.put(contract)
            if any(published.breaks(version) for version in published.consumers.values()):
                published.status = ContractStatus.BROKEN  # until its consumers are found to have followed


def _restore_contracts(tx: Transaction, epoch: Epoch) -> None:
    before = {contract.id for contract in epoch.contracts_before}
    for contract in tx.all(Contract):
        if contract.id not in before:
            tx.remove(contract)
    for contract in epoch.contracts_before:
        tx.put(contract)
