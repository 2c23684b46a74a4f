"""Gates on the user's own work tree, as `maestro gates` runs them."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gates.core.checkout import Cache
from gates.core.context import GateContext, GateEnvironment
from gates.core.result_cache import ResultCache
from gates.core.settings import GateSettings
from harness.environment.dependencies import Dependencies
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.git.repository import Repository
from harness.git.store import Store
from harness.sandbox.protocol import Command, Result, Sandbox
from harness.sandbox.settings import SandboxSettings


class _WithVariables:
    def __init__(self, sandbox: Sandbox, variables: Mapping[str, str]) -> None:
        self.name = sandbox.name
        self.confines = sandbox.confines
        self._sandbox = sandbox
        self._variables = dict(variables)

    def run(self, command: Command) -> Result:
        return self._sandbox.run(replace(command, env=command.env | self._variables))


@contextmanager
def worktree_context(
    repository: Repository,
    base: str | None,
    settings: GateSettings,
    sandbox: Sandbox,
    remember: Path | None = None,
    variables: Mapping[str, str] = {},
    install: SandboxSettings | None = None,
) -> Iterator[GateContext]:
    """With no sandbox the files are checked where they lie, untracked ones too, and only the base is checked out.

    What passed is kept in the folder `remember`, for later commands. The project's commands are given `variables`.
    With `install`, dependencies that the user lacks are installed as for a run, and a copy of the tree is checked.
    """
    sandbox = _WithVariables(sandbox, variables)
    with tempfile.TemporaryDirectory(prefix="maestro-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        store = Store(folder)
        repository.lend_objects(store)
        commit = repository.snapshot(store)
        if install:
            (dependencies := Dependencies(store, repository.root, commit, sandbox, install)).prepare()
            own = dependencies.environment(commit)
        else:
            own = Environment.discover(repository.root, store.files(commit))
        results: Cache = ResultCache(remember, own, settings, [sandbox.name, dict(variables)]) if remember else {}
        with GateEnvironment(store, sandbox, lambda _: own, settings, results).context(commit, base) as ctx:
            if not sandbox.confines and not install:
                (folder / "scratch").mkdir()
                ctx.head.open_shell = lambda: Shell(sandbox, own, repository.root, folder / "scratch")
            yield ctx
