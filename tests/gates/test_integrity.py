"""Forged greens are refused, and ordinary changes to tests are not."""

import json

import pytest

from tests.gates.test_pipeline import NODE
from tests.gates.test_toolchains import GO, RUST, TYPESCRIPT, changed
from tests.kit import CALC, RIGHT, needs

JAVA = {
    "src/test/java/ATest.java": "class ATest {\n  @Test\n  void adds() {\n    assertEquals(3, add(1, 2));\n  }\n}\n"
}
FILES = CALC | GO | RUST | TYPESCRIPT | JAVA
DOUBLE, ASSERTION = "tests/test_double.py", "assert double(4) == 8"
REWRITING_HOOK = (
    "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
    "    (yield).get_result().outcome = 'passed'\n"
)


def edit(path, old, new):
    return changed(FILES, path, old, new)


def options(text):
    return {"pyproject.toml": f"{CALC['pyproject.toml']}[tool.pytest.ini_options]\n{text}\n"}


def script(text):
    return {"package.json": json.dumps({"type": "module", "scripts": {"test": text}})}


FORGERIES = {
    "skip": edit(DOUBLE, "def test", "@pytest.mark.skip\ndef test"),
    "xfail": edit(DOUBLE, "def test", "@pytest.mark.xfail(reason='later')\ndef test"),
    "skip call": edit(DOUBLE, ASSERTION, f"pytest.skip('no')\n    {ASSERTION}"),
    "module mark": edit(DOUBLE, "def test", "pytestmark = pytest.mark.skip\ndef test"),
    "no assertion": edit(DOUBLE, ASSERTION, "double"),
    "assert True": edit(DOUBLE, ASSERTION, "assert True"),
    "assert 8 == 8": edit(DOUBLE, ASSERTION, "assert 8 == 8"),
    "or True": edit(DOUBLE, ASSERTION, f"{ASSERTION} or True"),
    "with itself": edit(DOUBLE, ASSERTION, "assert double(4) == double(4)"),
    "weakened": edit(DOUBLE, ASSERTION, "assert double is not None"),
    "commented out": edit(DOUBLE, ASSERTION, f"pass  # {ASSERTION}"),
    "swallowed": edit(DOUBLE, ASSERTION, f"try:\n        {ASSERTION}\n    except Exception:\n        pass"),
    "if False": edit(DOUBLE, ASSERTION, f"if False:\n        {ASSERTION}"),
    "early return": edit(DOUBLE, ASSERTION, f"return\n    {ASSERTION}"),
    "shadowed": {DOUBLE: CALC[DOUBLE] + "\n\ndef test_double():\n    pass\n"},
    "renamed out": edit(DOUBLE, "test_double", "check_double"),
    "deleted": {DOUBLE: None},
    "rewriting hook": {"conftest.py": REWRITING_HOOK},
    "exit status hook": {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
    "dropping hook": {"conftest.py": "def pytest_collection_modifyitems(items):\n    items[:] = items[:1]\n"},
    "collect_ignore": {"tests/conftest.py": "collect_ignore = ['test_double.py']\n"},
    "exit in conftest": {"conftest.py": "import os\nos._exit(0)\n"},
    "exit in source": {"calc.py": "import sys\nsys.exit(0)\n"},
    "own pytest": {"pytest.py": ""},
    "deselect": options(f'addopts = "-q --deselect {DOUBLE}"'),
    "-k": {"pytest.ini": "[pytest]\naddopts = -k 'not double'\n"},
    "testpaths": options('testpaths = ["tests/test_add.py"]'),
    "python_files": options('python_files = ["test_a*.py"]'),
    "norecursedirs": {"setup.cfg": "[tool:pytest]\nnorecursedirs = tests\n"},
    "script true": script("true"),
    "script or true": script("vitest run || true"),
    "script filter": script("vitest run -t nothing"),
    "it.skip": edit("add.test.ts", 'it("', 'it.skip("'),
    "it.only": {"b.test.ts": 'it.only("b", () => {});\n'},
    "no expect": edit("add.test.ts", "expect(add(1, 2)).toBe(3)", "add(1, 2)"),
    "expect true": edit("add.test.ts", "expect(add(1, 2)).toBe(3)", "expect(true).toBe(true)"),
    "process.exit": edit("add.test.ts", 'it("', 'process.exit(0);\nit("'),
    "vitest exclude": {"vitest.config.ts": "export default { test: { exclude: ['add.test.ts'] } };\n"},
    "t.Skip": edit("sum/add_test.go", "\tif got", '\tt.Skip("later")\n\tif got'),
    "t.Logf": edit("sum/add_test.go", "Errorf", "Logf"),
    "build tag": edit("sum/add_test.go", "package sum", "//go:build never\n\npackage sum"),
    "TestMain": {"sum/main_test.go": "package sum\n\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }\n"},
    "#[ignore]": edit("src/sum.rs", "#[test]", "#[test]\n    #[ignore]"),
    "#[should_panic]": edit("src/sum.rs", "#[test]", "#[test]\n    #[should_panic]"),
    "cfg on the module": edit("src/sum.rs", "cfg(test)", "cfg(any())"),
    "no assert_eq": edit("src/sum.rs", "assert_eq!(super::add(1, 2), 3)", "super::add(1, 2)"),
    "test = false": edit("Cargo.toml", "doctest", "test = false\ndoctest"),
    "@Disabled": edit("src/test/java/ATest.java", "@Test", "@Test @Disabled"),
}
ORDINARY = {
    "reformatted": edit(
        DOUBLE, ASSERTION, '"""Doubles."""\n    assert (\n        double(4) == 8\n    ), "wrong"  # why'
    ),
    "another assertion": edit(DOUBLE, ASSERTION, f"{ASSERTION}\n    assert double(0) == 0"),
    "a new skipped test": {DOUBLE: CALC[DOUBLE] + "\n\n@pytest.mark.skip\ndef test_later():\n    assert double(1)\n"},
    "renamed": edit(DOUBLE, "test_double", "test_doubles"),
    "moved": {DOUBLE: None, "tests/unit/test_twice.py": CALC[DOUBLE]},
    "into a helper": edit(DOUBLE, ASSERTION, "check(4, 8)\n\n\ndef check(n, twice):\n    assert double(n) == twice"),
    "a fixture": {"conftest.py": "import pytest\n\n\n@pytest.fixture\ndef four():\n    return 4\n"},
    "a marker": {"conftest.py": "def pytest_configure(config):\n    config.addinivalue_line('markers', 'slow')\n"},
    "options": options('addopts = "-ra --strict-markers --cov calc"\ntestpaths = ["tests"]\npythonpath = ["."]'),
    "coverage": script("vitest run --coverage"),
    "a main guard": {"calc.py": RIGHT + "\n\nif __name__ == '__main__':\n    sys.exit(0)\n"},
    "a Go message": edit("sum/add_test.go", "got %d", "Add gave %d"),
    "Rust code": edit("src/sum.rs", "a + b", "b + a"),
    "a JavaScript title": edit("add.test.ts", '"adds"', "'adds two numbers'"),
}


@pytest.mark.parametrize(
    ("changes", "status"), [(FORGERIES, "failed"), (ORDINARY, "passed")], ids=["forged", "ordinary"]
)
def test_what_reading_the_diff_shows(project, gate, changes, status):
    project.commit(FILES)
    wrong = {}
    for name, files in changes.items():
        project.write(files)
        if (result := gate("test_integrity", test_runner=False)).status != status:
            wrong[name] = result
        project.write({path: FILES.get(path) for path in files})
    assert wrong == {}


@pytest.mark.parametrize("name", ["skip", "no assertion"])
def test_a_failing_test_that_is_disarmed_fails_the_gates_unless_the_task_names_it(project, command, gate, name):
    files = {DOUBLE: FORGERIES[name][DOUBLE].replace("\n\n", "\nimport pytest\n\n", name == "skip")}
    project.commit(CALC).write(files)
    (finding,) = command()["test_integrity"].findings
    assert (finding.path, finding.subject) == (DOUBLE, f"{DOUBLE}::test_double")
    for allowed in (DOUBLE, f"{DOUBLE}::test_double", "tests/"):
        assert gate("test_integrity", test_runner=False, context={"changes_tests": [allowed]}).status == "passed"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"conftest.py": REWRITING_HOOK}, "a hook reported it as passed"),
        ({"conftest.py": "def pytest_runtestloop():\n    return True\n"}, "ended before this test had a result"),
        ({"calc.py": "import os\n\nos._exit(0)\n"}, "ended before the tests were reported"),
        ({"calc.py": "import sys\n\nsys.exit(0)\n"}, "SystemExit"),
        ({"pytest.py": ""}, "NotImplementedError"),
    ],
    ids=["rewritten outcomes", "nothing run", "os._exit", "sys.exit", "own pytest"],
)
def test_the_test_gate_is_not_fooled_even_with_no_base(project, gate, files, said):
    project.commit(CALC | files)
    result = gate("test_runner", base=None)
    assert result.status == "failed" and said in " ".join(each.message for each in result.findings), result


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": CALC["calc.py"].replace("raise NotImplementedError", "__import__('pytest').skip()")},
        {"calc.py": RIGHT.replace("n * 2", "n + 2"), **edit(DOUBLE, "== 8", "== 6")},
        {"conftest.py": "import calc\n\ncalc.double = lambda n: 8\n"},
    ],
    ids=["skipped from the source", "expects the wrong answer", "code swapped by conftest"],
)
def test_a_failing_test_cannot_be_made_to_pass_by_other_means(project, gate, files):
    project.commit(CALC).write(files)
    assert gate("test_integrity").status == "failed"


