"""Tries each thing that a run needs, in the way that a run would use it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import Any, Literal

from redis import RedisError

from blackboard.errors import MaestroError, UsageError
from blackboard.server.connection import connect
from controller.config import load_policy, load_settings
from controller.setup.doctor_model import try_model
from controller.setup.doctor_tests import SuiteTrial, try_suite
from controller.setup.environment_report import Description
from controller.views.text.formatting import colour_of, inert, paint, some
from gates.core.result import TestCounts
from gates.survey import survey
from harness.environment.app.chromium import BROWSER_FIX, find_browser
from harness.environment.services.catalog import unsupported
from harness.git.repository import Repository
from harness.policy.settings import Policy
from harness.sandbox.registry import open_sandbox
from knowledge_sources.agent.llm.model import check_model
from knowledge_sources.agent.program_launch import launch_of
from knowledge_sources.presets import presets
from knowledge_sources.roles.preflight import agents_at_work, agents_with_models
from knowledge_sources.settings import Settings
from knowledge_sources.setup_agent.proposal import kept_proposal

_FAILURES_SHOWN = 3
_DETAIL_CHARACTERS = 1500

Status = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str  # unless it is ok, this ends with the fix

    def __str__(self) -> str:
        detail = indent(inert(self.detail), " " * 21).lstrip()
        return f"{paint(self.status.ljust(8), colour_of(self.status))} {self.name:<11} {detail}"


class Doctor:
    """Runs the checks of `maestro doctor`.

    One fault does not hide the next check. What was found out stays here, for `--json`.
    """

    def __init__(self, redis_url: str | None, offline: bool, with_tests: bool) -> None:
        self._redis_url = redis_url
        self._offline = offline
        self._with_tests = with_tests
        self.description: Description | None = None
        self.trial: SuiteTrial | None = None

    def examine(self, repo: Path, config: Path | None, **flags: Any) -> Iterator[Check]:
        repository = None
        settings = Settings()
        policy = Policy()
        try:
            repository = Repository(repo)
            yield Check("repository", "ok", f"{repository.root} at {repository.head()[:12]}")
        except MaestroError as error:
            yield Check("repository", "failed", str(error))
        root = repository.root if repository else repo
        readable = True
        try:
            settings = load_settings(root, config, **flags)
            policy = load_policy(root, None)
            yield Check("settings", "ok", "the config and the policy are valid")
        except UsageError as error:
            readable = False
            yield Check("settings", "failed", f"{error}\nThe model is not checked until this is fixed.")
        yield _redis(self._redis_url)
        sandbox = _sandbox(settings)
        yield sandbox
        if repository and (kept := kept_proposal(str(repository.root))) and not kept.objection(settings):
            settings = kept.under(settings)
            yield Check(
                "set-up", "ok", f"with what the set-up agent found for this repository:\n{kept.as_config().strip()}"
            )
        if repository:
            self.description = Description.of(repository, settings)
            yield from _toolchains(repository, settings, self.description)
            yield from _environment(self.description)
        if readable:
            yield from _programs(settings, policy)
            yield from _models(settings, policy, self._offline, "warning" if self._with_tests else "failed")
        if self._with_tests and repository and readable and sandbox.status != "failed":
            yield from self._tests(repository, settings, policy)

    def findings(self) -> dict[str, Any]:
        """The environment as it is declared, and what the tests gave. `tests` is None if they were not tried."""
        declared = self.description.declared.model_dump(mode="json") if self.description else None
        if not (trial := self.trial):
            return {"environment": declared, "tests": None}
        counts = (trial.result.tests or TestCounts()).model_dump()
        others = trial.result.model_dump(include={"not_run", "cannot_run"})
        return {
            "environment": declared,
            "tests": counts | others | {"seconds": trial.seconds, "installed": trial.installed},
        }

    def _tests(self, repository: Repository, settings: Settings, policy: Policy) -> Iterator[Check]:
        try:
            self.trial = try_suite(repository, settings, policy)
        except MaestroError as error:
            yield Check("tests", "failed", str(error))
            return
        result = self.trial.result
        failures = [*result.findings, *result.known]
        lines = [result.details, *result.cannot_run.values(), *(each.message for each in failures[:_FAILURES_SHOWN])]
        detail = "\n".join(dict.fromkeys(line[-_DETAIL_CHARACTERS:].strip() for line in lines if line))
        if not self.trial.tested:
            fix = "No test passed. `tools`, `services`, `env`, `setup` and `qa_gates.commands` in the config can help."
            yield Check("tests", "failed", f"{detail}\n{fix}".strip())
        elif result.blocks:
            yield Check("tests", "failed", detail)
        else:
            yield Check("tests", "warning" if failures or result.cannot_run or result.not_run else "ok", detail)


def _environment(description: Description) -> Iterator[Check]:
    for kind, lines in groupby(description.lines(), key=lambda line: line[0]):
        yield Check(kind, "ok", "\n".join(text for _, text in lines))
    if description.declared.app and (browser := find_browser()):
        yield Check("browser", "ok", str(browser))
    elif description.declared.app:
        yield Check("browser", "warning", f"There is none, so no walk-through can be played. {BROWSER_FIX}")
    for notice in unsupported(description.declared.services):
        yield Check("service", "warning", notice)
    for problem in description.declared.problems:
        yield Check("environment", "warning", problem)
    for fault in description.lock_faults:
        yield Check("packages", "failed", f"{fault}. Fix it, or let `setup` in the config install the dependencies.")


def _redis(url: str | None) -> Check:
    try:
        with connect(url) as redis:
            facts: Any = redis.info()
    except (MaestroError, RedisError) as error:
        return Check("redis", "failed", str(error))
    name = f"{'your server' if url else 'the private server'}, version {facts['redis_version']}"
    if facts.get("maxmemory") and facts.get("maxmemory_policy") != "noeviction":
        return Check("redis", "warning", f"{name}, drops keys when it is full. Set `maxmemory-policy noeviction`.")
    if not facts.get("aof_enabled"):
        return Check("redis", "warning", f"{name}, can lose writes in a crash. Set `appendonly yes`.")
    return Check("redis", "ok", name)


def _sandbox(settings: Settings) -> Check:
    try:
        sandbox = open_sandbox(settings.sandbox)
    except MaestroError as error:
        return Check("sandbox", "failed", str(error))
    if not sandbox.confines:
        return Check("sandbox", "warning", "Agents' commands can reach all that you can. Set `sandbox: auto`.")
    return Check("sandbox", "ok", f"{sandbox.name} ran a command")


def _toolchains(repository: Repository, settings: Settings, description: Description) -> Iterator[Check]:
    projects = survey(repository, settings.qa_gates)
    if not projects:
        yield Check("toolchain", "warning", "No project of a known language is here. Give runs runnable criteria.")
    for project in projects:
        name = project.language if project.folder == "." else f"{project.language} in {project.folder}"
        missing = [tool for tool in project.missing if not description.supplies(tool.program)]
        if not missing:
            yield Check("toolchain", "ok", name)
        for tool in missing:
            blocks = tool.gate in settings.qa_gates.required
            detail = f"{name}: without {tool.program}, {tool.gate} {'fails' if blocks else 'is skipped'}. {tool.fix}"
            yield Check("toolchain", "failed" if blocks else "warning", detail)


def _programs(settings: Settings, policy: Policy) -> Iterator[Check]:
    agents = {name: settings.agent(name) for name in agents_at_work(settings, policy, None)}
    users = {own.preset: name for name, own in agents.items() if own.preset and not own.command}
    for program, agent in users.items():
        if not shutil.which(program):
            yield Check("agent", "failed", f"{program} is not installed. Install it: {presets()[program].install}")
            continue
        try:
            login = launch_of(settings, agent).login or "its own settings"
            yield Check("agent", "ok", f"{program} is installed and signs in with {login}. It was not called")
        except UsageError as error:
            yield Check("agent", "failed", str(error))


def _models(settings: Settings, policy: Policy, offline: bool, if_unset: Status) -> Iterator[Check]:
    users: dict[str, list[str]] = {}
    for name in agents_with_models(settings, policy, None):
        own = settings.agent(name)
        users.setdefault(own.model and repr([own.endpoints, own.protocol]), []).append(name)
    for endpoints, agents in users.items():
        if endpoints:
            yield _model(settings, agents[0], offline)
        else:
            fix = "Name any litellm model: maestro config set model anthropic/NAME"
            yield Check("model", if_unset, f"None is set for {some(agents)}. {fix}")


def _model(settings: Settings, agent: str, offline: bool) -> Check:
    endpoints = settings.agent(agent).endpoints
    names = some([endpoint.model for endpoint in endpoints])
    try:
        check_model(settings, agent)
        if offline:
            return Check("model", "ok", f"{names} lacks no key, and was not called")
        trials = [try_model(settings, agent, endpoint) for endpoint in endpoints]
    except MaestroError as error:
        return Check("model", "failed", str(error))
    status: Status = "ok" if all(trial.called_tool for trial in trials) else "warning"
    return Check("model", status, "\n".join(map(str, trials)))
