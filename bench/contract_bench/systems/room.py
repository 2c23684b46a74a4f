"""Where a baseline's roles work: one checkout, with Maestro's own model client, agent loop, tools and sandbox."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.actions.harness import Harness
from harness.budget import AgentStopped, BudgetTracker
from knowledge_sources.agent.conversation import Opening, converse
from knowledge_sources.agent.tools.commands import Running
from knowledge_sources.agent.tools.files import Reading, Writing
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.context.briefing import brief
from knowledge_sources.context.old_failures import OldFailures
from knowledge_sources.context.project_facts import project_facts
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.early_lint import new_lint_findings

_PROMPTS = Environment(
    loader=PackageLoader("bench.contract_bench", "prompts"), undefined=StrictUndefined, trim_blocks=True
)


def prompt(template: str, **values: Any) -> str:
    return _PROMPTS.get_template(f"{template}.md").render(values).strip()


@dataclass(frozen=True)
class Said:
    role: str
    message: str
    done: bool = False


def finish(summary: str, unless_failed: bool = False) -> dict[str, Any]:
    """End your work. Say what you changed."""
    return {"message": summary, "done": True}


def send(message: str, unless_failed: bool = False) -> dict[str, Any]:
    """End your turn with a message to the team. It is all that they learn of what you did and found."""
    return {"message": message}


def decide(message: str, done: bool) -> dict[str, Any]:
    """End your turn. `done` declares the whole requirement met; otherwise say what must be fixed."""
    return {"message": message, "done": done}


@dataclass
class Room:
    work: Work
    budget_tracker: BudgetTracker
    harness: Harness
    old_failures: OldFailures
    messages: list[Said] = field(default_factory=list)

    def turn(self, role: str, ending: Callable[..., dict[str, Any]], writes: bool = True) -> Said:
        """A role sees the files as they are now and all messages so far, and works until it calls `ending`."""
        requirement = self.work.run.requirement

        def opening() -> Opening:
            self.harness.tree()  # new files are listed once they are in the checkpoint
            briefing = brief(self.harness, " ".join([requirement, *(said.message for said in self.messages)]), [])
            files = render("briefing", briefing=briefing)
            facts = project_facts(self.work, self.harness, self.work.run.base)
            task = prompt("task", files=files, facts=facts, requirement=requirement, messages=self.messages)
            system = prompt("role", role=role, workplace=render("workplace"))
            return Opening(system=system, task=task, all_files=briefing.all_files, scope=["**"])

        tools = Reading(self.harness).tools()
        if writes:
            tools += Writing(self.harness).tools()
            tools += Running(self.harness, self.budget_tracker, self.work.settings.command_timeout).tools()
        lint = partial(new_lint_findings, self.work, self.harness, self.work.run.base)
        toolbox = Toolbox(self.work.journal, self.harness, tools, ending, notes=self.old_failures, lint=lint)
        return Said(role, **converse(self.work, self.budget_tracker, toolbox, opening))

    def speak(self, role: str, ending: Callable[..., dict[str, Any]], writes: bool = True) -> Said:
        """A turn that ends in a message. A role that gets stuck loses its turn, and the team goes on."""
        try:
            said = self.turn(role, ending, writes)
        except AgentStopped as cause:
            self.budget_tracker.reserve(0, 1, None)  # raises if it is the trial's budget that is spent
            self.work.journal.log("TURN_STOPPED", role, error=str(cause))
            said = Said(role, f"(stopped before it had finished: {cause})")
        self.work.journal.log("MESSAGE", role, note=said.message)
        self.messages.append(said)
        return said
