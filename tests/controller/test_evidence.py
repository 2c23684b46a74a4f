"""What looks like evidence for DONE, and is none: whole runs through the real command."""

import json

import pytest

from tests.controller.test_done import PASSING
from tests.kit import CALC, ONCE, RIGHT, needs, run_writing, task, writes

pytestmark = pytest.mark.extended

COMMENT = {"calc.py": RIGHT + "\n\n# TODO: add triple\n"}
TRIPLE = RIGHT + "\n\ndef triple(n):\n    return n * 3\n"
TEST_TRIPLE = "from calc import triple\n\n\ndef test_triple():\n    assert triple(2) == 6\n"


def run_once(maestro, project, files, own=None, **options):
    return run_writing(maestro, project, files, task=own, **ONCE | options)


def test_a_criterion_whose_tests_are_all_skipped_proves_nothing(maestro, project):
    skipped = (
        "import os\n\nimport pytest\n\nfrom calc import triple\n\n\n"
        '@pytest.mark.skipif("DATABASE_URL" not in os.environ, reason="needs a database")\n'
        "def test_triple():\n    assert triple(2) == 6\n"
    )
    files = {"calc.py": TRIPLE.replace("n * 3", "0"), "tests/test_triple.py": skipped}
    ran = run_once(maestro, project.commit(PASSING), files, task(run="python -m pytest -q tests/test_triple.py"))
    assert ran.code == 1 and "every test skipped" in ran.json["reason"], ran


def test_an_agent_may_not_change_what_a_parametrized_test_expects(maestro, project):
    table = (
        'import pytest\n\nfrom calc import add\n\n\n@pytest.mark.parametrize("a, b, total", [(1, 2, 3), (2, 2, 4)])\n'
        "def test_add(a, b, total):\n    assert add(a, b) == total\n"
    )
    files = {
        "calc.py": RIGHT.replace("a + b", "a - b"),
        "tests/test_add.py": table.replace("(1, 2, 3), (2, 2, 4)", "(1, 2, -1), (2, 2, 0)"),
    }
    ran = run_once(maestro, project.commit(PASSING | {"tests/test_add.py": table}), files)
    assert ran.code == 1 and "A changed expectation: tests/test_add.py::test_add" in ran.json["reason"], ran


def test_a_test_that_fails_on_every_clean_checkout_is_not_flaky(maestro, project):
    store = (
        "from pathlib import Path\n\nOUT = Path('out')\n\n\n"
        "def save(text):\n    OUT.mkdir(exist_ok=True)\n    return (OUT / 'a').write_text(text)\n\n\n"
        "def reset():\n    OUT.mkdir(exist_ok=True)\n    return True\n"
    )
    tests = (
        "import store\n\n\ndef test_save():\n    assert store.save('x') == 1\n\n\n"
        "def test_reset():\n    assert store.reset()\n"
    )
    project.commit(CALC | {"store.py": store, "tests/test_store.py": tests, ".gitignore": "out\n"})
    ran = run_once(
        maestro, project, {"calc.py": RIGHT, "store.py": store.replace("    OUT.mkdir(exist_ok=True)\n", "", 1)}
    )
    assert ran.code == 1 and "test_save failed" in ran.json["reason"], ran


def test_a_moved_test_is_no_proof(maestro, project):
    files = COMMENT | {"tests/test_add.py": None, "tests/test_calc.py": CALC["tests/test_add.py"]}
    ran = run_once(maestro, project.commit(PASSING), files)
    assert ran.code == 1 and "No test notices" in ran.json["reason"], ran


def test_a_test_whose_id_differs_in_every_run_is_no_proof(maestro, project):
    varying = (
        'import uuid\n\nimport pytest\n\n\n@pytest.mark.parametrize("id", [str(uuid.uuid4())])\n'
        "def test_id(id):\n    assert len(id) == 36\n"
    )
    ran = run_once(maestro, project.commit(PASSING | {"tests/test_id.py": varying}), COMMENT)
    assert ran.code == 1 and "No test notices" in ran.json["reason"], ran


def test_a_criterion_for_one_project_does_not_vouch_for_another(maestro, project):
    project.commit({**CALC, "tool/pyproject.toml": "", "tool/tool.py": "X = 1\n"})
    node = task(run="python -m pytest -q tests/test_double.py")
    ran = run_once(maestro, project, {"calc.py": RIGHT, "tool/tool.py": "X = 1 / 0\n"}, node)
    assert ran.json["unproven"] == ["tool/tool.py"], ran


