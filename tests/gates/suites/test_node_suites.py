"""Finding and running a Node project's own tests."""

import json
import subprocess

import pytest

from gates.checks.integrity.outline import outline
from gates.languages.base.project_shell import ProjectShell
from gates.suites.node import own_steps
from tests.kit import needs

RUNNERS = {"jest": "29", "mocha": "11", "ava": "6", "tape": "5", "jasmine": "5", "vitest": "3", "tap": "16", "bun": "1"}
GLOBALS = 'it("good", () => {});\nit("bad", () => { throw new Error("oops"); });\n'
WITH_T = 'test("good", (t) => { t.pass(); END });\ntest("bad", (t) => { t.fail("oops"); END });\n'
SUITES = {
    "jest --bail": GLOBALS,
    "vitest run --globals": GLOBALS,
    "mocha --bail": GLOBALS,
    "jasmine 'test/*.js'": GLOBALS,
    "bun test": GLOBALS,
    "node --test --test-reporter=dot": 'const { it } = require("node:test");\n' + GLOBALS,
    "ava": 'const test = require("ava");\n' + WITH_T.replace("END", ""),
    "tape 'test/*.js'": 'const test = require("tape");\n' + WITH_T.replace("END", "t.end();"),
    "tap --no-coverage test/*.js": 'const { test } = require("tap");\n' + WITH_T.replace("END", "t.end();"),
}
SELECT_BY_NAME = ("jest", "vitest", "mocha")
RUN_EVERY_FILE = ("jasmine", "tape")
STOP_AT_A_BROKEN_FILE = ("jasmine", "tape")
NODE_TEST = 'require("node:test")("works", () => { CODE });\n'


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runners")
    (folder / "package.json").write_text(json.dumps({"devDependencies": RUNNERS}))
    subprocess.run(["npm", "install", "--silent", "--no-audit", "--legacy-peer-deps"], cwd=folder, check=True)
    return folder / "node_modules"


def package(**scripts):
    return {".gitignore": "node_modules\ndist\n", "package.json": json.dumps({"scripts": scripts})}


@needs("npm")
@pytest.mark.parametrize("script", SUITES)
def test_each_runner_reports_each_test(project, checkout, runners, script):
    source = SUITES[script]
    files = {"test/a.test.js": source, "test/b.test.js": source}
    expected = {
        f"{path}::{name}": outcome for path in files for name, outcome in (("good", "passed"), ("bad", "failed"))
    }
    if not script.startswith(STOP_AT_A_BROKEN_FILE):
        files["test/a0.test.js"] = 'require("./absent");\n' + source
        expected["test/a0.test.js"] = "failed"
    project.commit(files | package(test=script))
    (project.root / "node_modules").symlink_to(runners)
    head = checkout()
    part = head.tests(head.projects[0], ["test/b.test.js::good", "test/gone.test.js"])
    whole = head.tests(head.projects[0])
    assert {id: case.outcome for id, case in whole.cases.items()} == expected
    assert "oops" in whole.cases["test/a.test.js::bad"].message
    if script.startswith(SELECT_BY_NAME):
        assert [id for id in part.cases if id.startswith("test/b")] == ["test/b.test.js::good"]
    elif not script.startswith(RUN_EVERY_FILE):
        assert sorted(part.cases) == ["test/b.test.js::bad", "test/b.test.js::good"]


@needs("npm")
def test_mocha_does_not_wait_for_a_server_that_a_failed_test_left_open(project, checkout, runners):
    source = 'it("bad", () => { require("http").createServer().listen(0, "127.0.0.1"); throw new Error(); });\n'
    project.commit({"test/a.js": source} | package(test="mocha"))
    (project.root / "node_modules").symlink_to(runners)
    head = checkout(timeout=100)
    assert head.tests(head.projects[0]).having("failed") == ["test/a.js::bad"]


