"""A job's record. Each step's result is stored before it is used, and looked up before it is redone."""

import json
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from blackboard.errors import InfrastructureError
from blackboard.model.entity import to_json
from blackboard.store.board import Blackboard
from blackboard.store.transaction import Change, Transaction

M = TypeVar("M", bound=BaseModel)


def recorded_steps(board: Blackboard, job: str) -> list[dict[str, Any]]:
    """Each step, with its result's class as `kind`, its `value`, the time `at`, and what was `told` before it."""
    return [json.loads(step) for step in cast(list[bytes], board.redis.lrange(board.key(f"journal:{job}"), 0, -1))]


def has_steps(board: Blackboard, job: str) -> bool:
    return bool(board.redis.exists(board.key(f"journal:{job}")))


class Journal:
    def __init__(self, board: Blackboard, job: str) -> None:
        self._board = board
        self._job = job
        self._recorded = recorded_steps(board, job)
        self._deferred: list[Change] = []
        self._told: list[tuple[str, str]] = []
        self.position = 0

    @property
    def replaying(self) -> bool:
        """Whether the next step is on record already."""
        return self.position < len(self._recorded)

    def step(self, kind: type[M], produce: Callable[[], M]) -> M:
        if self.position < len(self._recorded):
            recorded = self._recorded[self.position]
            if recorded["kind"] != kind.__name__:
                raise InfrastructureError(
                    f"Step {self.position + 1} of job {self._job} is on record as {recorded['kind']}, "
                    f"but the job now asks for {kind.__name__}. Start a new run."
                )
            value = kind.model_validate(recorded["value"])
        else:
            value = produce()
            self.flush(self._append(kind, value))
        self.position += 1
        self._told.clear()
        return value

    def leave(self, value: BaseModel) -> None:
        """Add a last entry, for a later job to read, in the write that ends this one."""
        self.defer(self._append(type(value), value))

    def _append(self, kind: type[BaseModel], value: BaseModel) -> Change:
        fields = value.model_dump(mode="json")
        entry = to_json({"kind": kind.__name__, "value": fields, "at": time.time(), "told": self._told})
        return lambda tx: tx.also("RPUSH", tx.key(f"journal:{self._job}"), entry)

    def tell(self, title: str, text: str) -> None:
        """Keep, with the next step, a text that the model is shown and that no step holds. It is for transcripts."""
        if text:
            self._told.append((title, text))

    def defer(self, change: Change) -> None:
        """Make `change` part of the write that records the current step, so that it happens exactly once."""
        self._deferred.append(change)

    def log(self, action_type: str, target: str = "", **fields: str) -> None:
        self.defer(lambda tx: tx.log(action_type, target, **fields))

    def flush(self, last: Change) -> None:
        """Write all that was deferred, and `last`, together."""

        def apply(tx: Transaction) -> None:
            for change in (*self._deferred, last):
                change(tx)

        self._board.write(apply)
        self._deferred.clear()
