"""`maestro continue`: more work on the branch of a run that has ended."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.plan import check_plan
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import State
from blackboard.model.steering import Instruction, InstructionKind
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.runs.submission import MAX_REQUIREMENT
from controller.steering.branch import Branch
from controller.steering.merge_moved_base import merge_task
from controller.steering.reopening import free_id, last_author, open_round
from controller.steering.tell import add_instruction, tell
from harness.git.merging import Side
from knowledge_sources.agent.tools.contracts import revise
from knowledge_sources.settings import PLANNER, policy_of, settings_of

_HISTORY = {"attempts", "landed", "reminded"}  # what a task keeps when the user's plan states it anew


@dataclass(frozen=True)
class Request:
    instructions: list[Instruction]
    requirements: list[Requirement] = field(default_factory=list)  # of the user's plan, if there is one
    contracts: list[Contract] = field(default_factory=list)


def request_of(text: str, requirements: Sequence[Requirement] = (), contracts: Sequence[Contract] = ()) -> Request:
    text = text.strip() or "\n\n".join(root.description for root in requirements if not root.parent)
    if not text:
        raise UsageError("Say what more to do: give it as TEXT, as -f FILE or as --plan FILE.")
    if len(text) > MAX_REQUIREMENT:
        raise UsageError(f"The request is longer than the limit of {MAX_REQUIREMENT:,} characters.")
    return Request([Instruction(kind=InstructionKind.REQUEST, text=text)], list(requirements), list(contracts))


def continue_run(board: Blackboard, request: Request, fetched: Sequence[str] = (), by_follower: bool = False) -> None:
    """Open a round for the request. The base stays, and with it the project's environment."""
    run = board.run()
    if run.resumes_at and run.state is State.FAIL and not request.requirements:  # It was cancelled, or met a fault.
        board.write(lambda tx: tell(tx, "\n\n".join(each.text for each in request.instructions)))
        return
    branch = Branch(board, fetched)
    merge_again = None
    if run.merging and branch.head != run.head:  # The merge that an update left unfinished lacks the added commits.
        merge_again = merge_task(board, branch, Side(run.base, run.merging.source))

    def add_work(tx: Transaction) -> None:
        if merge_again:
            merge_again(tx)
        for instruction in request.instructions:
            add_instruction(tx, instruction)
        if request.requirements:
            _add_plan(tx, request)
        tx.run().user_planned = bool(request.requirements) or not _needs_planner(tx)
        if tx.run().user_planned and not tx.tree().unfinished() and not request.requirements:
            _add_task(tx, "\n\n".join(each.text for each in request.instructions))

    open_round(board, "continue", branch, add_work, by_follower)


def _needs_planner(tx: Transaction) -> bool:
    """Whether to call the planner: not for advice on an unfinished merge, or on the user's own unfinished tasks."""
    run = tx.run()
    is_advice = bool(run.merging) or any(task.by_user for task in tx.tree().unfinished())
    return settings_of(run).agent(PLANNER).can_work and not is_advice


def _add_task(tx: Transaction, text: str) -> None:
    task = Requirement(id=free_id(tx.tree(), "T"), description=text, assignee=last_author(tx, []), by_user=False)
    task.feedback = list(map(str, tx.run().setback[:20]))
    tx.put(task)
    tx.log("TASK_WRITE", task.id, note=f"{task.assignee}: {task.title}")


def _add_plan(tx: Transaction, request: Request) -> None:
    """Add the user's plan to the run.

    A task with an earlier one's id takes its place. If it states criteria, they replace the earlier ones.
    """
    run = tx.run()
    for stated in request.requirements:
        task = stated.model_copy(update={"by_user": True})
        if before := tx.find(Requirement, task.id):
            task = _restated(tx, before, task)
        tx.put(task)
        tx.log("TASK_WRITE", task.id, note=f"{task.assignee}: {task.title}")
    for contract in request.contracts:
        stored = tx.ensure(contract)
        revise(tx, stored, contract.interface, "Revised by the user's plan")
        stored.consumers = dict.fromkeys(contract.consumers, stored.version) | stored.consumers
    check_plan(tx.all(Requirement), tx.all(Contract), settings_of(run).executors(policy_of(run)))
    if all(task.status is Status.DONE for task in tx.tree().tasks):
        raise UsageError("Every task of the plan is DONE already, so there is nothing to continue with.")


def _restated(tx: Transaction, before: Requirement, task: Requirement) -> Requirement:
    if before.merges:
        raise UsageError(f"The id {task.id} belongs to the task of an update. Give the plan's task another.")
    task = task.model_copy(update=before.model_dump(include=_HISTORY))
    task.parent = task.parent or before.parent
    task.acceptance_criteria = task.acceptance_criteria or before.acceptance_criteria
    task.changes_tests = list(dict.fromkeys([*before.changes_tests, *task.changes_tests]))
    for criterion in before.acceptance_criteria:
        if criterion not in task.acceptance_criteria:
            tx.run().assumptions.append(f"The user's later plan replaces this criterion of {task.id}: {criterion}")
    return task
