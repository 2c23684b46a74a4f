"""`maestro serve`: drives every submitted run, each in a thread. A second server stands by, and takes over."""

import threading

import structlog
from redis import Redis, RedisError

from blackboard.board import Blackboard, run_ids
from blackboard.errors import MaestroError
from blackboard.run import SHARED_POOL
from controller.loop import drive

_LOOK_SECONDS = 0.3

log = structlog.get_logger()


def serve(redis: Redis, stop: threading.Event) -> None:
    threads: dict[str, threading.Thread] = {}
    log.info("controller_ready")
    while not stop.wait(_LOOK_SECONDS):
        threads = {id: thread for id, thread in threads.items() if thread.is_alive()}
        try:
            for id in _open_runs(redis) - threads.keys():
                threads[id] = threading.Thread(target=_drive, args=[Blackboard(redis, id), stop], daemon=True)
                threads[id].start()
        except RedisError as error:
            log.warning("redis_unreachable", cause=str(error))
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
        drive(board, stop)
    except Exception as error:  # one run must not take the others down
        log.error("run_dropped", run=board.run_id, cause=str(error), exc_info=not isinstance(error, MaestroError))
        stop.wait(5)
