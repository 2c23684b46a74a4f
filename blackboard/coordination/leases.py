"""Leases with heartbeats and fencing tokens. RQ alone takes 13 minutes to notice a dead worker."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import cast
from uuid import uuid4

from redis import RedisError

from blackboard.errors import InfrastructureError
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Fence, Reader, Transaction

LEASE_SECONDS = 8.0
CONTROLLER = "controller"  # the lease of whoever drives a run
FOLLOWER = "follower"  # the lease of whoever follows its pull request

# Taking is safe to repeat after a lost reply: the holder gets its own token back.
_TAKE = """
if redis.call('GET', KEYS[1]) == ARGV[1] then return tonumber(redis.call('GET', KEYS[2])) end
if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return redis.call('INCR', KEYS[2]) end
return 0
"""
_RENEW = "return redis.call('GET', KEYS[2]) == ARGV[3] and redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])"
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


@contextmanager
def lease(
    board: Blackboard, name: str, seconds: float = LEASE_SECONDS, on_loss: Callable[[], object] = object
) -> Iterator[Blackboard | None]:
    """Hold the lease `name`, and yield a board whose writes are refused once another process takes the lease over.

    Yields None if the lease is held already. After a takeover, `on_loss` is called at each heartbeat, in another
    thread.
    """
    arguments = [board.key(f"lease:{name}"), board.key(f"fence:{name}"), uuid4().hex, str(int(seconds * 1000))]
    token = cast(int, board.redis.eval(_TAKE, 2, *arguments))
    if not token:
        yield None
        return
    try:
        with heartbeat(lambda: board.redis.eval(_RENEW, 2, *arguments, str(token)) or on_loss(), seconds):
            yield replace(board, fence=Fence(name, token))
    finally:
        with suppress(RedisError, InfrastructureError):
            board.redis.eval(_RELEASE, 2, *arguments)


@contextmanager
def heartbeat(beat: Callable[[], object], seconds: float) -> Iterator[None]:
    """Call `beat` often enough to keep alive something that lapses after `seconds`."""
    ended = threading.Event()

    def keep_beating() -> None:
        while not ended.wait(seconds / 4):
            with suppress(RedisError, InfrastructureError):  # a missed beat is safe: the fencing token guards writes
                beat()

    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(1)  # wait, as a late beat would renew what is about to be released


def is_held(board: Reader, name: str) -> bool:
    return are_held(board, [name])[0]


def are_held(board: Reader, names: Sequence[str]) -> list[bool]:
    leases = [f"lease:{name}" for name in names]
    return list(map(bool, board.read(leases, ["MGET", *map(board.key, leases)])[0])) if names else []


def revoke(board: Blackboard, name: str) -> None:
    """Free the lease at once, and refuse any further writes by its holder."""
    board.write(lambda tx: fence_out(tx, name))


def fence_out(tx: Transaction, name: str) -> None:
    """Revoke the lease as part of the transaction `tx`."""
    tx.also("INCR", tx.key(f"fence:{name}"))
    tx.also("DEL", tx.key(f"lease:{name}"))
