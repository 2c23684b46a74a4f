"""The set-up agent's conversation. It reads the project's docs and the errors, and proposes settings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from blackboard.errors import MaestroError
from harness.actions.harness import Harness
from harness.budget import AgentStopped
from harness.environment.declared.detection import describe_commit
from harness.environment.project_environment import Environment
from harness.environment.services.catalog import KINDS
from harness.environment.shell import Shell
from harness.policy.validator import Refused, Validator
from knowledge_sources.agent.conversation import Opening, converse
from knowledge_sources.agent.llm.model import check_model
from knowledge_sources.agent.tools.commands import Running
from knowledge_sources.agent.tools.files import Reading, top_level
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.prompting import cut, render
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import SETUP
from knowledge_sources.setup_agent.proposal import SetupProposal
from knowledge_sources.setup_agent.trial import why_settings_fail

MAX_TRIALS = 5


def is_available(work: Work) -> bool:
    return work.settings.agent(SETUP).can_work and not work.run.replays


def find_settings(preflight: Work, cause: str) -> SetupProposal:
    """Settings that have been seen to work. Raises AgentStopped, with the reason, if the agent finds none."""
    work = preflight.acting_as(SETUP)
    budget_tracker = work.budget_tracker(SETUP)
    tried: list[SetupProposal] = []

    def submit_settings(settings: SetupProposal) -> dict[str, Any]:
        """Try these settings on a clean checkout, by running the whole suite. If the tests run, your work ends."""
        if objection := settings.objection(work.settings):
            raise Refused(objection)
        tried.append(settings)
        fault = why_settings_fail(work.with_settings(settings.under(work.settings)))
        work.journal.log("SETUP_TRIAL", note=settings.as_config(), status="failed" if fault else "ok", error=fault)
        if not fault:
            return {"proposal": settings.model_dump()}
        if len(tried) >= MAX_TRIALS:
            return {"reason": f"{MAX_TRIALS} proposals failed. The last: {cut(fault, 1500)}"}
        raise Refused(f"The settings do not work. Trials left: {MAX_TRIALS - len(tried)}.\n{cut(fault, 6000)}")

    def give_up(reason: str) -> Any:
        """End your work if no settings can make the tests run. Say what a person must do."""
        return {"reason": cut(reason, 2000)}

    with _open_harness(work) as harness:
        running = Running(harness, budget_tracker, work.settings.command_timeout)
        tools = [*Reading(harness).tools(), *running.tools(), give_up]
        toolbox = Toolbox(work.journal, harness, tools, submit_settings)
        ending = converse(work, budget_tracker, toolbox, lambda: _opening(work, cause))
    if "proposal" not in ending:
        raise AgentStopped(ending["reason"])
    return SetupProposal.model_validate(ending["proposal"])


@contextmanager
def _open_harness(work: Work) -> Iterator[Harness]:
    """Open the base with an empty scope, and with its dependencies if they can be installed."""
    try:
        environment = work.environment(work.run.base)
    except MaestroError:
        environment = Environment(Path(work.run.repo))
    with work.transport.obtain().workspace(work.run.base) as workspace:
        shell = Shell.on(workspace, work.sandbox, environment)
        yield Harness(workspace, shell, Validator(work.policy.of(SETUP), []), work.journal.log)


def _opening(work: Work, cause: str) -> Opening:
    check_model(work.settings, SETUP)
    store = work.transport.store
    declared = describe_commit(store, work.run.base, Path(work.run.repo), work.settings)
    return Opening(
        system=render("setup", services=list(KINDS), instructions=work.settings.agent(SETUP).instructions),
        task=render(
            "setup_task",
            cause=cause,
            detected=declared.model_dump(mode="json", exclude_defaults=True),
            files=top_level(store.files(work.run.base), "."),
        ),
    )
