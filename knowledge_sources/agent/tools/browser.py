"""The tool by which an agent looks at the running app."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from blackboard.model.contracts import Contract
from blackboard.model.walk_through import Step
from gates.core.result import Unfinished
from harness.actions.harness import Harness
from harness.budget import BudgetTracker
from harness.policy.validator import Refused
from knowledge_sources.agent.tools.tool import TextWithImage
from knowledge_sources.app.readiness import readiness
from knowledge_sources.app.stubs import stubs_for
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work


@dataclass(frozen=True)
class Browsing:
    work: Work
    harness: Harness
    budget_tracker: BudgetTracker

    def tools(self) -> list[Callable[..., str]]:
        return [self.browse] if readiness(self.work).can_browse else []

    def browse(self, steps: Annotated[list[Step], Field(min_length=1, max_length=50)]) -> str:
        """Start the app from the files as they are now, take these steps in a browser, and see the page, its errors
        and its requests. Each call starts afresh, with new data and nobody logged in."""
        from knowledge_sources.app.walks import plan_of, play_on

        self.budget_tracker.check_time()
        work = self.work
        # It runs on a checkout, as it will for the gates, so nothing that the app writes reaches the agent's files.
        commit = work.transport.store.commit(self.harness.tree(), self.harness.workspace.base, "Work in progress")
        plan = plan_of(steps)
        plan.stubs = stubs_for(work)
        try:
            played = play_on(work, commit, plan, work.board.all(Contract))
        except Unfinished as cause:
            raise Refused(str(cause)) from cause
        status = "failed" if played.failure else "ok"
        work.journal.log("BROWSE", "; ".join(map(str, steps))[:300], status=status, note=played.failure[:300])
        stubbed = list(dict.fromkeys(f"{each.method} {each.url}" for each in plan.stubs))
        return TextWithImage(render("browsed", played=played, stubbed=stubbed), played.screenshot)
