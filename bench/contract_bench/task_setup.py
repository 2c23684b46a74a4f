"""Sets a task up: its starting repository, its dependencies, and the scorer."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.contract_bench.dependencies import provide
from bench.contract_bench.scoring import Scorer
from bench.contract_bench.task import Task
from bench.contract_bench.trees import lay_out, store_from
from blackboard.errors import UsageError
from blackboard.home import home_folder
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.sandbox.registry import open_sandbox


@contextmanager
def staged(task: Task, sandbox_kind: str = "auto") -> Iterator[Scorer]:
    """The starting repository is `environment.origin`."""
    sandbox = open_sandbox(sandbox_kind)
    if not sandbox.confines:
        raise UsageError("The benchmark needs a sandbox: without one, agents can read the hidden tests.")
    with tempfile.TemporaryDirectory(dir=home_folder("bench"), ignore_cleanup_errors=True) as name:
        repo = Path(name, "project")
        store, base = store_from(lay_out(task, repo), Path(name, "scoring"))
        provide(task, repo)
        yield Scorer(task, store, base, sandbox, Environment.discover(repo, store.files(base)))


def check_secrecy(scorer: Scorer, *others: Path) -> None:
    """Raise UsageError if an agent's command could see the task's folder, its history or these other paths."""
    task = scorer.task
    history = [task.folder / origin.repo] if (origin := task.manifest.origin) else []
    secrets = [str(path.resolve()) for path in (task.folder / "task.yaml", *history, *others)]
    with scorer.store.workspace(scorer.base) as workspace:
        shell = Shell.on(workspace, scorer.sandbox, scorer.environment)
        seen = shell.run(["sh", "-c", 'for p; do [ ! -e "$p" ] || echo "$p"; done', "sh", *secrets], timeout=60)
    if seen.output.strip():
        raise UsageError(
            f"Agents could read {seen.output.strip().splitlines()[0]}, as it lies in a folder that the sandbox mounts. "
            "Move it elsewhere."
        )
