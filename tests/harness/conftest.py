from contextlib import ExitStack

import pytest

from harness.actions import Harness
from harness.git.repository import Repository
from harness.git.store import Store
from harness.policy import AgentPolicy
from harness.sandbox.environment import Environment
from harness.sandbox.kinds import open_sandbox
from harness.sandbox.shell import Shell
from harness.validator import Validator


@pytest.fixture
def desk(project, tmp_path):
    """Opens a harness on a workspace of the project's HEAD."""
    with ExitStack() as stack:

        def open_desk(scope=("**",), sandbox="bwrap", **policy):
            repository, store = Repository(project.root), Store(tmp_path)
            head = repository.head()
            store.add_base(head, repository.git.pack_without_history(head))
            workspace = stack.enter_context(store.workspace(head))
            shell = Shell.on(workspace, open_sandbox(sandbox), Environment.discover(project.root, store.files(head)))
            return Harness(workspace, shell, Validator(AgentPolicy(**policy), list(scope)), lambda *_, **__: None)

        yield open_desk
