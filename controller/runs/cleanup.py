"""Clears away what runs no longer need, on the blackboard and on this machine."""

import threading
import time
from contextlib import suppress
from datetime import datetime

from redis import OutOfMemoryError, Redis, RedisError

from blackboard.coordination.leases import CONTROLLER, is_held
from blackboard.errors import MaestroError, UsageError
from blackboard.home import home_folder
from blackboard.model.run import Run
from blackboard.store.board import RUNS, Blackboard, run_ids
from harness.git.workspace import remove_tree
from knowledge_sources.runtime.queues import remove_queues

PRUNED = "maestro:pruned"  # so that other hosts learn which of their folders can go

_DAY = 86400
_TIDY_SECONDS = 60


def idle_runs(redis: Redis, days: float) -> list[Blackboard]:
    """The runs in which nothing has happened for so long, and that no controller has."""
    return [
        board
        for board in (Blackboard(redis, id) for id in run_ids(redis))
        if not is_held(board, CONTROLLER)
        and all(_is_older(datetime.fromisoformat(last.timestamp).timestamp(), days) for last in board.latest_events(1))
    ]


def prune(board: Blackboard) -> None:
    """Delete the run. Its branch stays in the user's repository. This works on a server that is out of memory."""
    redis = board.redis
    if is_held(board, CONTROLLER):
        raise UsageError(f"Run {board.run_id} is going on. `maestro cancel {board.run_id}` stops it.")
    with redis.pipeline() as pipe:  # together, so that no run is ever listed with half of its keys
        pipe.delete(board.key("run"), *redis.scan_iter(board.key("*"), 1000))
        pipe.zrem(RUNS, board.run_id)
        pipe.execute()
    remove_tree(home_folder("runs") / board.run_id)
    with suppress(OutOfMemoryError):
        remove_queues(redis, board.run_id)
        redis.sadd(PRUNED, board.run_id)


def compact(redis: Redis) -> None:
    """Have Redis rewrite its file, to free the disk.

    It does so itself only as the file grows, and the private server never runs for long.
    """

    def wait() -> None:
        while (state := redis.info("persistence"))["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]:
            time.sleep(0.05)

    wait()
    redis.bgrewriteaof()
    wait()


def prune_shelves(days: float) -> None:
    for checkout_cache in home_folder("shelves").iterdir():
        if _is_older(checkout_cache.stat().st_mtime, days):
            remove_tree(checkout_cache)


def clear_workspaces(board: Blackboard) -> None:
    """Remove the workspaces that killed workers left.

    They are listed first, so any that a later resume makes is kept.
    """
    left = list((home_folder("runs") / board.run_id).glob("workspaces/*"))
    if left and (run := board.find(Run, board.run_id)) and run.state.stopped:
        for folder in left:
            remove_tree(folder)


def keep_tidy(redis: Redis, stop: threading.Event) -> None:
    """What a service does for its own host, until `stop` is set."""
    while True:
        with suppress(RedisError, MaestroError, OSError):  # it tries again
            for folder in home_folder("runs").iterdir():
                if redis.sismember(PRUNED, folder.name):
                    remove_tree(folder)
                clear_workspaces(Blackboard(redis, folder.name))
        if stop.wait(_TIDY_SECONDS):
            return


def _is_older(moment: float, days: float) -> bool:
    return time.time() - moment >= days * _DAY
