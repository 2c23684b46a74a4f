"""What the user last asked of a run. A process that starts later acts on it only while it is still the latest."""

import time
from typing import Any

from pydantic import Field

from blackboard.model.entity import Entity, Word
from blackboard.store.transaction import Reader, Transaction

START_SECONDS = 60  # for a process to take a wish up


class Action(Word):
    RESUME = "RESUME"  # also the start of a run that was submitted from the dashboard
    CANCEL = "CANCEL"
    ROLLBACK = "ROLLBACK"


class WishStatus(Word):
    PENDING = "PENDING"
    TAKEN = "TAKEN"
    FAILED = "FAILED"


class Wish(Entity):
    """A run has one, which each new wish replaces."""

    kind = "wish"

    id: str = "latest"
    number: int = 1
    action: Action
    arguments: dict[str, Any] = {}  # for RESUME, the settings to change
    status: WishStatus = WishStatus.PENDING
    since: float = Field(default_factory=time.time)  # when it got this status
    error: str = ""

    @classmethod
    def key_of(cls, id: str) -> str:
        return cls.kind

    @property
    def is_starting(self) -> bool:
        return self.status is WishStatus.PENDING and time.time() - self.since < START_SECONDS

    @property
    def failure(self) -> str:
        """Why nothing came of it; empty if something did, or still may."""
        if self.status is WishStatus.PENDING and not self.is_starting:
            return f"No process took the run up within {START_SECONDS} seconds. Resume it again."
        return self.error

    def settle(self, error: str = "") -> None:
        """Mark it as taken up, or with `error` as failed."""
        self.status = WishStatus.FAILED if error else WishStatus.TAKEN
        self.error = error
        self.since = time.time()


def latest_wish(reader: Reader) -> Wish | None:
    return reader.find(Wish, "latest")


def pending_wish(reader: Reader) -> Wish | None:
    wish = latest_wish(reader)
    return wish if wish and wish.status is WishStatus.PENDING else None


def make_wish(tx: Transaction, action: Action, **arguments: Any) -> Wish:
    """Record a wish in place of the one before."""
    before = latest_wish(tx)
    tx.log("RUN_WISH", action.lower(), note=", ".join(f"{name}: {value}" for name, value in arguments.items()))
    return tx.put(Wish(number=before.number + 1 if before else 1, action=action, arguments=arguments))
