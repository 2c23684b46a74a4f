"""`maestro gates`, through the real command."""

import shlex
from pathlib import Path

import pytest
import yaml

from tests.gates.processes import alive
from tests.kit import CALC, Project, wait_until

PLUGINS = """
import subprocess, time
from gates import Finding, GateResult
from harness.environment.shell import DiskFull

class NoTodo:
    name = "no_todo"
    async def run(self, ctx):
        print("noise")
        assert (ctx.cwd / "a.txt").exists() and ctx.task_id == ""
        findings = [Finding(path="a.txt", line=1, message="a TODO")] * ("+TODO" in ctx.diff)
        return GateResult(status="failed" if findings else "passed", findings=findings)

class Crashes:
    name = "crashes"
    async def run(self, ctx):
        raise KeyError("oops")

class Hangs:
    name = "hangs"
    async def run(self, ctx):
        (ctx.cwd / "pid").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        time.sleep(600)

class Cramped:
    name = "cramped"
    async def run(self, ctx):
        raise DiskFull("The disk is full.")
"""


def test_plugins_run_last_and_cannot_pass_by_crashing_or_hanging(project, maestro, tmp_path):
    entries = "a = extra:NoTodo\nb = absent:Gate\nc = extra:Crashes\nd = extra:Hangs\ne = extra:Cramped\n"
    package = {"extra.py": PLUGINS, "extra-1.dist-info/entry_points.txt": f"[maestro.gates]\n{entries}"}
    Project(tmp_path / "site").write(package | {"extra-1.dist-info/METADATA": "Name: extra\nVersion: 1\n"})
    maestro.env["PYTHONPATH"] = str(tmp_path / "site")
    project.commit({".maestro/config.yaml": "qa_gates: {timeouts: {hangs: 3}}"}).write({"a.txt": "TODO\n"})

    def last(*flags):
        ran = maestro("gates", "--repo", project.root, "--base", "HEAD", "--json", *flags)
        assert (ran.code, "absent:Gate) is skipped" in ran.err) == (1, True), ran
        return ran.json["gates"][-1]

    assert last()["findings"][0]["message"] == "a TODO"
    assert last("--only", "crashes")["status"] == "error"
    assert "timed out" in last("--only", "hangs")["details"]
    wait_until(lambda: not alive((project.root / "pid").read_text()))
    ran = maestro("gates", "--repo", project.root, "--only", "cramped")
    assert ran.code == 3 and "The disk is full." in ran.err, ran


def test_text_shows_twenty_findings_and_json_and_sarif_all(project, maestro):
    project.commit(CALC).write({"a b.py": "".join(f"print(x{n})\n" for n in range(25))})
    flags = ["gates", "--repo", project.root, "--base", "HEAD"]
    text = maestro(*flags)
    assert (text.code, text.out.count("a b.py:"), "and 5 more" in text.out) == (1, 20, True), text
    assert len(maestro(*flags, "--json").json["gates"][-1]["findings"]) == 25
    results = maestro(*flags, "--sarif").json["runs"][0]["results"]
    place = {"artifactLocation": {"uri": "a%20b.py"}, "region": {"startLine": 1}}
    assert (len(results), results[0]["ruleId"], results[0]["locations"]) == (25, "lint", [{"physicalLocation": place}])


def test_only_runs_a_gate_that_is_off_and_the_base_is_where_the_branch_left_it(project, maestro):
    project.commit({"a.py": ""}).git("branch", "work")
    project.commit({"test_new.py": "def test_new():\n    assert len('a') == 1\n"}).git("switch", "--quiet", "work")
    project.write({"a.py": "eval(input())\n"})
    ran = maestro("gates", "--repo", project.root, "--base", "main", "--only", "sast_scan,test_integrity", "--json")
    assert [(each["name"], each["status"]) for each in ran.json["gates"]] == [
        ("test_integrity", "passed"),
        ("sast_scan", "failed"),
    ]


def test_commands_get_only_the_variables_that_are_named_and_a_pass_holds_only_for_those(project, maestro):
    project.commit({".maestro/config.yaml": "qa_gates: {commands: {test_runner: 'test $SHOP_DATABASE = up'}}"})

    def code(value, *flags):
        maestro.env["SHOP_DATABASE"] = value
        return maestro("gates", "--repo", project.root, "--only", "test_runner", *flags).code

    assert [code("up"), code("up", "--env", "SHOP_DATABASE"), code("down", "--env", "SHOP_DATABASE")] == [1, 0, 1]


@pytest.mark.parametrize(
    ("flags", "config", "said"),
    [
        (["--only", "lnt"], "", "lint"),
        (["--base", "nowhere"], "", "is no commit"),
        ([], "qa_gates: {required: [test_runer]}", "test_runner"),
    ],
)
def test_a_mistake_is_a_usage_error(project, maestro, flags, config, said):
    project.commit({".maestro/config.yaml": config})
    ran = maestro("gates", "--repo", project.root, *flags)
    assert (ran.code, said in ran.err) == (2, True), ran


def test_the_pre_commit_hooks_work_before_the_first_commit(project, maestro):
    project.write({"a.py": "f(a=1, 2)\n"}).git("add", "a.py")
    hooks = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    assert [maestro(*shlex.split(hook["entry"])[1:], "--repo", project.root).code for hook in hooks] == [1, 0]
