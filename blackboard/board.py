"""A handle on one run's blackboard."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar, cast
from uuid import uuid4

from redis import Redis, WatchError

from blackboard.errors import LeaseLost, UsageError
from blackboard.events import Event
from blackboard.run import Run
from blackboard.transaction import E, Reader, Transaction, as_text

T = TypeVar("T")

RUNS = "maestro:runs"


@dataclass(frozen=True)
class Fence:
    """A lease's name and token. Writes are refused once a later token has been given out."""

    name: str
    token: int


@dataclass
class Blackboard(Reader):
    redis: Redis
    run_id: str
    agent: str = "user"
    job: str = ""
    fence: Fence | None = None
    _id: str = field(default_factory=lambda: uuid4().hex[:8], init=False)

    @classmethod
    def open(cls, redis: Redis, run: str | None = None) -> Self:
        """The run whose id starts with `run`; by default the latest."""
        known = run_ids(redis)
        if not known:
            raise UsageError('There are no runs yet. Start one with: maestro run "your requirement"')
        matches = [id for id in known if id.startswith(run)] if run else known[-1:]
        if len(matches) != 1:
            cause = f"Several runs start with {run!r}" if matches else f"There is no run {run!r}"
            raise UsageError(f"{cause}. The latest are: {', '.join((matches or known)[-5:])}.")
        return cls(redis, matches[0])

    def acting_as(self, agent: str, job: str = "") -> Self:
        return replace(self, agent=agent, job=job)

    def many(self, kind: type[E], ids: Sequence[str]) -> list[E]:
        return [kind.decode(fields) for fields in self._hashes([kind.key_of(id) for id in ids]) if fields]

    def write(self, change: Callable[[Transaction], T]) -> T:
        """Apply `change` exactly once, in one WATCH/MULTI transaction with its events."""
        writer, serial, conflicts = f"{self._id}.{threading.get_native_id()}", uuid4().hex[:8], 0
        while True:
            with self.redis.pipeline() as pipe:
                tx = Transaction(self.redis, self.run_id, pipe, self.agent, self.job)
                try:
                    self._check_fence(tx)
                    result = change(tx)
                    tx.commit(writer, serial)
                    return result
                except WatchError:
                    # redis-py reports a lost connection this way too, and then EXEC may have run.
                    if self.redis.hget(self.key("clock"), writer) == serial.encode():
                        return result
            conflicts += 1
            time.sleep(random.uniform(0, 0.001 * min(conflicts, 20)))

    def log(self, action_type: str, target: str = "", **fields: str) -> None:
        self.write(lambda tx: tx.log(action_type, target, **fields))

    def events(self, after: str = "0", count: int | None = None, wait: float = 0) -> list[Event]:
        """The log past a cursor. With `wait`, block that many seconds for the first event."""
        found = self.redis.xread({self.key("log"): after}, count, max(1, int(wait * 1000)) if wait else None)
        return [_event(entry) for _, entries in cast(list[Any], found) for entry in entries]

    def latest_events(self, count: int, before: str = "") -> list[Event]:
        entries = self.redis.xrevrange(self.key("log"), f"({before}" if before else "+", count=count)
        return [_event(entry) for entry in reversed(cast(list[Any], entries))]

    def _check_fence(self, tx: Transaction) -> None:
        if self.fence:
            name = f"fence:{self.fence.name}"
            tx.watch(name)
            if self.redis.get(self.key(name)) != str(self.fence.token).encode():
                raise LeaseLost(f"Another process has taken over {self.fence.name} of run {self.run_id}.")


def create_run(tx: Transaction, run: Run) -> None:
    tx.put(run)
    tx.also("ZADD", RUNS, run.created, run.id)
    tx.log("RUN_START", run.id, note=run.requirement)


def run_ids(redis: Redis) -> list[str]:
    """Oldest first."""
    return [id.decode() for id in cast(list[bytes], redis.zrange(RUNS, 0, -1))]


def _event(entry: tuple[bytes, dict[bytes, bytes]]) -> Event:
    return Event.model_validate({**as_text(entry[1]), "cursor": entry[0].decode()})
