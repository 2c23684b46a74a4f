"""Sets a task up: its starting repository, its dependencies, and the scorer."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from bench.contract_bench.dependencies import provide
from bench.contract_bench.scoring.scorer import SECONDS, Scorer
from bench.contract_bench.task import Task
from bench.contract_bench.trees import lay_out, overlay, store_from
from blackboard.errors import UsageError
from blackboard.home import home_folder
from blackboard.model.events import digest
from gates.core.context import GateEnvironment
from gates.core.settings import GateSettings
from harness.environment.dependencies import Dependencies
from harness.git.workspace import remove_tree
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import SandboxSettings


@contextmanager
def staged(task: Task, sandbox_kind: str = "auto") -> Iterator[Scorer]:
    """A real project's dependencies are installed as in a run, when they are first needed."""
    sandbox = open_sandbox(sandbox_kind)
    if not sandbox.confines:
        raise UsageError("The benchmark needs a sandbox: without one, agents can read the hidden tests.")
    with _folder_for(task) as folder:
        repo = folder / "project"
        store, base = store_from(lay_out(task, repo), folder / "scoring")
        provide(task, repo)
        settings = SandboxSettings(install=task.manifest.format > 1)  # Format 1 names its packages under `pip`.
        dependencies = Dependencies(store, repo, base, sandbox, settings)
        gates = GateEnvironment(store, sandbox, dependencies.environment, GateSettings(timeout=SECONDS), {})
        yield Scorer(task, repo, base, gates)


@contextmanager
def _folder_for(task: Task) -> Iterator[Path]:
    """An empty folder. Tasks of one real project get the same one while it is free, as installs are kept by path."""
    if not task.manifest.origin:
        with tempfile.TemporaryDirectory(dir=home_folder("bench"), ignore_cleanup_errors=True) as name:
            yield Path(name)
        return
    for number in count():
        folder = home_folder("bench") / f"{digest(str(task.clone))[:8]}-{number}"
        try:
            lock = FileLock(folder.with_suffix(".lock")).acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            remove_tree(folder)  # a killed process may have left it
            folder.mkdir()
            try:
                yield folder
            finally:
                remove_tree(folder)
        return


def check_submodules(scorer: Scorer) -> None:
    """Raise UsageError if the task cannot be passed for want of a submodule. Most tasks can do without theirs."""
    absent = scorer.store.git.submodules(scorer.base)
    if absent and scorer.failing_tests(overlay(scorer.store, scorer.base, scorer.task.reference)):
        raise UsageError(
            f"The real change fails its own tests, and the clone lacks the submodule {', '.join(absent)}. "
            f"Run `git submodule update --init` in {scorer.task.clone}."
        )


def check_secrecy(scorer: Scorer, *others: Path) -> None:
    """Raise UsageError if an agent's command could see the task's folder, its history or these other paths."""
    task = scorer.task
    history = [task.clone] if task.manifest.origin else []
    secrets = [str(path.resolve()) for path in (task.folder / "task.yaml", *history, *others)]
    with scorer.gates.checkout(scorer.base) as checkout:
        script = 'for p; do [ ! -e "$p" ] || echo "$p"; done'
        seen = checkout.shell.run(["sh", "-c", script, "sh", *secrets], timeout=60)
    if seen.output.strip():
        raise UsageError(
            f"Agents could read {seen.output.strip().splitlines()[0]}, as it lies in a folder that the sandbox mounts. "
            "Move it elsewhere."
        )
