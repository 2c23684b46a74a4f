"""Finding and running a Python project's own tests."""

import pytest

from gates.core.result import TestCounts
from tests.kit import CALC, RIGHT

WORKING = CALC | {"calc.py": RIGHT}
UNITTEST = """import unittest
from calc import add


class Sums(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)

    def test_each(self):
        for n in (1, 2):
            with self.subTest(n):
                self.assertEqual(n, 1)

    @unittest.skip("no database")
    def test_stored(self):
        pass


class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise KeyError("oops")

    def test_never(self):
        pass
"""
RUNTESTS = "import unittest\nunittest.main(None, argv=['', 'discover', '-s', 'checks'])\n"


def outcomes(head, only=()):
    return {id: case.outcome for id, case in head.tests(head.projects[0], only).cases.items()}


def test_a_flask_project_with_a_manage_script_and_settings_is_not_run_as_django(project, checkout):
    project.commit(WORKING | {"manage.py": "import flask\n", "app/settings.py": ""})
    assert set(outcomes(checkout()).values()) == {"passed"}


def test_pytest_runs_only_the_chosen_tests(project, checkout):
    chosen = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n): pass\ndef test_other(): pass\n"
    project.commit(
        {"tests/test_a.py": chosen, "tests/test_b.py": "import absent\n", "tests/test_c.py": "import absent\n"}
    )
    only = ["tests/test_a.py::test_n[1]", "tests/test_b.py::test_x", "tests/test_gone.py"]
    assert outcomes(checkout(), only) == {
        "tests/test_a.py::test_n[1]": "passed",
        "tests/test_a.py::test_n[2]": "passed",
        "tests/test_b.py": "failed",
    }


def test_breaking_what_a_tests_py_checks_fails_the_command(project, command):
    project.commit({"calc.py": RIGHT, "tests.py": UNITTEST}).write({"calc.py": RIGHT.replace("a + b", "a - b")})
    result = command("test_runner")["test_runner"]
    assert [each.subject for each in result.findings] == ["tests.py::Sums::test_add"]
    assert result.tests == TestCounts(passed=0, failed=3, skipped=1)


def test_a_runtests_py_reports_each_test_and_can_select(project, checkout):
    files = {"checks/test_a.py": UNITTEST, "checks/test_b.py": "import absent\n"}
    project.commit(files | {"calc.py": RIGHT, "runtests.py": RUNTESTS})
    assert outcomes(checkout()) == {
        "checks/test_a.py::Broken::test_never": "failed",
        "checks/test_a.py::Sums::test_add": "passed",
        "checks/test_a.py::Sums::test_each": "failed",
        "checks/test_a.py::Sums::test_stored": "skipped",
        "checks/test_b.py": "failed",
    }
    assert outcomes(checkout(), ["checks/test_a.py::Sums::test_add"]) == {"checks/test_a.py::Sums::test_add": "passed"}


def test_doctests_that_load_tests_adds_are_run(project, checkout):
    loader = "import doctest, calc\ndef load_tests(loader, tests, pattern):\n    return doctest.DocTestSuite(calc)\n"
    project.commit({"calc.py": 'def one():\n    """\n    >>> one()\n    1\n    """\n', "tests/test_docs.py": loader})
    assert outcomes(checkout()) == {"calc.py::calc.one": "failed"}


def test_the_ci_command_runs_after_its_preparation_and_a_runner_inside_a_test_is_not_the_suite(project, checkout):
    nested = "import os, subprocess\ndef test_made():\n    assert os.path.exists('made')\n"
    nested += "    assert subprocess.call(['python', '-m', 'pytest', 'inner.py']) == 1\n"
    project.commit({"ci/check_it.py": nested, "inner.py": "def test_inner(): assert 0\n", "run.sh": "pytest ci/*.py"})
    head = checkout(declared={"before_tests": ["touch made"], "tests": ["PYTHONPATH=. sh run.sh"]})
    assert outcomes(head) == {"ci/check_it.py::test_made": "passed"}


@pytest.mark.parametrize("command", ["tox -e py", "no-such-runner", "pytest --no-such-plugin"])
def test_a_ci_command_that_cannot_work_here_gives_way_to_the_detected_runner(project, checkout, command):
    project.commit(WORKING)
    assert list(outcomes(checkout(declared={"tests": [command]})).values()) == ["passed", "passed"]


@pytest.mark.parametrize(("command", "count"), [("pytest tests/test_add.py", 2), ("pytest -k 'not double'", 1)])
def test_what_a_ci_job_leaves_to_another_runs_too_but_not_what_it_excludes(project, checkout, command, count):
    project.commit(WORKING)
    assert len(outcomes(checkout(declared={"tests": [command]}))) == count


def test_the_users_own_command_replaces_the_steps_of_the_ci(project, checkout):
    project.commit(WORKING)
    assert outcomes(checkout(declared={"before_tests": ["touch made"]}, commands={"test_runner": "pytest"}))
    assert not (project.root / "made").exists()


def test_a_projects_own_sitecustomize_still_runs(project, checkout):
    test = "import sitecustomize\ndef test_it():\n    assert sitecustomize.OWN\n"
    project.commit({"src/sitecustomize.py": "OWN = True\n", "pyproject.toml": "", "test_a.py": test})
    assert outcomes(checkout()) == {"test_a.py::test_it": "passed"}


