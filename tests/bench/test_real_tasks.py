"""Tasks from a git history: mining, cloning, scoring and playing them."""

import json
import shutil

import pytest
import yaml

from bench.contract_bench.mining.derived import is_multi
from bench.contract_bench.scoring.project_tests import faults_in
from bench.contract_bench.task import Manifest, is_hidden, load_tasks
from bench.contract_bench.task_setup import staged
from bench.contract_bench.trees import lay_out, overlay
from controller.demo.scripted_model import HttpError, call
from gates.core.test_results import Case
from tests.bench.histories import from_zero_to_one, version
from tests.kit import FINISH, Project, needs, planned

UNSTABLE = """

import pathlib, time, pytest


@pytest.mark.parametrize("now", [time.time_ns()])
def test_named_by_the_clock(now):
    assert a.N == 1


@pytest.mark.parametrize("now", [time.time_ns()])
def test_broken_and_named_by_the_clock(now):
    assert not now
"""


@pytest.fixture
def history(tmp_path):
    return from_zero_to_one(tmp_path / "clones")


def mine(maestro, history, *flags):
    ran = maestro("bench", "mine", history.root, "--suite", "suite", *flags)
    assert ran.code == 0, ran
    [task] = load_tasks(maestro.home / "suite")
    return task, ran


@pytest.mark.extended
def test_the_miner_keeps_only_what_fails_before_and_passes_after(maestro, history, tmp_path):
    kept = history.git("rev-parse", "HEAD")[:8]
    history.commit(version(2, "a.N > 0")).commit(version(3, "a.N == 4")).commit({"a.py": "N = 4\n"})
    task, ran = mine(maestro, history)
    assert ran.out.count("dropped") == 2, ran
    assert task.id == f"some__project-{kept}" and task.reference["old.txt"] is None
    assert task.manifest.tests == {"tests/test_n.py": 2} and task.requirement.endswith("- tests/test_n.py::test_n")
    assert {file.name for file in task.folder.iterdir()} == {"task.yaml", "requirement.md"}
    start = lay_out(task, tmp_path / "start")
    assert "N = 1" not in start.raw("cat-file", "--batch-all-objects", "--batch").decode(errors="replace")


@pytest.mark.extended
def test_a_right_solution_passes_though_ids_hold_the_time_of_day(maestro, tmp_path):
    task, _ = mine(maestro, from_zero_to_one(tmp_path, UNSTABLE))
    assert task.manifest.excused == ["tests/test_n.py::test_broken_and_named_by_the_clock"]
    assert task.manifest.tests == {"tests/test_n.py": 3}
    ran = maestro("bench", "run", "--suite", "suite", "--scripted", "--systems", "single")
    assert ": passed" in ran.out, ran


@pytest.mark.extended
def test_a_task_is_cloned_from_its_address_or_taken_from_clones(maestro, history, tmp_path):
    shutil.copytree(history.root, tmp_path / "forge/some/project")
    task, _ = mine(maestro, history, "--address", (tmp_path / "forge/some/project").as_uri())
    assert "clones" not in (task.folder / "task.yaml").read_text()
    verify = ["bench", "verify", "--suite", "suite"]

    maestro.env["MAESTRO_NO_DOWNLOAD"] = "1"
    assert "forbids cloning" in maestro(*verify).out
    assert "clone some/project to" in maestro(*verify, "--clones", tmp_path).out
    assert maestro(*verify, "--clones", history.root.parent).code == 0
    del maestro.env["MAESTRO_NO_DOWNLOAD"]
    assert maestro(*verify).code == 0 and (maestro.home / "bench/clones/some__project").is_dir()


@pytest.mark.extended
def test_a_commit_whose_tests_need_a_submodule_is_kept_and_is_not_played_without_it(maestro, tmp_path):
    data = Project(tmp_path / "data").commit({"n.txt": "1"})
    project = Project(tmp_path / "project")
    project.git("-c", "protocol.file.allow=always", "submodule", "add", data.root, "tests/data")
    project.commit(version(0, "True")).commit(version(1, "a.N == int(open('tests/data/n.txt').read())"))
    task, _ = mine(maestro, project)
    assert task.manifest.tests == {"tests/test_n.py": 2}
    project.git("submodule", "deinit", "--all")
    ran = maestro("bench", "run", "--suite", "suite", "--scripted", "--systems", "single")
    assert ran.code and "lacks the submodule tests/data" in ran.out and "FALSE DONE" not in ran.out, ran


@needs("npm")
def test_a_node_project_is_mined_and_played(maestro, project):
    def at(n):
        test = f"const test = require('node:test');\ntest('n', () => require('assert').equal(require('../a'), {n}));\n"
        return dict.fromkeys(("a.js", "lib/b.js", "lib/c.js"), f"module.exports = {n};\n") | {"test/n.test.js": test}

    project.commit({"package.json": json.dumps({"scripts": {"test": "node --test"}}), **at(0)}).commit(at(1))
    task, _ = mine(maestro, project)
    assert (task.manifest.tests, task.manifest.languages) == ({"test/n.test.js": 1}, ["javascript"])
    ran = maestro("bench", "run", "--suite", "suite", "--scripted", "--systems", "maestro")
    assert ": passed (done" in ran.out, ran


