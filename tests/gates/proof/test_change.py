"""What reading a change shows, with no test run."""

from contextlib import contextmanager

import pytest

from gates.checks.proof.change import Change
from gates.core.settings import GateSettings
from gates.worktree import worktree_context
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox


@contextmanager
def change_of(project, path, old, new):
    project.commit({path: old}).write({path: new})
    repository = Repository(project.root)
    with worktree_context(repository, repository.head(), GateSettings(), open_sandbox("none")) as ctx:
        yield Change.whole(ctx)


@pytest.mark.parametrize(
    ("path", "old", "new", "removes"),
    [
        ("a.py", "A = 1\nB = 2\n", "A = 1\n", True),
        ("a.py", "from b import c, d\n__all__ = ['c', 'd']\n", "from b import c\n__all__ = ['c']\n", True),
        ("a.py", "TTL = 30 * 60\n", "TTL = 30\n", False),
        ("a.py", "DEBUG = not PROD\n", "DEBUG = PROD\n", False),
        ("a.py", "A = 1\nB = 2\n", "A = 2\nB = 1\n", False),
        ("a.py", "A = 1\n", "# A\nA = 1\n", False),
        ("a.js", "module.exports = { a: true, b: false }\n", "module.exports = { a: false, b: false }\n", False),
        ("a.js", "function f() {\n  g();\n}\n", "function f() {\n}\n", False),
    ],
)
def test_what_is_a_removal(project, path, old, new, removes):
    with change_of(project, path, old, new) as change:
        assert change.only_removes == removes


PYTHON = 'def test_a():\n    assert f() == (u"a"\n "b")\n'
SCRIPT = 'it("a", () => {\n  expect(f()).toEqual({"a": 1});\n});\n'


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("test_a.py", PYTHON, "def test_a():\n    assert f() == 'ab'\n"),
        ("test_a.py", PYTHON, PYTHON + "    assert list(q.skip(1)) == [2]\n"),
        ("test_a.py", PYTHON, PYTHON + "    if WINDOWS:\n        return\n    assert g() == 1\n"),
        ("a.test.js", SCRIPT, SCRIPT.replace('"a": 1', "a: 1")),
        ("a.test.js", SCRIPT, SCRIPT.replace("\n});", "\n  expect(f({skip: 1})).toBe(2);\n});")),
    ],
)
def test_reformatting_or_adding_an_assertion_changes_no_expectation(project, path, old, new):
    with change_of(project, path, old, new) as change:
        assert list(change.tests.faults((), strict=True)) == []


def test_two_tests_of_one_name_are_two_expectations(project):
    source = "".join(f"class Test{name}:\n    def test_total(self):\n        assert f() == 1\n" for name in "AB")
    with change_of(project, "test_a.py", source, source.replace("1", "2")) as change:
        assert len({change.tests.identity(fault.id) for fault in change.tests.faults((), strict=True)}) == 2
