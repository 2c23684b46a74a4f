"""The tool that runs commands."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from harness.actions.harness import Harness
from harness.budget import BudgetTracker
from harness.sandbox.settings import SandboxSettings
from knowledge_sources.agent.tools.tool import Failed
from knowledge_sources.context.say_once import each_traceback_once

_MOST_SECONDS = 1200  # that an agent may ask for, unless the user has set a limit of their own


@dataclass(frozen=True)
class Running:
    harness: Harness
    budget_tracker: BudgetTracker
    timeout: float

    def tools(self) -> list[Callable[..., str]]:
        return [self.run]

    def run(self, command: str, seconds: int = 0) -> str:
        """Run a shell command in the repository's root. It gets no input, and each call is a new shell. Give
        `seconds` only for one that needs longer than the usual limit."""
        self.budget_tracker.check_time()
        timeout = self.timeout
        if timeout == SandboxSettings.model_fields["command_timeout"].default:
            timeout = max(timeout, min(seconds, _MOST_SECONDS))
        ran = self.harness.run(command, min(timeout, self.budget_tracker.seconds_left()))
        lines = [each_traceback_once(ran.result.output.rstrip()), f"[{ran.result.ending}]", *_undone(ran.undone)]
        text = "\n".join(filter(None, lines))
        return text if ran.result.ok and not ran.undone else Failed(text)


def _undone(reasons: list[str]) -> Iterator[str]:
    """A line for each reason, without the sentences that an earlier one had, such as the list of the scope."""
    said: set[str] = set()
    for reason in reasons:
        if new := [sentence for sentence in re.split(r"(?<=\.) ", reason) if sentence not in said]:
            said.update(new)
            yield f"Undone: {' '.join(new)}"
