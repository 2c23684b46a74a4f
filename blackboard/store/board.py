"""A handle on one run's blackboard."""

import os
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

from redis import Redis, exceptions

from blackboard.errors import Locked, UsageError
from blackboard.model.events import Event
from blackboard.model.run import Run
from blackboard.store.reader import Reader, as_text
from blackboard.store.transaction import AlreadyWritten, Transaction, Writer
from blackboard.store.wire import Command, Wire

T = TypeVar("T")

RUNS = "maestro:runs"
ARRIVALS = "maestro:arrivals"

_LOST = (exceptions.ConnectionError, exceptions.TimeoutError)
_RECONNECT_SECONDS = 30
_DEFAULT_SOCKET_TIMEOUT = 5  # redis-py's, in seconds. A blocking read must end before it.


class Blackboard(Writer, Reader):
    @classmethod
    def open(cls, redis: Redis, run: str | None = None) -> Self:
        """The run whose id starts with `run`; by default the latest."""
        known = run_ids(redis)
        if run in known:
            return cls(redis, run)
        if not known:
            raise UsageError('There are no runs yet. Start one with: maestro run "your requirement"')
        matches = [id for id in known if id.startswith(run)] if run else known[-1:]
        if len(matches) != 1:
            cause = f"Several runs start with {run!r}" if matches else f"There is no run {run!r}"
            raise UsageError(f"{cause}. The latest are: {', '.join((matches or known)[-5:])}.")
        return cls(redis, matches[0])

    def acting_as(self, agent: str, job: str = "") -> Self:
        return replace(self, agent=agent, job=job)

    def read(self, names: Sequence[str], *commands: Command) -> list[Any]:
        with Wire(self.redis) as wire:
            return wire.read(commands)

    def write(self, change: Callable[[Transaction], T], patience: float = 60) -> T:
        """Apply `change` exactly once, in one WATCH/MULTI transaction with its events.

        It is tried again after a conflict or a lost connection, and for `patience` seconds while a lock is in its way.
        """
        serial = os.urandom(8).hex()
        began = time.monotonic()
        conflicts = 0
        lost_at = 0.0
        with Wire(self.redis) as wire:
            while True:
                tx = Transaction(self, wire, serial)
                pause = 0.05
                try:
                    try:
                        result = change(tx)
                        if tx.commit():
                            return result
                    except (*_LOST, exceptions.ResponseError):
                        raise
                    except Exception:
                        # Raise only if the reads were consistent; otherwise a concurrent write may have caused the
                        # error, so try again.
                        if wire.execute([]):
                            raise
                    conflicts += 1
                    pause = random.uniform(0, 0.001 * min(conflicts, 20))
                except AlreadyWritten:
                    wire.drop()
                    return result
                except _LOST:  # EXEC may have run. If so, the next try finds its receipt
                    wire.drop()
                    lost_at = lost_at or time.monotonic()
                    if time.monotonic() - lost_at > _RECONNECT_SECONDS:
                        raise
                except Locked:
                    if time.monotonic() - began >= patience:
                        raise
                except BaseException:
                    wire.drop()
                    raise
                time.sleep(pause)

    def log(self, action_type: str, target: str = "", **fields: str) -> None:
        self.write(lambda tx: tx.log(action_type, target, **fields))

    def events(self, after: str = "0", count: int | None = None, wait: float = 0) -> list[Event]:
        """The log past a cursor. With `wait`, block that many seconds for the first event."""
        command: list[Any] = ["XREAD"]
        if count:
            command += ["COUNT", count]
        if wait:
            timeout = self.redis.connection_pool.connection_kwargs.get("socket_timeout") or _DEFAULT_SOCKET_TIMEOUT
            command += ["BLOCK", max(1, int(min(wait, timeout / 2) * 1000))]
        (streams,) = self.read([], [*command, "STREAMS", self.key("log"), after])
        return [_event(entry) for entries in dict(streams or []).values() for entry in entries]

    def latest_events(self, count: int, before: str = "") -> list[Event]:
        (entries,) = self.read([], ["XREVRANGE", self.key("log"), f"({before}" if before else "+", "-", "COUNT", count])
        return [_event(entry) for entry in reversed(entries)]


def create_run(tx: Transaction, run: Run) -> None:
    tx.put(run)
    tx.also("ZADD", RUNS, run.created, run.id)
    tx.log("RUN_START", run.id, note=run.requirement)
    call_servers(tx)


def call_servers(tx: Transaction) -> None:
    """Wake every `maestro serve`: this run needs a controller."""
    tx.also("XADD", ARRIVALS, "MAXLEN", 1, "*", "run", tx.run_id)


def run_ids(redis: Redis) -> list[str]:
    """The ids of all runs, oldest first."""
    with Wire(redis) as wire:
        return [id.decode() for id in wire.read([["ZRANGE", RUNS, 0, -1]])[0]]


def _event(entry: list[Any]) -> Event:
    cursor, fields = entry
    return Event.model_validate(as_text(fields) | {"cursor": cursor.decode()})