def test_files_that_did_not_run_and_skips_are_reported(project, gate):
    skipped = "import pytest\ndef test_db():\n    pytest.skip('no database')\n"
    extra = {"tests/test_db.py": skipped, "api/test_api.py": "def test_api(): pass\n", "tests/test_data.py": "N = 1\n"}
    project.commit(WORKING | extra | {"pytest.ini": "[pytest]\ntestpaths = tests\n"})
    result = gate("test_runner", base=None)
    assert (result.status, result.not_run) == ("passed", ["api/test_api.py"])
    assert result.details == "python: 2 passed, 0 failed, 1 skipped, 1 test file did not run: api/test_api.py"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"test_a.py": "import pytest\ndef test_a():\n    pytest.skip('no database')\n"}, "every test was skipped"),
        ({"test_a.py": "import flask_absent\ndef test_a(): pass\n", "requirements.txt": "x\n"}, "flask_absent"),
        ({"test_a.py": "def test_a(): pass\n", "pytest.ini": "[pytest]\npython_files = x\n"}, "no test was collected"),
    ],
)
def test_tests_that_cannot_be_run_fail_the_gate_but_are_no_fault_of_a_task(project, gate, files, why):
    project.commit(files).write({"a.py": ""})
    alone = gate("test_runner")
    in_a_run = gate("test_runner", context={"task_id": "t1"})
    assert (alone.status, in_a_run.status) == ("failed", "skipped")
    assert why in in_a_run.cannot_run["python"]


def test_tests_of_code_that_is_not_written_yet_can_be_run(project, checkout):
    project.commit({"calc.py": "", "requirements.txt": "", "test_a.py": "from calc import add\ndef test_a(): pass\n"})
    head = checkout()
    assert head.why_tests_cannot_run(head.projects[0]) == ""


@pytest.mark.parametrize("files", [{"a.py": ""}, {"README.md": ""}])
def test_a_required_test_gate_that_ran_nothing_fails(project, gate, files):
    project.commit(files)
    assert gate("test_runner", base=None, required=["test_runner"]).status == "failed"


def test_a_suite_is_seen_to_pass_a_test_before_it_ends(project, checkout):
    waiting = (
        "import os, time\ndef test_a(): pass\ndef test_b():\n    while not os.path.exists('seen'): time.sleep(0.05)\n"
    )
    project.commit({"test_a.py": waiting})
    head = checkout(timeout=60)
    shown = []

    def seen(_):
        shown.append(head.activity)
        (project.root / "seen").touch()

    head.on_test_passed = seen
    assert list(outcomes(head).values()) == ["passed", "passed"]
    assert shown[0] == "Running the tests of python: 1 passed so far"


def fails_on(executions, counter):
    return (
        f"def test_moody():\n    with open({str(counter)!r}, 'a') as file:\n        file.write('x')\n"
        f"        assert file.tell() not in {executions}\n"
    )


def test_an_unrelated_test_that_fails_twice_in_a_row_is_flaky(project, gate, tmp_path):
    # The change is tested first, then the base, then the change again.
    project.commit(WORKING | {"tests/test_moody.py": fails_on((1, 3), tmp_path / "count")}).write({"more.py": ""})
    result = gate("test_runner")
    assert (result.status, result.flaky) == ("passed", ["tests/test_moody.py::test_moody"])


def test_a_cached_failure_is_tried_again(project, checkout, tmp_path):
    project.commit({"test_moody.py": fails_on((1, 2), tmp_path / "count")})
    cache = {}
    heads = [checkout(cache=cache), checkout(cache=cache)]
    assert [head.retest(head.projects[0]).having("flaky") for head in heads] == [[], ["test_moody.py::test_moody"]]


@pytest.mark.parametrize(("settings", "measured"), [("", False), ("[report]\nfail_under = 90\n", True)])
def test_coverage_is_measured_only_for_a_threshold(project, checkout, settings, measured):
    coverage = (  # It stands in for coverage.py, and its report always fails.
        "import runpy, sys\nif sys.argv[1] != 'run':\n    sys.exit(2)\n"
        "sys.argv = ['pytest']\nrunpy.run_module('pytest', run_name='__main__')\n"
    )
    project.commit(WORKING | {"coverage.py": coverage, ".coveragerc": settings})
    head = checkout(declared={"tests": ["python -m coverage run -m pytest", "python -m coverage report"]})
    run = head.tests(head.projects[0])
    assert (len(run.having("passed")), bool(run.failed_steps)) == (2, measured)


def test_a_file_that_two_commands_could_not_load_is_not_lost_once_it_loads(project, checkout):
    def results(code):
        project.commit({"late.py": code, "test_late.py": "from late import ONE\n\n\ndef test_one():\n    assert ONE\n"})
        head = checkout(declared={"tests": ["python -m pytest", "python -m pytest -W error"]})
        return head.tests(head.projects[0])

    before = results("")
    assert before.having("failed") == ["test_late.py"]
    assert results("ONE = 1\n").lost_since(before, "passed", "failed") == []
