"""Sets an agent up in a workspace, behind the harness."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.actions import Harness
from harness.sandbox.shell import Shell
from harness.validator import Validator
from knowledge_sources.work import Work


@contextmanager
def open_desk(work: Work, base: str, scope: list[str], files: str = "") -> Iterator[Harness]:
    """With an empty scope the agent can write nothing."""
    with work.exchange.obtain(base, files).workspace(base, files) as workspace:
        shell = Shell.on(workspace, work.sandbox, work.environment(files or base))
        yield Harness(workspace, shell, Validator(work.policy.of(work.job.source), scope), work.journal.log)
