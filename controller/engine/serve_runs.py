"""`maestro serve`: drives every submitted run, each in a thread. A second server stands by, and takes over."""

import threading
from typing import Any, cast

import structlog
from redis import Redis, RedisError

from blackboard.coordination.presence import Presence, announced
from blackboard.errors import MaestroError
from blackboard.model.run import SHARED_POOL
from blackboard.store.board import ARRIVALS, Blackboard, run_ids
from controller.engine.loop import drive
from controller.runs.cleanup import clear_workspaces, keep_tidy

_LOOK_SECONDS = 1  # the lease of a controller that died rings no bell

_KNOWN = (MaestroError, RedisError, OSError)

log = structlog.get_logger()


def serve(redis: Redis, stop: threading.Event) -> None:
    threads: dict[str, threading.Thread] = {}
    cursor = b"0"
    with announced(redis, Presence(service="controller")):
        threading.Thread(target=keep_tidy, args=[redis, stop], daemon=True).start()
        log.info("controller_ready")
        while not stop.is_set():
            threads = {id: thread for id, thread in threads.items() if thread.is_alive()}
            try:
                for id in _open_runs(redis) - threads.keys():
                    threads[id] = threading.Thread(target=_drive, args=[Blackboard(redis, id), stop], daemon=True)
                    threads[id].start()
                for _, entries in cast(list[Any], redis.xread({ARRIVALS: cursor}, block=_LOOK_SECONDS * 1000)):
                    cursor = entries[-1][0]
            except (RedisError, MaestroError) as error:
                log.warning("redis_unreachable", cause=str(error))
                stop.wait(_LOOK_SECONDS)
        for thread in threads.values():
            thread.join()


def _open_runs(redis: Redis) -> set[str]:
    ids = run_ids(redis)
    with redis.pipeline(transaction=False) as pipe:
        for id in ids:
            pipe.hmget(Blackboard(redis, id).key("run"), ["pool", "ended"])
        rows = pipe.execute()
    return {
        id for id, (pool, ended) in zip(ids, rows, strict=True) if pool == SHARED_POOL.encode() and not float(ended)
    }


def _drive(board: Blackboard, stop: threading.Event) -> None:
    try:
        if drive(board, stop):
            clear_workspaces(board)
    except Exception as error:  # one run must not take the others down
        log.error("run_dropped", run=board.run_id, cause=str(error), exc_info=not isinstance(error, _KNOWN))
        stop.wait(5)
