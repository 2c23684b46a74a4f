import json
import venv
from types import SimpleNamespace

import pytest

from blackboard.errors import UsageError
from controller.config import read_settings
from gates import pipeline
from gates.core.projects import detect
from gates.core.settings import GateSettings
from gates.languages.python.toolchain import PYTHON
from gates.survey import survey
from harness.environment.default_python import site_packages
from harness.git.repository import Repository
from harness.git.store import Store
from tests.gates.processes import alive
from tests.kit import CALC, RIGHT, needs, wait_until

NODE = {
    "web/package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}}),
    "web/sum.js": "export const sum = (a, b) => a + b;\n",
    "web/sum.test.js": (
        'import test from "node:test";\nimport assert from "node:assert";\nimport { sum } from "./sum.js";\n'
        'test("sums", () => assert.equal(sum(1, 2), 3));\ntest("is old and broken", () => assert.fail());\n'
    ),
}


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("x.ts", "\n\nconst x: = ;\n"),
        ("x.js", "import a from 'a';\n\nconst x = ;\n"),
        ("x.go", "package x\n\nfunc f( {}\n"),
        ("x.rs", "\n\nfn f( {}\n"),
        ("X.java", "class X {\n\n  int f( {}\n}\n"),
        ("X.cs", "class X {\n\n  int f( {}\n}\n"),
        ("x.rb", "\n\nx = ) 1\n"),
        ("x.swift", "\n\nlet = )\n"),
        ("package.json", '{\n"a": 1\n"b": 2}'),
    ],
)
def test_a_syntax_error_is_found_with_its_line_and_stops_the_later_gates(project, gates, path, source):
    project.commit(CALC).write({path: source})
    results = gates()
    assert list(results) == ["syntax_check"]
    assert (results["syntax_check"].findings[0].path, results["syntax_check"].findings[0].line) == (path, 3)


@pytest.mark.parametrize("source", ["def f():\n    a = 1\n      b = 2\n", "\n\nf(a=1, 2)\n"])
def test_python_that_only_looks_right_fails_with_its_line_and_stops_the_later_gates(project, command, source):
    project.commit(CALC).write({"x.py": source})
    (result,) = command().values()
    assert (result.name, result.findings[0].path, result.findings[0].line) == ("syntax_check", "x.py", 3)


def test_typescript_that_is_ahead_of_its_grammar_passes_with_no_tsc(project, gate):
    lines = [
        "type Use<S> = {\n  (): State<S>\n  <U>(pick: (state: S) => U): U\n}",
        "const real = await importActual<typeof import('react')>(\n'react',\n)",
        "export interface Box<in out T> { value: T }",
        "export type * from './add'",
    ]
    project.commit({"a.txt": ""}).write({"a.ts": "\n".join(lines), "b.ts": "\n".join([*lines, "let = ;"])})
    assert [(each.path, each.line) for each in gate("syntax_check").findings] == [("b.ts", 10)]


def test_old_findings_are_reported_and_only_new_ones_block(project, command):
    project.commit({**CALC, "old.py": "import os\n"}).write({"old.py": "X = 1\nimport os\n"})
    results = command()
    assert not any(result.blocks for result in results.values())
    assert [len(results[name].known) for name in ("lint", "test_runner")] == [1, 1]
    assert command("lint", base=None)["lint"].status == "failed"

    project.write({"tests/test_new.py": "def test_new():\n    assert 1 == 2\n"})
    (finding,) = command()["test_runner"].findings
    assert (finding.subject, finding.line) == ("tests/test_new.py::test_new", 2)


def test_no_tests_collected_is_skipped_not_passed(project, command):
    project.commit({"a.py": "A = 1\n"}).write({"a.py": "A = 2\n"})
    assert command()["test_runner"].status == "skipped"


