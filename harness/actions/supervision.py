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
        """Why the action may not happen; empty if it may. To wait, raise: the same action then comes again."""

    def hold(self, effect: Effect) -> None:
        """Keep this while the person decides. A second run would cost time or money, and might give another diff."""

    def held(self, title: str) -> Effect | None:
        """What was kept for the action that now comes again."""


@dataclass(frozen=True)
class OnTheSpot:
    """Decides at once, by a function of the question and its diff. With none, nothing is approved."""

    approve: Callable[[str, str], bool] | None = None

    def objection(self, question: str, detail: str) -> str:
        if not self.approve:
            return "It needs a person's approval, and there is nobody to ask."
        return "" if self.approve(question, detail) else "A person rejected it."

    def hold(self, effect: Effect) -> None:
        pass

    def held(self, title: str) -> None:
        return None
