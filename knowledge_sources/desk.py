"""Sets an agent up in a workspace, behind the harness."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from blackboard.requirements import Requirement
from blackboard.run import Attempt
from harness.actions import Harness
from harness.validator import Validator
from knowledge_sources.supervision import RunSupervisor
from knowledge_sources.work import Work


@contextmanager
def open_desk(work: Work, base: str, scope: list[str], files: str = "") -> Iterator[Harness]:
    """With an empty scope the agent can write nothing."""
    with work.exchange.obtain(base, files).workspace(base, files) as workspace:
        validator = Validator(work.policy.of(work.job.source), scope)
        yield Harness(workspace, work.shell(workspace, files or base), validator, work.journal.log, RunSupervisor(work))


@dataclass
class TaskDesk:
    harness: Harness
    tools: list[Callable[..., str]] = field(default_factory=list)  # for dealing with the harness itself
    refusal: str = ""  # why the task may not be worked on at all


@contextmanager
def open_task_desk(work: Work, attempt: Attempt, node: Requirement) -> Iterator[TaskDesk]:
    with open_desk(work, attempt.base, work.policy.scope_of(attempt.agent, node.scope), attempt.continues) as harness:
        yield TaskDesk(harness)
