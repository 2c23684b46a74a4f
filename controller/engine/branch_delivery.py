"""Adds a stopped run's branch to the user's repository."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from blackboard.errors import InfrastructureError, UsageError
from blackboard.home import is_open_folder
from blackboard.model.run import SHARED_POOL, Run, Verdict
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.engine.stop_and_reopen import EXIT_CODES
from harness.git.repository import Repository
from harness.git.transport import CommitTransport

T = TypeVar("T")


class _DeliveryDue(Exception):
    def __init__(self, commit: str) -> None:
        self.commit = commit


def write_and_deliver(board: Blackboard, change: Callable[[Transaction], T]) -> T:
    """Apply `change`. If it leaves the run stopped, update the branch first: whoever sees the state finds the branch.

    A transaction may be retried, so git never runs inside one. The first try is abandoned once it shows which commit
    the branch needs, and the second records how the delivery went.
    """
    delivered = ""
    error = ""

    def write(tx: Transaction) -> T:
        result = change(tx)
        if commit := _commit_to_deliver(tx):
            if commit != delivered:
                raise _DeliveryDue(commit)
            _record(tx.run(), error)
        return result

    while True:
        try:
            return board.write(write)
        except _DeliveryDue as due:
            delivered = due.commit
            error = _update_branch(board, due.commit)


def deliver(board: Blackboard) -> None:
    """Bring a stopped run's branch up to date, or record why that cannot be done."""
    write_and_deliver(board, lambda tx: None)


def _commit_to_deliver(tx: Transaction) -> str:
    run = tx.run()
    if not run.state.stopped:
        return ""
    commit = run.branch_commit(tx.all(Verdict))
    # A server need not have the repository: whoever submitted the run fetches its branch.
    if not is_open_folder(run.repo) and (run.pool == SHARED_POOL or commit == run.base):
        return ""
    never_started = commit == run.base and not run.rewinds and run.exit_code != EXIT_CODES[run.state]
    return "" if never_started else commit


def _update_branch(board: Blackboard, commit: str) -> str:
    """Move the run's branch in the user's repository. Returns what went wrong, if anything did."""
    run = board.run()
    transport = CommitTransport(board, run.base)
    try:
        repository = Repository(Path(run.repo))
        earlier = repository.resolve(f"refs/heads/{run.branch}")
        if earlier and transport.has_published(earlier):
            transport.obtain(earlier)  # Another host delivered it. The store must know it as the run's own commit.
        transport.hand_over(repository, commit)
        repository.deliver(transport.store, run.branch, commit)
    except (InfrastructureError, UsageError, OSError) as error:
        cause = str(error).rstrip(".")
        return f"\nThe branch could not be updated: {cause}. Fix that, then `maestro resume {run.id}` updates it."
    return ""


def _record(run: Run, error: str) -> None:
    if run.delivery_error and not run.resumes_at:
        run.exit_code = EXIT_CODES[run.state]
    run.reason = run.reason.removesuffix(run.delivery_error) + error
    run.delivery_error = error
    if error and not run.exit_code:
        run.exit_code = InfrastructureError.exit_code
