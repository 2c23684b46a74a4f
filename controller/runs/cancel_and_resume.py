"""What a person can do to a run from outside its controller: cancel it, or take it up again.

Each is first recorded as a wish. A run is reopened only in a write that finds its wish still the latest, so a cancel
holds however many processes are on their way.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from redis import RedisError

from blackboard.coordination.leases import CONTROLLER, LEASE_SECONDS, is_held, lease
from blackboard.coordination.presence import present
from blackboard.coordination.wishes import Action, Wish, latest_wish, make_wish, pending_wish
from blackboard.errors import MaestroError, UsageError
from blackboard.home import is_open_folder
from blackboard.model.run import SHARED_POOL, Run
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Reader, Transaction
from controller.config import changes_on_resume
from controller.engine.branch_delivery import write_and_deliver
from controller.engine.stop_and_reopen import cancel, reopen
from controller.runs.cleanup import clear_workspaces
from harness.budget import usage_of
from harness.git.repository import Repository
from harness.git.transport import CommitTransport

_STOP_SECONDS = 5  # for a controller to end its worker


def is_going_on(reader: Reader) -> bool:
    """Whether a controller is at work on the run."""
    return not reader.run().state.stopped and is_held(reader, CONTROLLER)


def cancel_run(board: Blackboard) -> None:
    """Stop the run, and wait a moment for its processes to end. Its jobs can write no more from the start."""
    write_and_deliver(board, cancel)
    deadline = time.monotonic() + _STOP_SECONDS
    while is_held(board, CONTROLLER) and board.run().cancelled and time.monotonic() < deadline:
        time.sleep(0.05)
    clear_workspaces(board)  # no controller may be left to do it


@contextmanager
def undriven(board: Blackboard) -> Iterator[Blackboard]:
    """Keep controllers away from the run. A dead one's lease lasts a little longer; a live one's is renewed."""
    deadline = time.monotonic() + LEASE_SECONDS + 1
    while time.monotonic() < deadline:
        with lease(board, CONTROLLER) as fenced:
            if fenced:
                yield fenced
                return
        time.sleep(0.1)
    raise UsageError(f"Run {board.run_id} is being driven by another process. `maestro cancel` stops it.")


def resume_run(board: Blackboard, settings: dict[str, Any]) -> bool:
    """Open the run again, with these settings changed. Returns whether the caller must drive it."""
    if board.run().has_ended:
        return False
    check_cap(board, settings.get("max_cost"))
    wish = board.write(lambda tx: make_wish(tx, Action.RESUME))
    with failure_recorded(board, wish):
        return _open_again(board, wish, settings)


def check_cap(board: Blackboard, max_cost: float | None) -> None:
    """Refuse a new cap that the run has passed already."""
    usage = usage_of(board)
    spent = usage.cost_usd + usage.forfeited_usd
    if max_cost is not None and max_cost < spent:
        raise UsageError(f"The cap of ${max_cost:g} is below the ${spent:.4f} that is spent. Give a higher one.")


def follow_repository(board: Blackboard, folder: Path) -> None:
    """Point the run at the place to which its repository has moved."""
    repository = Repository(folder)
    start = CommitTransport(board, board.run().base).obtain().oldest
    if not repository.resolve(start):
        raise UsageError(f"{repository.root} lacks the commit {start[:12]}, from which the run started. Name another.")

    def move(tx: Transaction) -> None:
        tx.run().repo = str(repository.root)
        tx.log("RUN_MOVE", str(repository.root))

    if str(repository.root) != board.run().repo:
        board.write(move)


def wish_to_resume(tx: Transaction, **settings: Any) -> Wish | None:
    """Record the wish, for `start_in_background`. None if one that asks for no less is being taken up."""
    wish = latest_wish(tx)
    if wish and wish.is_starting and settings.items() <= wish.arguments.items():
        return None
    kept = wish.arguments if wish and wish.is_starting else {}
    return make_wish(tx, Action.RESUME, **kept | settings)


def start_in_background(board: Blackboard, wish: Wish, redis_url: str | None) -> None:
    """Have the wish taken up by the run's server, or else by a new process, which outlives this one."""
    with failure_recorded(board, wish):
        if _is_served(board, board.run()):
            take_up(board, wish)
            return
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "controller", "resume", board.run_id, f"--wish={wish.number}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"MAESTRO_REDIS_URL": redis_url or ""},
            start_new_session=True,
        )

    def await_end() -> None:
        code = process.wait()
        with suppress(RedisError, MaestroError):
            if _stands(board, wish):
                _fail(board, wish, f"The process that was to take the run up ended with code {code}. Resume it again.")

    threading.Thread(target=await_end, daemon=True).start()


def take_up(board: Blackboard, wish: Wish) -> bool:
    """Act on a wish that another process recorded. Returns whether the caller must drive the run."""
    return _open_again(board, wish, settings_for(board.run(), wish.arguments))


def settings_for(run: Run, wanted: dict[str, Any]) -> dict[str, Any]:
    """As `changes_on_resume`, but a service need not have the repository, and its config, in reach."""
    return changes_on_resume(run, **wanted) if is_open_folder(run.repo) else wanted


@contextmanager
def failure_recorded(board: Blackboard, wish: Wish) -> Iterator[None]:
    """Put an error on the wish too, where every view finds it."""
    try:
        yield
    except (Exception, KeyboardInterrupt) as error:
        with suppress(RedisError, MaestroError):
            _fail(board, wish, str(error) or "The process that was to take the run up was interrupted.")
        raise


def _fail(board: Blackboard, wish: Wish, error: str) -> None:
    def write(tx: Transaction) -> None:
        latest = latest_wish(tx)
        if not latest or latest.number != wish.number:
            return
        if is_going_on(tx):  # The user has what they wanted, from another process.
            latest.settle()
        else:
            latest.settle(error)
            tx.log("RUN_WISH", wish.action.lower(), status="failed", error=error)

    board.write(write)


def _open_again(board: Blackboard, wish: Wish, settings: dict[str, Any]) -> bool:
    served = _is_served(board, board.run())

    def write(tx: Transaction) -> bool:
        run = tx.run()
        if not _stands(tx, wish):
            return False
        if run.has_ended:
            tx.get(Wish, wish.id).settle()
            return False
        run.settings |= settings
        run.pool = SHARED_POOL if served else run.id
        reopen(tx)
        return not served

    if served:
        return board.write(write)
    with undriven(board) as fenced:
        return fenced.write(write)


def _stands(reader: Reader, wish: Wish) -> bool:
    """Whether the wish is still the latest, and nobody has taken it up."""
    pending = pending_wish(reader)
    return pending is not None and pending.number == wish.number


def _is_served(board: Blackboard, run: Run) -> bool:
    """Whether a team's controller and workers serve the run.

    Workers with no controller are a team whose controller is starting again. They have the keys, so it stays.
    """
    return run.pool == SHARED_POOL and any(each.pool == SHARED_POOL for each in present(board.redis))