@needs("npm")
@pytest.mark.parametrize("sandbox", ["none", "bwrap"])
def test_node_tests_are_compared_one_by_one(project, gates, sandbox):
    project.commit(CALC | NODE).write({"web/sum.js": "export const sum = (a, b) => a - b;\n"})
    result = gates(sandbox=sandbox)["test_runner"]
    assert [(each.subject, each.related) for each in result.findings] == [("web/sum.test.js::sums", ("web/sum.js",))]
    assert [each.subject for each in result.known] == ["web/sum.test.js::is old and broken"]


def test_each_touched_project_is_checked_and_no_other(project, gate):
    backend = {f"backend/{path}": text for path, text in CALC.items()}
    project.commit(backend | {"tool/pyproject.toml": "", "tool/test_tool.py": "def test_tool():\n    assert 1\n"})
    project.write({"tool/test_more.py": "def test_more():\n    assert not 1\n"})
    result = gate("test_runner")
    assert [each.subject for each in result.findings] == ["tool/test_more.py::test_more"]
    assert "backend" not in result.details


def test_an_inner_project_is_not_held_to_the_test_paths_of_the_outer_one(project, gate):
    settings = '[tool.pytest.ini_options]\ntestpaths = ["tests"]\nfilterwarnings = ["error"]\n'
    inner = {"examples/a/pyproject.toml": "", "examples/a/a.py": ""}
    project.commit(CALC | inner | {"calc.py": RIGHT, "pyproject.toml": settings})
    result = gate("test_runner", base=None)
    assert result.details == "python: 2 passed, 0 failed; python in examples/a: no tests were collected"


def test_a_crash_of_pytest_is_shown_without_its_own_frames(project, gate):
    project.commit(CALC | {"pytest.ini": "[pytest]\naddopts = -p plugin\n", "plugin.py": "raise KeyError('oops')\n"})
    (finding,) = gate("test_runner", base=None).findings
    assert (finding.path, "oops" in finding.message, "site-packages" in finding.message) == ("plugin.py", True, False)


@needs("npm")
def test_a_failing_test_in_one_of_two_projects_fails(project, command):
    project.commit({f"backend/{path}": text for path, text in (CALC | {"calc.py": RIGHT}).items()} | NODE)
    result = command("test_runner", base=None)["test_runner"]
    assert [each.subject for each in result.findings] == ["web/sum.test.js::is old and broken"]
    assert "python in backend: 2 passed, 0 failed" in result.details


def test_a_test_that_cannot_be_imported_on_the_base_does_not_hide_a_new_failure(project, command):
    project.commit(CALC | {"tests/test_aaa.py": "import absent\n"})
    project.write({"calc.py": CALC["calc.py"].replace("a + b", "a - b")})
    result = command()["test_runner"]
    assert [each.subject for each in result.findings] == ["tests/test_add.py::test_add"]
    assert "there is no .venv" in result.details
    assert "tests/test_aaa.py" in [each.subject for each in result.known]


def gate_after(project, gate, files, **options):
    project.write(files)
    return gate("test_runner", **options)


def test_old_findings_stay_old_when_their_file_is_renamed(project, gate):
    source = "import os\n" + "".join(f"X{n} = {n}\n" for n in range(20))
    project.commit({"old.py": source}).write({"old.py": None, "new.py": source})
    result = gate("lint")
    assert (result.status, [each.path for each in result.known]) == ("passed", ["new.py"])


def test_a_test_that_passes_on_the_rerun_is_flaky_but_one_that_another_test_breaks_is_not(project, gate, tmp_path):
    mark = repr(str(tmp_path / "seen"))
    flaky = f"import os\n\n\ndef test_flaky():\n    seen = os.path.exists({mark})\n    open({mark}, 'w').close()\n"
    ordered = "STATE = []\n\n\ndef test_a():\n    STATE.append(1)\n\n\ndef test_b():\n    assert not STATE\n"
    project.commit({"a.py": ""})
    result = gate_after(project, gate, {"test_flaky.py": flaky + "    assert seen\n", "test_order.py": ordered})
    assert [each.subject for each in result.findings] == ["test_order.py::test_b"]
    assert "flaky (failed, then passed on a rerun): test_flaky.py::test_flaky" in result.details


