"""Leases with heartbeats and fencing tokens. RQ alone takes 13 minutes to notice a dead worker."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import cast
from uuid import uuid4

from redis import RedisError

from blackboard.board import Blackboard, Fence

LEASE_SECONDS = 8.0

# Taking is safe to repeat after a lost reply: the holder gets its own token back.
_TAKE = """
if redis.call('GET', KEYS[1]) == ARGV[1] then return tonumber(redis.call('GET', KEYS[2])) end
if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return redis.call('INCR', KEYS[2]) end
return 0
"""
_RENEW = "if redis.call('GET', KEYS[2]) == ARGV[3] then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end"
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


@contextmanager
def lease(board: Blackboard, name: str, seconds: float = LEASE_SECONDS) -> Iterator[Blackboard | None]:
    """Hold `name`, and yield a board that can write until someone takes it over. None if it is held already."""
    arguments = [board.key(f"lease:{name}"), board.key(f"fence:{name}"), uuid4().hex, str(int(seconds * 1000))]
    token = cast(int, board.redis.eval(_TAKE, 2, *arguments))
    if not token:
        yield None
        return
    released = threading.Event()

    def beat() -> None:
        while not released.wait(seconds / 4):
            with suppress(RedisError):  # the fence, not the heartbeat, keeps writes safe
                board.redis.eval(_RENEW, 2, *arguments, str(token))

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield replace(board, fence=Fence(name, token))
    finally:
        released.set()
        with suppress(RedisError):
            board.redis.eval(_RELEASE, 2, *arguments)


def is_held(board: Blackboard, name: str) -> bool:
    return bool(board.redis.exists(board.key(f"lease:{name}")))


def revoke(board: Blackboard, name: str) -> None:
    """Fence the holder out, and free the lease at once."""
    with board.redis.pipeline() as pipe:
        pipe.incr(board.key(f"fence:{name}"))
        pipe.delete(board.key(f"lease:{name}"))
        pipe.execute()
