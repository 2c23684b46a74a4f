"""What a person can do to a run from outside its controller: cancel it, or take it up again."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from blackboard.coordination.leases import CONTROLLER, LEASE_SECONDS, is_held, lease
from blackboard.coordination.presence import present
from blackboard.errors import UsageError
from blackboard.model.run import SHARED_POOL, Run
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Transaction
from controller.engine.delivery import write_and_deliver
from controller.engine.stopping import cancel, reopen
from controller.runs.cleanup import clear_workspaces


def is_driven(board: Blackboard) -> bool:
    return is_held(board, CONTROLLER)


def cancel_run(board: Blackboard) -> None:
    """Its jobs can write no more from this moment, and their commands are ended. It can be resumed."""
    write_and_deliver(board, cancel)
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
    run = board.run()
    if _has_ended(run):
        return False
    served = _is_served(board, run)

    def open_again(tx: Transaction) -> None:
        stored = tx.run()
        if not _has_ended(stored):
            stored.settings |= settings
            stored.pool = SHARED_POOL if served else stored.id
            reopen(tx)

    if served:
        board.write(open_again)
    else:
        with undriven(board) as fenced:
            fenced.write(open_again)
    return not served


def resume_in_background(board: Blackboard, redis_url: str | None) -> None:
    run = board.run()
    if _has_ended(run):
        raise UsageError(f"Run {run.id} has ended ({run.state}), so there is nothing to resume.")
    if _is_served(board, run):
        resume_run(board, {})
    elif is_driven(board) and not run.state.stopped:
        raise UsageError(f"Run {run.id} is going on already.")
    else:
        subprocess.Popen(
            [sys.executable, "-P", "-m", "controller", "resume", run.id],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"MAESTRO_REDIS_URL": redis_url or ""},
            start_new_session=True,
        )


def _has_ended(run: Run) -> bool:
    return run.state.stopped and not run.resumes_at


def _is_served(board: Blackboard, run: Run) -> bool:
    """Workers with no controller are a team whose controller is starting again. They have the keys, so it stays."""
    return run.pool == SHARED_POOL and any(each.pool == SHARED_POOL for each in present(board.redis))
