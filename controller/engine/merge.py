"""Merges the attempts of an epoch that passed their gates: one commit for each, in the order of the tree."""

from dataclasses import dataclass

from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus, Failure
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.engine import epochs
from controller.views.text.commit_message import commit_message, merge_message
from gates.checks.proof.prose import is_prose
from harness.git.merging import commit_merge
from harness.git.store import MergeConflict, Store
from harness.git.transport import CommitTransport
from harness.git.trees import pick_keeping_added_lines
from knowledge_sources.prompting import cut

_SIDE_CHARACTERS = 6000


@dataclass(frozen=True)
class _Conflict:
    attempt: Attempt
    paths: list[str]
    earlier: list[str]  # the merged tasks that wrote those paths
    message: str


def merge_if_due(board: Blackboard, transport: CommitTransport) -> None:
    """Merge the epoch's attempts once all are in.

    The later side of a conflict goes back to its author, and the epoch goes on without it.

    Git runs before the transaction. Only the controller changes attempts during VALID, so what it read still holds.
    """
    epoch = epochs.current_epoch(board)
    if not (passed := epochs.awaiting_merge(board, epoch)):
        return
    run = board.run()
    store = transport.obtain(run.head, epoch.base, *(commit for each in passed for commit in (each.base, each.commit)))
    commit = epoch.base
    merged: list[Attempt] = []
    conflicts: list[_Conflict] = []
    for attempt in passed:
        if run.merging:
            attempt.commit_message = merge_message(run, run.merging, attempt)
        else:
            attempt.commit_message = commit_message(run, board.get(Requirement, attempt.task), attempt)
        message = f"{attempt.commit_message}\n\nMaestro-Task: {attempt.task}\nMaestro-Agent: {attempt.agent}"
        try:
            if run.merging:
                commit = commit_merge(store, store.tree_of(attempt.commit), run.merging.parents, message)
            else:
                commit = pick_keeping_added_lines(store, commit, attempt.base, attempt.commit, message, is_prose)
            merged.append(attempt)
        except MergeConflict as conflict:
            earlier = [each.task for each in merged if set(each.changed) & set(conflict.paths)]
            explanation = _both_sides(store, attempt, commit, conflict.paths, earlier)
            conflicts.append(_Conflict(attempt, conflict.paths, earlier, explanation))
    publish = transport.publish(commit) if commit != epoch.base else None

    def record(tx: Transaction) -> None:
        for conflict in conflicts:
            _send_back(tx, conflict)
        for attempt in merged:
            tx.get(Attempt, attempt.id).commit_message = attempt.commit_message
        epochs.record_merge(tx, commit, merged)
        if publish:
            publish(tx)

    board.write(record)


def _send_back(tx: Transaction, conflict: _Conflict) -> None:
    attempt = tx.get(Attempt, conflict.attempt.id)
    attempt.status = AttemptStatus.BLAMED
    task = tx.get(Requirement, attempt.task)
    task.status = Status.PENDING
    task.carries = attempt.id
    task.yields_to = conflict.earlier
    epochs.send_back(task, [Failure(source="merge", message=conflict.message)])
    tx.log("MERGE_CONFLICT", attempt.id, status="failed", note=", ".join([*conflict.earlier, *conflict.paths]))


def _both_sides(store: Store, attempt: Attempt, merged: str, paths: list[str], earlier: list[str]) -> str:
    """What the later author of a conflict is told."""

    def side(commit: str) -> str:
        return cut(store.git("diff-tree", "-r", "--patch", attempt.base, commit, "--", *paths[:50]), _SIDE_CHARACTERS)

    others = ", ".join(earlier) or "work that has landed since"
    return (
        f"Your change conflicts with {others} in {', '.join(paths)}. Your other files are as you left them. "
        f"In these, make your change again, and keep theirs.\nTheirs:\n{side(merged)}\nYours:\n{side(attempt.commit)}"
    )
