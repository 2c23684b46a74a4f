"""Gates on the user's own work tree, as `maestro gates` runs them."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gates.checkout import Checkout
from gates.context import Bench, GateContext
from gates.settings import GateSettings
from harness.git.repository import Repository
from harness.git.store import Store
from harness.sandbox.environment import Environment
from harness.sandbox.protocol import Sandbox
from harness.sandbox.shell import Shell


@contextmanager
def worktree_context(
    repository: Repository, base: str | None, settings: GateSettings, sandbox: Sandbox
) -> Iterator[GateContext]:
    """The files are checked where they lie, untracked ones too. Only the base is checked out, and elsewhere."""
    with tempfile.TemporaryDirectory(prefix="maestro-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        store = Store(folder)
        repository.lend_objects(store)
        commit = repository.snapshot(store)
        files = store.files(commit)
        environment = Environment.discover(repository.root, files)
        (folder / "scratch").mkdir()
        shell = Shell(sandbox, environment, repository.root, folder / "scratch")
        with Bench(store, sandbox, lambda _: environment, settings, {}).context(commit, base) as ctx:
            ctx.head = Checkout(ctx.head.id, lambda: files, lambda: shell, settings, ctx.cache)
            yield ctx