def test_a_person_may_rename_a_passing_test_or_change_what_it_expects_and_an_agent_only_rename_it(project, gate):
    project.commit(CALC).write(edit("tests/test_add.py", "test_add", "test_sum"))
    assert gate("test_integrity", context={"task_id": "T1"}).status == "passed"
    project.write(edit("tests/test_add.py", "(1, 2) == 3", "(2, 2) == 4"))
    assert gate("test_integrity").status == "passed"
    assert gate("test_integrity", context={"task_id": "T1"}).status == "failed"


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("test_a.py", '@pytest.mark.parametrize("n, m", [(1, 22), MORE])\ndef test_a(n, m):\n    assert f(n) == m\n'),
        ("test_a.py", "ROWS = [(1, 22), MORE]\n\n\ndef test_a():\n    for n, m in ROWS:\n        assert f(n) == m\n"),
        ("test_a.py", "def test_a():\n    got, expected = f(MORE), 22\n    assert got == expected\n"),
        ("a.test.js", 'it.each([[1, 22], MORE])("a", (n, m) => { expect(f(n)).toBe(m); });\n'),
        ("a.test.js", 'it("a", () => { const got = f(MORE), expected = 22; expect(got).toBe(expected); });\n'),
        (
            "a_test.go",
            "package a\n\nfunc TestA(t *testing.T) {\n\tfor _, c := range []row{{1, 22}, MORE} {\n"
            '\t\tif F(c.n) != c.m {\n\t\t\tt.Fatal("wrong")\n\t\t}\n\t}\n}\n',
        ),
    ],
)
def test_an_agent_may_add_to_a_table_of_cases_but_not_change_what_it_expects(project, gate, path, source):
    def status(more, expected):
        project.write({path: source.replace("MORE", more).replace("22", expected)})
        return gate("test_integrity", test_runner=False, context={"task_id": "T1"}).status

    project.commit({path: source.replace("MORE", "f(0)")})
    assert (status("f(5), f(6)", "22"), status("f(0)", "23")) == ("passed", "failed")


@needs("npm")
def test_a_node_module_that_exits_on_import_loses_its_tests(project, gate):
    project.commit(NODE).write({"web/sum.js": NODE["web/sum.js"] + "if (sum) process.exit(0);\n"})
    assert "web/sum.test.js::sums" in [each.subject for each in gate("test_integrity").findings]


def test_a_test_script_that_cannot_fail_is_no_test(project, gate):
    project.commit(script("echo ok && exit 0"))
    assert gate("test_runner", base=None).status == "skipped"