@needs("npm")
def test_node_10_reports_each_test(project, maestro):
    manifest = {"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "5.2.0"}}
    source = 'it("is old", () => require("assert")(process.version.startsWith("v10.")));\n'
    project.commit({".nvmrc": "10", "package.json": json.dumps(manifest), "test/a.js": source})
    ran = maestro("doctor", "--tests", "--offline", "--json", "--repo", project.root)
    assert ran.json["tests"]["passed"] == 1, ran


@needs("npm")
def test_an_old_failure_does_not_hide_that_the_runner_was_cut_short(project, gate, runners):
    project.commit({"test/a.js": GLOBALS + 'it("last", () => {});\n'} | package(test="mocha"))
    (project.root / "node_modules").symlink_to(runners)
    project.write({"test/a.js": GLOBALS + 'it("last", () => process.exit(0));\n'})
    assert gate("test_runner").status == "failed"


@needs("npm")
def test_tests_of_a_committed_build_see_the_new_source(project, checkout):
    files = package(test="node --test", build="cp src/a.js lib/a.js") | {"src/a.js": "throw 1", "lib/a.js": ""}
    project.commit(files | {"a.test.js": NODE_TEST.replace("CODE", 'require("./lib/a.js")')})
    head = checkout()
    assert head.tests(head.projects[0]).having("failed") == ["a.test.js::works"]


@pytest.mark.parametrize(
    ("scripts", "steps"),
    [
        ({"test": "jest"}, ["npm run test"]),
        ({"test:unit": "vitest --watch", "test:watch": "vitest"}, ["vitest"]),
        (
            {"pretest": "eslint .", "test": "tsc && npm run unit -- -i", "unit": "jest"},
            ["eslint .", "tsc", "npm run unit -- -i"],
        ),
        ({"test": 'pnpm run "/^test:.*/"', "test:a": "tsd", "test:b": "ava"}, ["npm run test:a", "npm run test:b"]),
        ({"test": "run-s t:*", "t:a": "xo", "t:a:fix": "xo --fix"}, ["npm run t:a"]),
        ({"test": "playwright test", "spec": "mocha"}, ["npm run spec"]),
        ({"test": "cd a && mocha"}, ["npm run test"]),
        ({"test": "echo 'a && b' && yarn test"}, ["echo 'a && b'", "yarn test"]),
    ],
)
def test_a_script_is_split_into_steps(monkeypatch, scripts, steps):
    monkeypatch.setattr(ProjectShell, "finds", lambda *_: True)
    files = {"package.json": json.dumps({"scripts": scripts}).encode()}
    project = ProjectShell(None, ".", frozenset(files), files.get, [], 1)
    assert [step.command for step in own_steps(project)] == steps


@needs("npm")
def test_a_chained_check_blocks_only_if_it_is_new_and_hides_no_test(project, gate):
    files = package(test="test -f old && test -f new && node --test") | {"a.test.js": NODE_TEST.replace("CODE", "")}
    project.commit(files | {"new": ""}).write({"new": None})
    result = gate("test_runner")
    assert ([each.subject for each in result.findings], result.tests.passed) == (["`test -f new` in ."], 1)
    assert [each.subject for each in result.known] == ["`test -f old` in ."]


@needs("npm")
def test_a_missing_runner_fails_the_command(project, command):
    project.commit(package(test="absent-runner run") | {"a.test.js": GLOBALS}).write({"a.js": ""})
    result = command("test_runner")["test_runner"]
    assert (result.status, "absent-runner is not installed" in result.cannot_run["node"]) == ("failed", True)


@needs("npm")
@pytest.mark.parametrize(
    ("code", "builds"),
    [("", False), ("throw 'time out'", False), ('require("./src/new.js")', False), ('require("./made/a.js")', True)],
)
def test_the_build_runs_only_for_tests_that_need_it(project, checkout, code, builds):
    scripts = package(test="node --test", build="mkdir made && touch made/a.js")
    project.commit(scripts | {"src/old.js": "", "a.test.js": NODE_TEST.replace("CODE", code)})
    head = checkout(declared={"before_tests": ["npm run build"]})
    run = head.tests(head.projects[0])
    assert (project.root / "made").exists() == builds
    assert bool(run.having("passed")) == (builds or not code)


@needs("npm")
def test_a_back_end_that_serves_the_front_end_gets_it_built(project, checkout):
    files = {f"web/{path}": text for path, text in package(build="touch ../api/index.html").items()}
    project.commit(files | {"api/pyproject.toml": "", "api/test_a.py": "def test_a():\n    open('index.html')\n"})
    head = checkout()
    assert head.tests(head.projects[0]).having("passed") == ["api/test_a.py::test_a"]


def test_a_chained_expect_is_an_assertion():
    source = b'it("serves", (done) => { request(app).post("/").send({ a: 1 }).expect(200, done); });'
    (test,) = outline("a.test.js", source).values()
    assert len(test.assertions) == 1


@needs("npm")
def test_a_suite_that_the_ci_runs_with_coverage_or_without_runs_once(project, checkout):
    scripts = package(test="node --test", cover="nyc --reporter=lcov npm test")
    project.commit(scripts | {"a.test.js": NODE_TEST.replace("CODE", "")})
    head = checkout(declared={"tests": ["npm run cover", "npm test"]})
    run = head.tests(head.projects[0])
    assert (list(run.cases), run.failed_steps) == (["a.test.js::works"], {})


@pytest.mark.parametrize("title", ["takes `undefined`", '"a" is not "b"'])
def test_a_title_keeps_its_own_quotes(title):
    assert list(outline("a.test.js", f"it('{title}', () => {{ assert(a); }});".encode())) == [title]
