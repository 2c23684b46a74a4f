"""The harness on its own, with no Redis, no model and no run."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from blackboard.documents import read_document
from harness.actions.harness import Harness, Log
from harness.actions.supervision import OnTheSpot
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.git.lending import lend_repository
from harness.git.repository import Repository
from harness.git.store import Store
from harness.policy.settings import AgentPolicy, Policy
from harness.policy.validator import Validator
from harness.sandbox.registry import open_sandbox


def read_policy(file: str | Path) -> Policy:
    """Read a policy file. Raises UsageError, with the line, for any fault in it."""
    return read_document(Path(file), Policy)


@contextmanager
def open_harness(
    repo: str | Path,
    policy: AgentPolicy | None = None,
    *,
    scope: Sequence[str] = ("**",),
    sandbox: str = "auto",
    approve: Callable[[str, str], bool] | None = None,
    log: Log | None = None,
) -> Iterator[Harness]:
    """A harness on a temporary checkout of the repository's HEAD. The repository itself is never written.

    `approve` is given a human gate's question and diff. Without it, all that meets a gate is refused.
    """
    repository = Repository(Path(repo))
    validator = Validator(policy or AgentPolicy(), list(scope))
    with tempfile.TemporaryDirectory(prefix="maestro-") as folder:
        store = Store(Path(folder).resolve())
        head = repository.head()
        store.add_base(head, repository.git.pack_without_history(head))
        lend_repository(repository, store, head)
        with store.workspace(head) as workspace:
            shell = Shell.on(workspace, open_sandbox(sandbox), Environment.discover(repository.root, store.files(head)))
            yield Harness(workspace, shell, validator, log or _forget, OnTheSpot(approve))


def _forget(action_type: str, target: str = "", **fields: str) -> None:
    pass
