"""Work that is right reaches DONE, however the repository is laid out: whole runs through the real command."""

import json
import subprocess
import sys

import pytest

from tests.controller.test_done import PASSING
from tests.controller.test_evidence import TEST_TRIPLE, TRIPLE, run_once
from tests.kit import CALC, ONCE, RIGHT, needs, task, writes

pytestmark = pytest.mark.extended


def test_an_old_failure_that_a_later_task_will_fix_does_not_fail_an_earlier_criterion(maestro, project):
    project.commit(CALC | {"triple.py": "def triple(n):\n    return 0\n"})
    project.commit({"tests/test_triple.py": TEST_TRIPLE.replace("calc", "triple")})
    tasks = [
        task(run="python -m pytest -q", scope=["calc.py"]),
        task("T2", "frontend_agent", "pytest -q tests/test_triple.py", scope=["triple.py"], dependencies=["T1"]),
    ]
    agents = {
        "backend_agent": writes({"calc.py": RIGHT}),
        "frontend_agent": writes({"triple.py": "def triple(n):\n    return n * 3\n"}),
    }
    ran = maestro.run(project, tasks, agents=agents, max_retries=1)
    assert ran.code == 0, ran


@needs("npm")
def test_a_criterion_has_the_build_that_the_test_gate_has(maestro, project):
    scripts = {"build": "mkdir -p dist && cp src/calc.js dist/", "test": "node --test"}
    test = 'require("node:test")("double", () => require("node:assert").equal(require("./dist/calc.js")(4), 8));\n'
    files = {"package.json": json.dumps({"scripts": scripts}), ".gitignore": "dist\n", "calc.test.js": test}
    project.commit(files | {"src/calc.js": "module.exports = (n) => n;\n"})
    ran = run_once(maestro, project, {"src/calc.js": "module.exports = (n) => n * 2;\n"}, task(run="npm test"))
    assert ran.code == 0, ran


def test_a_criterion_has_its_projects_environment_where_there_are_two(maestro, project):
    api = {f"api/{path}": text for path, text in CALC.items()} | {
        "api/calc.py": "import helper  # noqa\n" + CALC["calc.py"]
    }
    project.commit(api | {"worker/pyproject.toml": "", ".gitignore": ".venv\n"})
    for name in ("api", "worker"):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / name / ".venv"], check=True)
    (site,) = project.root.glob("api/.venv/lib/*/site-packages")
    (site / "helper.py").write_text("")
    files = {"api/calc.py": "import helper  # noqa\n" + RIGHT}
    ran = run_once(maestro, project, files, task(run="cd api && python -m pytest -q"))
    assert ran.code == 0, ran


def test_a_readme_is_covered_though_the_root_is_a_project_with_no_tests(maestro, project):
    project.commit(
        {f"api/{path}": text for path, text in CALC.items()} | {"scripts/release.py": "X = 1\n", "package.json": "{}"}
    )
    ran = run_once(maestro, project, {"api/calc.py": RIGHT, "README.md": "double works\n"})
    assert ran.code == 0, ran


def test_a_module_called_setup_makes_no_project(maestro, project):
    files = {
        "pyproject.toml": "",
        "app/__init__.py": "",
        "app/setup.py": "DEBUG = False\n",
        "app/calc.py": CALC["calc.py"],
    }
    project.commit(files | {"tests/test_double.py": CALC["tests/test_double.py"].replace("calc", "app.calc")})
    ran = run_once(maestro, project, {"app/calc.py": RIGHT})
    assert ran.code == 0, ran


def test_an_old_failure_stays_old_when_its_file_moves(maestro, project):
    moved = {f"tests/unit/{name}": CALC[f"tests/{name}"] for name in ("test_add.py", "test_double.py")}
    files = moved | {"tests/test_add.py": None, "tests/test_double.py": None}
    ran = run_once(maestro, project.commit(CALC), files, task(keeps_behaviour=True, changes_tests=["tests/"]))
    assert ran.code == 0, ran


@pytest.mark.parametrize(("test", "code"), [(TEST_TRIPLE, 0), (CALC["tests/test_add.py"], 1)], ids=["new", "copied"])
def test_with_no_per_test_results_a_new_test_is_proof_if_the_old_code_fails_it(maestro, project, test, code):
    gates = {"commands": {"test_runner": "python -m pytest"}}
    ran = run_once(maestro, project.commit(PASSING), {"calc.py": TRIPLE, "tests/test_new.py": test}, qa_gates=gates)
    assert ran.code == code, ran


def test_an_old_failure_stays_old_after_an_epoch_in_which_its_file_did_not_load(maestro, project):
    report = "from calc import add\n\n\ndef total(a, b):\n    return add(a, b)\n"
    tests = (
        "import report\n\n\ndef test_total():\n    assert report.total(1, 2) == 3\n\n\n"
        "def test_legacy():\n    assert report.total(1, 1) == 3\n"
    )
    base = {"pyproject.toml": "", "calc.py": RIGHT, "tests/test_double.py": CALC["tests/test_double.py"]}
    project.commit(base | {"report.py": report, "tests/test_report.py": tests})
    tasks = [
        task(scope=["calc.py"], keeps_behaviour=True),
        task("T2", "frontend_agent", scope=["report.py"], dependencies=["T1"], keeps_behaviour=True),
    ]
    agents = {
        "backend_agent": writes({"calc.py": RIGHT.replace("add", "plus")}),
        "frontend_agent": writes({"report.py": report.replace("add", "plus")}),
    }
    ran = maestro.run(project, tasks, agents=agents, **ONCE)
    assert ran.code == 0, ran
