"""Gates on the user's own work tree, as `maestro gates` runs them."""

import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from gates.core.checkout import Cache
from gates.core.context import GateContext, GateEnvironment
from gates.core.result_cache import ResultCache
from gates.core.settings import GateSettings
from harness.environment.declared.description import CONFIG, DeclaredEnvironment
from harness.environment.declared.detection import describe_commit
from harness.environment.dependencies import Dependencies
from harness.environment.progress import print_progress
from harness.environment.project_environment import Environment
from harness.environment.services.shell_services import apart_from, sandbox_for
from harness.environment.services.supply import supply
from harness.environment.shell import Shell
from harness.git.lending import lend_in_place
from harness.git.repository import Repository
from harness.git.store import Store
from harness.sandbox.opened import OpenedSandbox
from harness.sandbox.protocol import Sandbox
from harness.sandbox.settings import SandboxSettings


@contextmanager
def worktree_context(
    repository: Repository,
    base: str | None,
    settings: GateSettings,
    sandbox: Sandbox,
    remember: Path | None = None,
    variables: Mapping[str, str] = {},
    install: SandboxSettings | None = None,
    *,
    config: SandboxSettings | None = None,
    hosts: Sequence[str] = (),
    staged: bool = False,
    log: Callable[..., None] = print_progress,
) -> Iterator[GateContext]:
    """A gate context for the work tree with its untracked files or, if `staged`, for the index.

    With no sandbox the files are checked in place, unless the work tree differs from what is judged or the project has
    services. With `install`, dependencies that the user lacks are installed as for a run, and a copy is checked. With
    neither `install` nor a sandbox, only the services that `config` names are supplied.

    The project's commands are given `variables`, and may reach `hosts`. Passing results are cached in the folder
    `remember`.
    """
    with tempfile.TemporaryDirectory(prefix="maestro-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        store = Store(folder)
        commit = _lend(repository, store, base, staged)
        declared = describe_commit(store, commit, repository.root, install or config or SandboxSettings())
        if not install and not sandbox.confines:
            declared = _as_the_user_runs(declared)
        declared = apart_from(declared, hosts)
        sandbox = sandbox_for(declared.services, sandbox)
        if install:
            installing = OpenedSandbox(sandbox, variables=variables)
            own = Dependencies(store, repository.root, commit, installing, install, log).environment(commit)
        else:
            own = Environment.discover(repository.root, store.files(commit))
        if install or declared.services:
            for notice in (*declared.problems, *supply(declared.services, sandbox).notices):
                print(notice, file=sys.stderr)
        own = replace(own, declared=declared)
        conditions = [sandbox.name, dict(variables), list(hosts), declared.model_dump()]
        results: Cache = ResultCache(remember, own, settings, conditions) if remember else {}
        opened = OpenedSandbox(sandbox, hosts, variables)
        with GateEnvironment(store, opened, lambda _: own, settings, results).context(commit, base) as ctx:
            needs_copy = sandbox.confines or install or declared.services
            if not needs_copy and _lies_in_place(repository, store, commit, staged):
                (folder / "scratch").mkdir()
                ctx.head.open_shell = lambda: Shell(opened, own, repository.root, folder / "scratch")
            yield ctx


def _lend(repository: Repository, store: Store, base: str | None, staged: bool) -> str:
    """Let the store read the repository. Returns the commit that holds what is to be judged."""
    repository.lend_objects(store)
    existing = [commit for commit in (repository.resolve("HEAD"), base) if commit]
    for commit in existing:
        repository.download(commit)
    store.before_workspace = cache(lambda: lend_in_place(repository, store, existing))
    return repository.staged(store) if staged else repository.snapshot(store)


def _lies_in_place(repository: Repository, store: Store, commit: str, staged: bool) -> bool:
    """Whether the work tree holds exactly the commit's files."""
    if repository.left_out():
        return False
    return not staged or store.tree_of(repository.snapshot(store)) == store.tree_of(commit)


def _as_the_user_runs(declared: DeclaredEnvironment) -> DeclaredEnvironment:
    """The environment without the services, variables and steps that came from CI.

    Outside a sandbox, those could overwrite the user's files or reach their servers.
    """
    services = [service for service in declared.services if service.source == CONFIG]
    env = {name: fact for name, fact in declared.env.items() if fact.source == CONFIG}
    migrations = declared.migrations if services else []
    return declared.model_copy(update={"services": services, "env": env, "migrations": migrations, "before_tests": []})
