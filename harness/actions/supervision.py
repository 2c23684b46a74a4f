"""Whom the harness asks about an action at a human gate."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from harness.actions.edits import FileState
from harness.sandbox.protocol import Result


class Effect(BaseModel):
    """What a command did, less what was forbidden."""

    title: str
    result: Result
    files: dict[str, FileState]
    undone: list[str]


class Supervisor(Protocol):
    def objection(self, question: str, detail: str) -> str:
        """Ask for approval. Returns why the action is rejected, or "" if it is approved.

        To wait for a person, raise an exception: the same action is then tried again later.
        """

    def hold(self, effect: Effect) -> None:
        """Keep a command's effect while a person decides.

        Running it again would cost time or money, and might give another diff.
        """

    def held(self, title: str) -> Effect | None:
        """The effect that `hold` kept for this command, if it is now being tried again."""


@dataclass(frozen=True)
class OnTheSpot:
    """A supervisor that decides at once, by calling `approve` with the question and diff. With none, it rejects all."""

    approve: Callable[[str, str], bool] | None = None

    def objection(self, question: str, detail: str) -> str:
        if not self.approve:
            return "It needs a person's approval, and there is nobody to ask."
        return "" if self.approve(question, detail) else "A person rejected it."

    def hold(self, effect: Effect) -> None:
        pass

    def held(self, title: str) -> None:
        return None
