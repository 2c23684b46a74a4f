"""The tool that runs commands."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.actions.harness import Harness
from harness.budget import BudgetTracker


@dataclass(frozen=True)
class Running:
    harness: Harness
    budget_tracker: BudgetTracker
    timeout: float

    def tools(self) -> list[Callable[..., str]]:
        return [self.run]

    def run(self, command: str) -> str:
        """Run a shell command in the repository's root. It gets no input, and each call is a new shell."""
        self.budget_tracker.check_time()
        ran = self.harness.run(command, min(self.timeout, self.budget_tracker.seconds_left()))
        lines = [ran.result.output.rstrip(), f"[{ran.result.ending}]", *(f"Undone: {why}" for why in ran.undone)]
        return "\n".join(filter(None, lines))