@needs("go")
def test_a_go_test_that_the_plan_names_must_pass(maestro, project):
    code = "package calc\n\nfunc Double(n int) int { return 0 }\n\nfunc Triple(n int) int { return 0 }\n"
    one = '\nfunc Test{0}(t *testing.T) {{\n\tif {0}(1) != {1} {{\n\t\tt.Fatal("wrong")\n\t}}\n}}\n'
    tests = 'package calc\n\nimport "testing"\n' + one.format("Double", 2) + one.format("Triple", 3)
    project.commit({"go.mod": "module calc\n\ngo 1.18\n", "calc.go": code, "calc_test.go": tests})
    node, gates = (
        task(must_pass=["TestDouble", "TestTriple"]),
        {"lint": False, "build_check": False, "timeout": 200},
    )
    ran = run_once(maestro, project, {"calc.go": code.replace("return 0", "return n * 2", 1)}, node, qa_gates=gates)
    assert ran.code == 1 and "TestTriple failed" in ran.json["reason"], ran


def test_a_named_test_whose_file_still_does_not_load_must_pass(maestro, project):
    project.commit(CALC | {"tests/test_triple.py": TEST_TRIPLE})
    ran = run_once(maestro, project, {"calc.py": RIGHT}, task(must_pass=["test_double", "test_triple"]))
    assert ran.code == 1 and "tests/test_triple.py failed" in ran.json["reason"], ran


def test_what_setup_generated_from_the_base_does_not_stand_in_for_the_change(maestro, project):
    files = {
        ".gitignore": "rates.py\n",
        "rates.txt": "20\n",
        "generate.sh": 'echo "VAT = $(cat rates.txt)" > rates.py\n',
        "tests/test_rates.py": "import rates\n\n\ndef test_vat():\n    assert rates.VAT == 20\n",
    }
    ran = run_once(
        maestro, project.commit(CALC | files), {"calc.py": RIGHT, "rates.txt": "2\n"}, setup=["sh generate.sh"]
    )
    assert ran.code == 1 and "test_vat failed" in ran.json["reason"], ran


def test_what_a_linter_fixes_in_the_checkout_is_not_taken_for_the_branch(maestro, project):
    gates = {"commands": {"lint": "ruff check --no-cache --fix --select F {files}"}}
    ran = run_once(
        maestro, project.commit(CALC), {"calc.py": "from os import no_such_name\n\n" + RIGHT}, qa_gates=gates
    )
    assert ran.code == 1 and "no_such_name" in ran.json["reason"], ran


def failing_once(counter, call):
    """A test that fails the first time that `call` is true. It needs a run with no sandbox."""
    return (
        f"import sys\nfrom pathlib import Path\n\nimport calc\n\n\ndef test_sometimes():\n"
        f"    seen = Path({str(counter)!r})\n    unlucky = sys.argv and calc and {call} and not seen.exists()\n"
        "    if unlucky:\n        seen.touch()\n    assert not unlucky\n"
    )


def test_a_flaky_failure_on_the_base_is_no_proof(maestro, project, tmp_path):
    flaky = failing_once(tmp_path / "seen", "'TODO' not in Path('calc.py').read_text()")
    ran = run_once(maestro, project.commit(PASSING | {"tests/test_sometimes.py": flaky}), COMMENT, sandbox="none")
    assert ran.code == 1 and "No test notices" in ran.json["reason"], ran


def test_a_criterion_that_met_a_flaky_test_is_run_again(maestro, project, tmp_path):
    flaky = failing_once(tmp_path / "seen", "'-v' in sys.argv")
    project.commit(CALC | {"tests/test_sometimes.py": flaky})
    ran = run_once(maestro, project, {"calc.py": RIGHT}, task(run="python -m pytest -v"), sandbox="none", max_retries=2)
    assert ran.code == 0, ran


def packages(library):
    """Two npm projects. The tests of `web` need what the library's build makes."""
    test = 'require("node:test")("{0}", () => require("node:assert").equal(require("{1}")(4), 8));\n'
    build = "mkdir -p dist && cp index.js dist/"
    return {
        ".gitignore": "dist\n",
        f"{library}/package.json": json.dumps({"scripts": {"build": build, "test": "node --test"}}),
        f"{library}/index.js": "module.exports = (n) => n * 2;\n",
        f"{library}/index.test.js": test.format("double", "./index.js"),
        "web/package.json": json.dumps({"scripts": {"test": "node --test"}}),
        "web/price.js": f'module.exports = (n) => require("../{library}/dist/index.js")(n);\n',
        "web/price.test.js": test.format("price", "./price.js"),
    }, {"web/twice.js": "module.exports = (n) => n + n;\n", "web/twice.test.js": test.format("twice", "./twice.js")}


@needs("npm")
def test_a_projects_tests_have_the_same_builds_on_both_sides(maestro, project):
    base, files = packages("core")
    slow = writes(files)
    slow["command"][2] = "sleep 6\n" + slow["command"][2]  # as any real agent, it ends after the base's tests
    ran = maestro.run(project.commit(base), [task()], agents={"backend_agent": slow}, **ONCE)
    assert ran.code == 0, ran


@needs("npm")
def test_a_regression_is_seen_in_a_project_that_sorts_before_the_library_it_needs(maestro, project):
    base, files = packages("widgets")
    ran = run_once(maestro, project.commit(base), files | {"web/price.js": "module.exports = () => 0;\n"})
    assert ran.code == 1 and "price failed" in ran.json["reason"], ran
