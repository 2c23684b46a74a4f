import pytest

from gates.pipeline import run_gates
from gates.settings import GateSettings
from gates.worktree import worktree_context
from harness.git.repository import Repository
from harness.sandbox.kinds import open_sandbox


@pytest.fixture
def gates(project):
    """Runs the gates on the project's work tree, by default against HEAD. Gives the results by name."""

    def run(*only, base="HEAD", sandbox="none", **settings):
        repository = Repository(project.root)
        commit = base and repository.resolve(base)
        with worktree_context(repository, commit, GateSettings(**settings), open_sandbox(sandbox)) as ctx:
            return {result.name: result for result in run_gates(ctx, only or None)}

    return run
