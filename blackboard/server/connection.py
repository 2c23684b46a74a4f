"""Connects to the user's Redis, or to the private one."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from redis import (
    AuthenticationError,
    BusyLoadingError,
    ConnectionPool,
    Redis,
    RedisError,
    ResponseError,
    UnixDomainSocketConnection,
)
from redis.backoff import ExponentialBackoff, NoBackoff
from redis.retry import Retry

from blackboard.errors import InfrastructureError, UsageError
from blackboard.server.private_server import PrivateServer


def _options() -> dict[str, Any]:
    return {
        "protocol": 2,
        "max_connections": 10_000,  # the default, 100, is too few for 32 agents
        "encoding_errors": "replace",
        "socket_timeout": 60,  # the default, 5 s, breaks blocking reads
        "retry": Retry(ExponentialBackoff(cap=1, base=0.02), retries=30),  # outlasts a restart of the server
    }


@contextmanager
def connect(url: str | None = None) -> Iterator[Redis]:
    if url:
        _probe(url)
        with Redis.from_url(url, **_options()) as redis:
            yield redis
        return
    server = PrivateServer()

    class Reviving(UnixDomainSocketConnection):
        def _connect(self) -> socket.socket:
            if in_use:
                server.revive()
            return super()._connect()  # type: ignore[no-any-return,no-untyped-call]

    pool = ConnectionPool(connection_class=Reviving, path=str(server.socket), **_options())
    with server.in_use(), Redis.from_pool(pool) as redis:
        in_use = True
        try:
            redis.ping()
            yield redis
        finally:
            in_use = False  # a thread that lingers must not start the server again


def _probe(url: str) -> None:
    """Fail at once, and without showing a password, if the server cannot be used."""
    try:
        parts = urlsplit(url)
        with Redis.from_url(url, protocol=2, socket_timeout=5, retry=Retry(NoBackoff(), 0)) as redis:
            redis.ping()
            _refuse_cluster(redis)
            _refuse_forgetful(redis)
    except ValueError as error:
        raise UsageError("The Redis URL is not valid. It looks like redis://host:6379/0.") from error
    except BusyLoadingError:
        pass
    except AuthenticationError as error:
        raise UsageError("Redis refused the password. Give it as in redis://:PASSWORD@host:6379/0.") from error
    except RedisError as error:
        place = parts.netloc.rpartition("@")[2] or parts.path
        raise InfrastructureError(
            f"Cannot reach Redis at {place}: {str(error).rstrip('.')}. "
            "Check --redis-url, or leave it out to use Maestro's private server."
        ) from error


def _refuse_cluster(redis: Redis) -> None:
    with suppress(ResponseError):  # A managed server may forbid INFO.
        if redis.info("cluster").get("cluster_enabled"):
            raise UsageError(
                "This server is part of a Redis Cluster, which cannot hold a run's transactions or its job queues. "
                "Give --redis-url a single server, or leave it out to use Maestro's private one."
            )


def _refuse_forgetful(redis: Redis) -> None:
    with suppress(ResponseError):  # a managed server may forbid INFO
        memory = redis.info("memory")
        if memory.get("maxmemory") and (policy := memory["maxmemory_policy"]).startswith("allkeys"):
            raise UsageError(
                f"This Redis drops keys when it is full (maxmemory-policy {policy}), so it could lose part of a run. "
                "Set its maxmemory-policy to noeviction."
            )
