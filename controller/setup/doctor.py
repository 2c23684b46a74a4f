"""Tries each thing that a run needs, in the way that a run would use it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent
from typing import Any, Literal

from redis import RedisError

from blackboard.errors import MaestroError, UsageError
from blackboard.server.connection import connect
from controller.config import load_policy, load_settings
from controller.views.text import colour_of, inert, paint, some
from gates.survey import survey
from harness.git.repository import Repository
from harness.policy.settings import Policy
from harness.sandbox.registry import open_sandbox
from knowledge_sources.agent.llm.messages import Message, Request
from knowledge_sources.agent.llm.model import check_model
from knowledge_sources.roles.preflight import agents_with_models
from knowledge_sources.settings import Settings

_MODEL_SECONDS = 60


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str  # unless it is ok, this ends with the fix

    def __str__(self) -> str:
        detail = indent(inert(self.detail), " " * 21).lstrip()
        return f"{paint(self.status.ljust(8), colour_of(self.status))} {self.name:<11} {detail}"


def examine(repo: Path, config: Path | None, redis_url: str | None, offline: bool, **flags: Any) -> Iterator[Check]:
    """One fault does not hide the next."""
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
        yield Check("settings", "failed", f"{error}\nThe model is not checked until this is mended.")
    yield _redis(redis_url)
    yield _sandbox(settings)
    if repository:
        yield from _toolchains(repository, settings)
    if readable:
        yield from _models(settings, policy, offline)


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


def _toolchains(repository: Repository, settings: Settings) -> Iterator[Check]:
    projects = survey(repository, settings.qa_gates)
    if not projects:
        yield Check("toolchain", "warning", "No project of a known language is here. Give runs runnable criteria.")
    for project in projects:
        name = project.language + f" in {project.folder}" * (project.folder != ".")
        if not project.missing:
            yield Check("toolchain", "ok", name)
        for tool in project.missing:
            blocks = tool.gate in settings.qa_gates.required
            detail = f"{name}: without {tool.program}, {tool.gate} {'fails' if blocks else 'is skipped'}. {tool.fix}"
            yield Check("toolchain", "failed" if blocks else "warning", detail)


def _models(settings: Settings, policy: Policy, offline: bool) -> Iterator[Check]:
    users: dict[str, list[str]] = {}
    for name in agents_with_models(settings, policy, None):
        own = settings.agent(name)
        users.setdefault(own.model and repr(own.endpoints), []).append(name)
    for endpoints, agents in users.items():
        if endpoints:
            yield _model(settings, agents[0], offline)
        else:
            fix = "Name any litellm model: maestro config set model anthropic/NAME"
            yield Check("model", "failed", f"None is set for {some(agents)}. {fix}")


def _model(settings: Settings, agent: str, offline: bool) -> Check:
    from knowledge_sources.agent.llm import provider

    endpoints = settings.agent(agent).endpoints
    names = some([endpoint.model for endpoint in endpoints])
    try:
        check_model(settings, agent)
        for endpoint in [] if offline else endpoints:
            provider.complete(endpoint, Request(messages=[Message(role="user", content="Say OK.")]), 16, _MODEL_SECONDS)
    except MaestroError as error:
        return Check("model", "failed", str(error))
    return Check("model", "ok", f"{names} {'lacks no key, and was not called' if offline else 'answered'}")
