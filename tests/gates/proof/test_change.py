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


@pytest.mark.parametrize("path", ["src/use-scroll-lock.ts", "app/commands/setup.py", "app/openapi_spec.py"])
def test_source_that_is_named_like_a_manifest_or_a_test_is_put_back_as_old_code(project, path):
    project.commit({"app/commands/__init__.py": "", "other.py": "A = 1\n", path: "a = 1\n"})
    repository = Repository(project.write({"other.py": "A = 2\n", path: "a = 2\n"}).root)
    with worktree_context(repository, repository.head(), GateSettings(), open_sandbox("none")) as ctx:
        assert Change.whole(ctx).old_code[path] == b"a = 1\n"


def test_a_renamed_group_keeps_its_tests_under_mochas_ids(project):
    source = f'describe("Calc", () => {{\n{SCRIPT}}});\n'
    with change_of(project, "a.test.js", source, source.replace("Calc", "Sums")) as change:
        assert change.tests.is_renamed("a.test.js::Calc a", ["a.test.js::Sums a"])
        assert not change.tests.is_renamed("a.test.js::Calc a", ["a.test.js::Sums b"])


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("index.js", "start();\n", "process.on('uncaughtException', log);\nstart();\n"),
        ("feed.py", "A = 1\n", "def load(xmlpath):\n    return xmlpath\n"),
        ("jest.config.js", None, "module.exports = { testMatch: ['**/*.test.js'] };\n"),
    ],
)
def test_ordinary_code_and_a_projects_first_test_settings_are_no_tampering(project, gate, path, old, new):
    project.commit({"package.json": "{}"} | ({path: old} if old else {})).write({path: new})
    assert gate("test_integrity", test_runner=False).status == "passed"
