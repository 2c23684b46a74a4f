"""Stays with a run until it stops, shows how it goes, and says how it ended."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any, TextIO

from blackboard.coordination.presence import present
from blackboard.coordination.wishes import pending_wish
from blackboard.errors import InfrastructureError
from blackboard.home import home_folder, is_open_folder
from blackboard.model.run import SHARED_POOL
from blackboard.store.board import Blackboard
from controller.engine.branch_delivery import deliver
from controller.local.approval_prompt import prompt_for_approvals
from controller.local.controller_thread import drive_with_worker
from controller.local.worker_process import LocalWorker
from controller.runs.cancel_and_resume import failure_recorded, resume_run, take_up
from controller.runs.plan_output import plan_text
from controller.runs.replay import judge_replay
from controller.views.live_progress import progress
from controller.views.run_status import as_message, is_at_rest, left_out_notice, summarise
from controller.views.text.formatting import inert
from knowledge_sources.settings import settings_of

INTERRUPTED = 130

_LOOK_SECONDS = 0.1


def announce(board: Blackboard) -> None:
    run = board.run()
    notices = [f"Run {run.id} on {run.repo}, from {run.base[:12]}.", *run.notices]
    if run.left_out:
        notices.append(left_out_notice(run.left_out))
    if settings_of(run).sandbox == "none":
        notices.append("No sandbox: agents' commands can reach all that you can.")
    print(inert("\n".join(notices)), file=sys.stderr)


def resume_with(board: Blackboard, worker: LocalWorker, settings: dict[str, Any]) -> LocalWorker | None:
    """Open the run again, with these settings changed. Returns the worker, unless the run is not ours to drive."""
    if not resume_run(board, settings):
        worker.end()
        return None
    worker.assign(board.run_id, settings_of(board.run()).workers)
    return worker


def wait_for_stop(board: Blackboard, worker: LocalWorker | None, stream: TextIO) -> None:
    """Drive the run with this worker; with none, follow whoever does."""
    if worker:
        _drive(board, worker, stream)
    else:
        _follow(board, stream)


def run_in_foreground(
    board: Blackboard, worker: LocalWorker | None, as_json: bool, afterwards: Callable[[], dict[str, Any]] = dict
) -> int:
    """Stay until the run stops, and return the exit code. `afterwards` then returns any fields that it changes."""
    announce(board)
    run = board.run()
    stream = sys.stderr if as_json or run.plan_only else sys.stdout
    try:
        wait_for_stop(board, worker, stream)
        changed = afterwards()
        summary = summarise(board) | changed | (judge_replay(board) if run.replays else {})
    except KeyboardInterrupt:
        reason = f"Interrupted. Nothing is lost: `maestro resume {board.run_id}` goes on."
        summary = summarise(board) | {"reason": reason, "exit_code": INTERRUPTED}
    if not run.replays:
        summary |= _not_fetched(board, summary)
    code: int = summary["exit_code"]
    if run.plan_only and not code:
        summary |= _hand_over_plan(board, as_json)
    if as_json:
        print(json.dumps(summary, indent=2))
    if not as_json or code:
        print(f"\n{as_message(summary)}", file=sys.stderr if code in (2, 3) else stream)
    return code


def run_in_background(board: Blackboard, worker: LocalWorker, number: int) -> None:
    """Take up the wish with this number, unless a later one has replaced it, and drive the run with nobody watching."""
    wish = pending_wish(board)
    if not wish or wish.number != number:
        return
    with failure_recorded(board, wish):
        if take_up(board, wish):
            worker.assign(board.run_id, settings_of(board.run()).workers)
            drive_with_worker(board, worker, watch=lambda seconds: time.sleep(min(seconds, _LOOK_SECONDS)))


def _drive(board: Blackboard, worker: LocalWorker, stream: TextIO) -> None:
    while True:
        with progress(board, stream) as watch:
            drive_with_worker(board, worker, watch)
        if not prompt_for_approvals(board):
            break
    if not board.run().state.stopped:  # It was answered elsewhere, and another process has taken it up.
        _follow(board, stream)


def _follow(board: Blackboard, stream: TextIO) -> None:
    run = board.run()
    unserved = all(each.service != "controller" for each in present(board.redis))
    if run.pool == SHARED_POOL and not run.state.stopped and unserved:
        print("No controller is up. The run waits for `maestro serve`.", file=sys.stderr)
    with progress(board, stream) as watch:
        while not is_at_rest(board):
            watch(5)
    deliver(board)


def _not_fetched(board: Blackboard, summary: dict[str, Any]) -> dict[str, Any]:
    """The fields that change for a served run whose repository is not here, so that its branch is not either."""
    run = board.run()
    if summary["commit"] == run.base or run.delivery_error or is_open_folder(run.repo):
        return {}
    absent = (
        f"The branch was not fetched, as {run.repo} is not in reach from here. "
        f"`maestro resume {run.id} --repo DIR` gives it to a clone, and `maestro diff {run.id}` prints the change."
    )
    code = summary["exit_code"] or InfrastructureError.exit_code
    return {"reason": f"{summary['reason']}\n{absent}", "delivery_error": absent, "exit_code": code}


def _hand_over_plan(board: Blackboard, as_json: bool) -> dict[str, Any]:
    text = plan_text(board)
    file = home_folder("runs", board.run_id) / "plan.yaml"
    file.write_text(text, encoding="utf-8")
    if not as_json:
        print(text, end="")
    reason = f"The plan is in {file}. Edit it and pass it to `maestro run --plan`, or go on with it as it is."
    return {"plan_file": str(file), "reason": reason}