def test_the_base_runs_its_own_code_despite_an_editable_install(project, gate):
    files = {
        "pyproject.toml": "",
        ".gitignore": ".venv\n",
        "lib/calc.py": RIGHT,
        "test_add.py": CALC["tests/test_add.py"],
    }
    project.commit(files)
    venv.create(project.root / ".venv", symlinks=True)
    (site_packages(project.root / ".venv") / "calc.pth").write_text(f"{project.root / 'lib'}\n")
    result = gate_after(project, gate, {"lib/calc.py": RIGHT.replace("a + b", "a - b")})
    assert [each.subject for each in result.findings] == ["test_add.py::test_add"]


def test_a_missing_tool_is_skipped_with_its_fix_and_blocks_only_if_required(project, gate):
    project.commit({"package.json": "{}", "eslint.config.js": ""}).write({"a.js": "let a;\n"})
    result = gate("lint")
    assert (result.status, "npm install --save-dev eslint" in result.details) == ("skipped", True)
    assert gate("lint", required=["lint"]).status == "failed"
    (found,) = survey(Repository(project.root), GateSettings())
    assert (found.language, "eslint" in [tool.program for tool in found.missing]) == ("node", True)


def test_a_time_out_fails_leaves_no_process_and_is_not_cached(project, gate, tmp_path):
    project.commit(CALC).write({"a.py": ""})
    cache, command = {}, f"sleep 600 & echo $! > {tmp_path}/pid; wait"
    result = gate(
        "test_runner", commands={"test_runner": command}, timeouts={"test_runner": 2}, context={"cache": cache}
    )
    assert (result.status, "timed out after 2 s" in result.details, cache) == ("failed", True, {})
    wait_until(lambda: not alive((tmp_path / "pid").read_text()))


def test_a_crash_is_an_error_that_blocks_and_is_not_cached(project, gates, monkeypatch):
    project.commit(CALC).write({"a.py": ""})
    monkeypatch.setattr(PYTHON, "lint", lambda *_: {}["oops"])
    cache = {}
    results = gates("lint", "test_runner", context={"cache": cache})
    assert ([each.status for each in results.values()], cache) == (["error"], {})
    assert "oops" in results["lint"].details


def test_an_unchanged_tree_that_passed_is_not_checked_again(project, gate, tmp_path):
    (tmp_path / "cache").mkdir()
    options = {"commands": {"test_runner": f"echo >> {tmp_path}/runs; test -f good"}, "remember": tmp_path / "cache"}
    project.commit({"good": ""})
    assert [gate("test_runner", base=None, **options).cached for _ in range(2)] == [False, True]
    assert (tmp_path / "runs").read_text() == "\n"
    project.write({"good": None, "other": ""})
    again = [gate("test_runner", base=None, **options) for _ in range(2)]
    assert [(each.status, each.cached) for each in again] == [("failed", False)] * 2


def test_with_no_per_test_results_a_failing_base_excuses_nothing(project, gate):
    project.commit(CALC).write({"a.py": ""})
    assert gate("test_runner", commands={"test_runner": "false"}).status == "failed"
    assert gate("test_runner", commands={"test_runner": "python -m pytest -q && true"}).status == "failed"
    assert gate("test_runner", commands={"test_runner": "python -m pytest -q"}).status == "passed"
    result = gate("test_runner", commands={"test_runner": {"python": "python -m pytest -q --junitxml={junit}"}})
    assert (result.status, [each.subject for each in result.known]) == ("passed", ["tests/test_double.py::test_double"])


