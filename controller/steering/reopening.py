"""What `continue` and `update` share: the write that opens a run which had ended. `resume` then carries it on."""

from itertools import count
from typing import Any

from blackboard.errors import UsageError
from blackboard.model.requirements import RequirementTree, Status
from blackboard.model.run import Attempt, AttemptStatus, State
from blackboard.model.steering import Round
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Change, Reader, Transaction
from controller.engine.stop_and_reopen import suspend
from controller.runs.cancel_and_resume import check_cap, settings_for
from controller.steering.branch import Branch
from controller.views.text.formatting import counted
from knowledge_sources.settings import TESTER, policy_of, settings_of


def open_round(board: Blackboard, name: str, branch: Branch, add_work: Change, by_follower: bool) -> None:
    """Open a run that has ended for more work.

    The new round has its own retries and epochs. The money cap stays one for the whole run.
    """
    share_head = branch.transport.publish(branch.head) if branch.head != branch.run.head else None

    def write(tx: Transaction) -> None:
        run = tx.run()
        if not run.has_ended or (run.head, run.rounds) != (branch.run.head, branch.run.rounds):
            raise UsageError(f"Another command has just taken run {run.id} further. See `maestro status`.")
        start = branch.delivered if branch.head == run.head else branch.head
        added = {"added_commits": branch.added_commits, "added_files": branch.added_files}
        run.rounds.append(
            Round(epoch=run.epoch, plans=run.plans, base=run.base, start=start, by_follower=by_follower, **added)
        )
        run.head = branch.head
        run.rollbacks = 0
        run.last_chance = False
        run.epochs_undone = run.epoch - run.productive_epochs
        _ready_tasks(tx)
        add_work(tx)
        if run.user_planned:
            run.instructions_planned = len(run.instructions)
        run.plan_wanted = not run.user_planned
        if share_head:
            share_head(tx)
        taken_in = f"with {counted(len(branch.added_commits), 'added commit')}" if branch.added_commits else ""
        tx.log("RUN_ROUND", name, note=taken_in)
        run.state = State.PLAN
        suspend(tx, State.WAITING, "More work has been asked for, and has not been started.", 0)

    board.write(write)


def settings_for_round(board: Blackboard, max_cost: float | None) -> dict[str, Any]:
    """The settings to resume with. Read them first, so that a wrong cap or config is refused before a round opens."""
    check_cap(board, max_cost)
    return settings_for(board.run(), {} if max_cost is None else {"max_cost": max_cost})


def _ready_tasks(tx: Transaction) -> None:
    run = tx.run()
    tree = tx.tree()
    for requirement in tree:
        requirement.by_user = run.is_users(requirement)
        if requirement.merges and requirement.landed:  # The tests that it had to keep may change from now on.
            requirement.must_pass = []
    for task in tree.unfinished():
        if task.attempts:  # One that the user's own plan gave as BLOCKED stays so.
            task.status = Status.PENDING


def free_id(tree: RequirementTree, letter: str) -> str:
    return next(f"{letter}{number}" for number in count(1) if f"{letter}{number}" not in tree.requirements)


def last_author(reader: Reader, paths: list[str]) -> str:
    """The agent that last landed a change to one of these paths, else to any. Empty if none has, so that agents bid."""
    run = reader.run()
    agents = set(settings_of(run).executors(policy_of(run))) - {TESTER}
    landed = [each for each in reader.all(Attempt) if each.status is AttemptStatus.COMMITTED and each.agent in agents]
    nearest = [each for each in landed if set(paths) & set(each.changed)] or landed
    return nearest[-1].agent if nearest else ""
