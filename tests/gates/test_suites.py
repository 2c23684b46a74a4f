"""Finding and running a project's own tests."""

from contextlib import contextmanager

from gates.core.settings import GateSettings
from gates.worktree import worktree_context
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox


@contextmanager
def checkout(project, **settings):
    with worktree_context(Repository(project.root), None, GateSettings(**settings), open_sandbox("none")) as ctx:
        yield ctx.head


def test_pytest_runs_only_the_chosen_tests(project):
    project.commit(
        {
            "tests/test_a.py": "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n): pass\n"
            "def test_other(): pass\n",
            "tests/test_b.py": "import absent\n",
            "tests/test_c.py": "import absent\n",
        }
    )
    with checkout(project) as head:
        only = ["tests/test_a.py::test_n[1]", "tests/test_b.py::test_x", "tests/test_gone.py"]
        run = head.retest(head.projects[0], only)
    assert run.having("passed") == ["tests/test_a.py::test_n[1]", "tests/test_a.py::test_n[2]"]
    assert run.having("failed") == ["tests/test_b.py"]