@pytest.mark.extended
@pytest.mark.parametrize("must_pass", [["tests/test_n.py::test_old", "tests/test_n.py::test_n"], []])
def test_a_task_that_the_release_mined_still_verifies(maestro, history, must_pass):
    origin = {"repo": str(history.root), "commit": history.git("rev-parse", "HEAD^").strip()}
    manifest = {"format": 1, "title": "One", "difficulty": "easy", "origin": origin, "deletes": ["old.txt"]}
    manifest["must_pass"] = must_pass
    trees = {("hidden/" if "test" in path else "reference/") + path: text for path, text in version(1, "a.N").items()}
    Project(maestro.home / "suite/one").write(trees | {"task.yaml": yaml.safe_dump(manifest), "requirement.md": "One"})
    assert maestro("bench", "verify", "--suite", "suite").code == 0


@pytest.mark.extended
def test_a_suite_that_times_out_ends_only_its_trial(maestro, project):
    project.commit(version(0, "True") | {"tests/test_a.py": "import time\n\ntime.sleep(600)\n\ndef test_a(): pass\n"})
    mine(maestro, project.commit(version(1, "a.N == 1")))
    (maestro.home / "short.yaml").write_text(
        "{qa_gates: {timeouts: {test_runner: 2}}, agents: {setup_agent: {enabled: no}}}"
    )
    ran = maestro("bench", "run", "--suite", "suite", "--scripted", "--config", "short.yaml", "--json")
    assert [each["ending"] for each in ran.json["results"]] == ["needs_person", "done"], ran


@pytest.mark.extended
def test_a_refused_key_ends_the_campaign(maestro, scripted):
    scripted(lambda request: HttpError(401, "Wrong key"))
    ran = maestro("bench", "run", "user-record", "out-of-stock")
    assert ran.code == 2 and "refused the key" in ran.err and not ran.out, ran


@pytest.mark.extended
def test_a_passing_result_that_was_refused_is_counted(maestro, scripted, history):
    mine(maestro, history)
    only_code = [call("write_file", path="a.py", content="N = 1\n"), FINISH]  # It leaves the old test failing.
    scripted({"You plan": [call("submit_plan", tasks=[planned()])], "": only_code})
    ran = maestro("bench", "run", "--suite", "suite", "--systems", "no-loop", "--json")
    [result] = ran.json["results"]
    assert (result["ending"], result["withheld_passing"]) == ("gave_up", True), ran
    [row] = maestro("bench", "report", "--json").json["comparisons"][0]["rows"]
    assert (row["measures"]["false_refusal"]["value"], row["measures"]["pass_at_1"]["value"]) == (1, 0)


def test_a_module_that_is_only_named_like_tests_is_part_of_the_solution():
    assert not is_hidden("src/lib/tests.py", b"def test_odd(n):\n    return n % 2\n")
    assert is_hidden("shop/tests.py", b"def test_odd():\n    assert odd(1)\n") and is_hidden("tests/test.py", b"")


@pytest.mark.parametrize(
    ("outcomes", "fault"),
    [
        ({"a[12:00]": "passed", "b": "passed", "known": "failed"}, ""),
        ({"a": "passed", "b": "passed", "c": "failed"}, "t.py::c"),
        ({"a": "passed", "b": "skipped", "known": "passed"}, "1 of its 2 tests"),
    ],
)
def test_a_file_needs_its_count_of_passes_and_no_new_failure(outcomes, fault):
    manifest = Manifest(title="", difficulty="easy", tests={"t.py": 2}, excused=["t.py::known"])
    cases = {f"t.py::{name}": Case(path="t.py", outcome=outcome) for name, outcome in outcomes.items()}
    assert [fault in each for each in faults_in(cases, manifest)] == ([True] if fault else [])


@pytest.mark.parametrize(
    ("paths", "multi"),
    [
        ("p/a.py p/b.py p/q/c.py", True),
        ("p/a.py p/b.py p/c.py", False),
        ("p/a.py p/q/b.py tests/util.py docs/conf.py README.md web/a.test.ts", False),
    ],
)
def test_what_counts_as_multi(paths, multi):
    assert is_multi(paths.split(), folders=2) is multi


@pytest.mark.extended
def test_a_systems_own_tests_cannot_change_how_the_hidden_ones_run(maestro, history, monkeypatch):
    task, _ = mine(maestro, history)
    monkeypatch.setenv("MAESTRO_HOME", maestro.env["MAESTRO_HOME"])
    drops_one = b"def pytest_collection_modifyitems(items):\n    items.pop()\n"
    with staged(task) as scorer:
        solved = overlay(scorer.store, scorer.base, {**task.reference, "tests/conftest.py": drops_one})
        assert scorer.failing_tests(solved) == []


@pytest.mark.extended
def test_a_baseline_is_told_which_tests_fail_already(maestro, scripted, tmp_path):
    broken = {"tests/test_broken.py": "def test_broken():\n    assert False\n"}
    mine(maestro, Project(tmp_path / "some__project").commit(version(0, "a.N == 0") | broken).commit(version(1, "a.N")))

    def wait_to_be_told(request):
        is_told = "fail already: tests/test_broken.py::test_broken" in str(request)
        return FINISH if is_told else call("run", command=f"sleep 1; echo {len(request['messages'])}")

    scripted({"": [wait_to_be_told]})
    ran = maestro("bench", "run", "--suite", "suite", "--systems", "single", "--json")
    assert ran.json["results"][0]["ending"] == "done", ran