@pytest.mark.parametrize("name", ["lint", "secretscan"])
def test_any_gate_takes_a_command_and_only_its_new_findings_block(project, gate, name):
    commands = {name: "! grep -Hn TODO {files}"}
    project.commit({"a b.txt": "fine\n", "a.txt": "TODO old\n"}).write(
        {"a b.txt": "", "a.txt": "\nTODO old\nTODO new\n"}
    )
    result = gate(name, commands=commands)
    assert ([each.line for each in result.findings], [each.line for each in result.known]) == ([3], [2])
    assert gate(name, commands={name: "no-such-linter"}).status == "failed"


def test_reading_gates_lay_out_no_checkout(project, gates, monkeypatch):
    project.commit({"old.py": "def f(:\n"}).write({"old.py": "\ndef f(:\n"})
    monkeypatch.delattr(Store, "workspace")
    results = gates("syntax_check", "secretscan", sandbox="bwrap")
    assert [each.status for each in results.values()] == ["passed", "passed"]


def test_files_as_editors_save_them_give_the_same_results(project, gates):
    saved = {path: ("\ufeff# é\n" * path.endswith(".py") + text).replace("\n", "\r\n") for path, text in CALC.items()}
    latin = "# coding: latin-1\nNAME = 'é'\n".encode("latin-1")
    project.commit(CALC).write(saved | {"données d'été.py": latin, "-dash.py": "X = 1\n"})
    assert {name: each.findings for name, each in gates().items() if each.blocks} == {}


def test_sast_finds_only_new_dangers(project, gate):
    old = "import pickle\n\n\ndef load(data):\n    return pickle.loads(data)\n"
    project.commit({"a.py": old}).write({"a.py": old + "\n\ndef run(text):\n    return eval(text)\n"})
    result = gate("sast_scan")
    assert ([each.subject for each in result.findings], [each.subject for each in result.known]) == (["S307"], ["S301"])


@pytest.mark.parametrize(
    ("files", "projects"),
    [
        (["go.mod", "Cargo.toml", "package.json", "setup.py"], ["python", "node", "rust", "go"]),
        (
            ["a/pom.xml", "b/App.csproj", "c/Gemfile", "d/Package.swift"],
            ["java in a", "dotnet in b", "ruby in c", "swift in d"],
        ),
        (["App.sln", "App/App.csproj", "build.gradle.kts"], ["java", "dotnet"]),
        (["go.mod", "testdata/x/go.mod", "vendor/y/go.mod", "tools/go.mod"], ["go", "go in tools"]),
        (["Cargo.toml", "crates/a/Cargo.toml", "fuzz/Cargo.toml"], ["rust", "rust in fuzz"]),
    ],
)
def test_projects_are_detected_in_order(files, projects):
    contents = {"Cargo.toml": b'[workspace]\nmembers = ["crates/*"]\n'}
    assert list(map(str, detect(files, contents.get))) == projects


def test_a_project_may_use_colour_and_its_findings_have_none(project, gate):
    command = r"""test -z "$NO_COLOR" && printf '\033[1;31mcalc.py:1:\033[0m too red\n'; false"""
    project.commit({"calc.py": "N = 1\n"})
    (finding,) = gate("lint", base=None, commands={"lint": command}).findings
    assert (finding.path, finding.line, finding.message) == ("calc.py", 1, "too red")


def test_a_gate_with_no_switch_of_its_own_can_be_turned_off(tmp_path, monkeypatch):
    def gates_on(disabled):
        (tmp_path / "config.yaml").write_text(f"qa_gates: {{disabled: [{disabled}]}}")
        settings = read_settings(tmp_path, tmp_path / "config.yaml").qa_gates
        return pipeline.gates_that_are_on(SimpleNamespace(settings=settings, environment=SimpleNamespace(app=None)))

    monkeypatch.setattr(pipeline, "GATES", [*pipeline.GATES, SimpleNamespace(name="file_size")])
    assert "file_size" in gates_on("")
    assert "file_size" not in gates_on("file_size")
    with pytest.raises(UsageError, match="Did you mean 'file_size'"):
        gates_on("filesize")
    with pytest.raises(UsageError, match="set `lint: false`"):
        gates_on("lint")
