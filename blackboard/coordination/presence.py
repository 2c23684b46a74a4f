"""The controllers and workers that are alive."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, cast

from pydantic import BaseModel, Field
from redis import Redis, RedisError

from blackboard.coordination.leases import LEASE_SECONDS, heartbeat
from blackboard.model.run import SHARED_POOL

_PRESENT = "maestro:present"


def process_id() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


class Presence(BaseModel):
    id: str = Field(default_factory=process_id)
    service: Literal["controller", "worker"]
    pool: str = SHARED_POOL
    roles: list[str] = []  # the roles that it serves; empty for all
    slots: int = 0  # how many agents it can run at once
    since: float = Field(default_factory=time.time)
    draining: bool = False


@contextmanager
def announced(redis: Redis, presence: Presence) -> Iterator[Callable[[], None]]:
    """List this process as alive until the block ends or it dies. Yields a function that publishes a change at once."""
    key = f"{_PRESENT}:{presence.id}"

    def announce() -> None:
        with suppress(RedisError), redis.pipeline() as pipe:
            pipe.set(key, presence.model_dump_json(), px=int(LEASE_SECONDS * 1000))
            pipe.sadd(_PRESENT, key)
            pipe.execute()

    announce()
    try:
        with heartbeat(announce, LEASE_SECONDS):
            yield announce
    finally:
        with suppress(RedisError):
            redis.delete(key)


def present(redis: Redis) -> list[Presence]:
    """The controllers and workers that are alive, oldest first."""
    keys = list(cast(set[bytes], redis.smembers(_PRESENT)))
    values = cast(list[bytes | None], redis.mget(keys)) if keys else []
    if gone := [key for key, value in zip(keys, values, strict=True) if not value]:
        redis.srem(_PRESENT, *gone)
    return sorted((Presence.model_validate_json(value) for value in values if value), key=lambda each: each.since)
