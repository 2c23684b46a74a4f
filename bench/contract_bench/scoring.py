"""Scores a commit. All that a system wrote runs in the sandbox."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from junitparser import JUnitXml
from pydantic import BaseModel

from bench.contract_bench.task import Task
from bench.contract_bench.trees import overlay
from gates.core.context import GateContext, GateEnvironment
from gates.core.settings import GateSettings
from gates.pipeline import run_gates
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.git.store import Store
from harness.sandbox.protocol import Sandbox

HIDDEN = "hidden_tests"
_SECONDS = 600


class Score(BaseModel):
    """What is wrong, by kind."""

    build: list[str] = []
    tests: list[str] = []
    contracts: list[str] = []  # calls that lack their endpoint
    lint: list[str] = []
    types: list[str] = []

    @property
    def faults(self) -> list[str]:
        return [f"{kind}: {fault}" for kind, faults in self for fault in faults]


@dataclass(frozen=True)
class Scorer:
    task: Task
    store: Store
    base: str
    sandbox: Sandbox
    environment: Environment

    def score(self, commit: str) -> Score:
        if self.task.manifest.origin:  # its authors never agreed to our linter
            return Score(tests=self.failing_tests(commit))
        bench = GateEnvironment(
            self.store, self.sandbox, lambda _: self.environment, GateSettings(timeout=_SECONDS), {}
        )
        with bench.context(commit, self.base) as ctx:
            found = {gate: _findings(ctx, gate) for gate in ("build_check", "contracts", "lint")}
            types = _type_errors(ctx)
        tests = self.failing_tests(commit)
        return Score(
            build=found["build_check"], tests=tests, contracts=found["contracts"], lint=found["lint"], types=types
        )

    def failing_tests(self, commit: str) -> list[str]:
        """A hidden test that is skipped, or not reported, has failed."""
        outcomes, output = self.run_tests(commit)
        failing = {id: outcomes.get(id, "it did not run") for id in self.task.manifest.must_pass or outcomes}
        return [f"{id}: {why}" for id, why in failing.items() if why] if failing else [f"no test ran: {output}"]

    def run_tests(self, commit: str) -> tuple[dict[str, str], str]:
        """Why each test did not pass, or nothing where it did; and the end of pytest's output."""
        hidden = self.task.files("hidden")
        manifest = self.task.manifest
        planted = dict.fromkeys(path for path in self.store.files(commit) if path.startswith(f"{HIDDEN}/"))
        with self.store.workspace(overlay(self.store, commit, {**planted, **hidden})) as workspace:
            shell = Shell.on(workspace, self.sandbox, self.environment)
            named = sorted({id.partition("::")[0] for id in manifest.must_pass})
            files = named or [path for path in hidden if is_collected_by_pytest(path)]
            # A task of our own is tested with none of the tree's settings or conftest.py files.
            options = [] if manifest.origin else ["-c", os.devnull, f"--confcutdir={HIDDEN}"]
            return _pytest(shell, files, options)


def is_collected_by_pytest(path: str) -> bool:
    return any(PurePosixPath(path).match(pattern) for pattern in ("test_*.py", "*_test.py", "tests.py"))


def _pytest(shell: Shell, files: list[str], options: list[str]) -> tuple[dict[str, str], str]:
    report = shell.scratch / "hidden.xml"
    fixed = ["-q", "--tb=line", "--rootdir=.", "--maxfail=0", "--continue-on-collection-errors", "-ocache_dir=~/cache"]
    result = shell.run(["python", "-m", "pytest", *fixed, f"--junitxml={report}", *options, *files], timeout=_SECONDS)
    modules = {file.removesuffix(".py").replace("/", "."): file for file in files}
    outcomes = {}
    for suite in JUnitXml.fromstring(written) if (written := shell.collect(report)) else ():
        for test in (test for test in suite if test.name):
            dotted = test.classname or test.name
            module = max((name for name in modules if f"{dotted}.".startswith(f"{name}.")), key=len, default=dotted)
            inner = [*dotted.removeprefix(module).split(".")[1:], test.name] if test.classname else []
            why = [(fault.message or "failed").partition("\n")[0][:200] for fault in test.result]
            outcomes["::".join([modules.get(module, module), *inner])] = "; ".join(why)
    if not result.ok and not any(outcomes.values()):  # it was cut short
        return {}, result.tail(300)
    return outcomes, result.tail(300)


def _findings(ctx: GateContext, gate: str) -> list[str]:
    [result] = run_gates(ctx, [gate])
    return [f"{each.path}:{each.line}: {each.message}" for each in result.findings] if result.blocks else []


def _type_errors(ctx: GateContext) -> list[str]:
    """Errors that the base lacks. TypeScript's show in the build."""
    if not any(path.endswith(".py") for path in ctx.changed):
        return []
    assert ctx.base
    now = _ty(ctx.head.shell)
    known = {_unplaced(line) for line in _ty(ctx.base.shell)} if now else set()
    return [line for line in now if _unplaced(line) not in known]


def _ty(shell: Shell) -> list[str]:
    """Tests are left out: they pass wrong types on purpose."""
    settings = shell.give("ty.toml", '[src]\nexclude = ["**/tests", "**/test_*.py"]\n')
    result = shell.run(["ty", "check", "--config-file", str(settings), "--output-format=concise"], timeout=_SECONDS)
    errors = [line for line in result.output.splitlines() if ": error[" in line]
    return errors if result.exit_code in (0, 1) and not result.stopped else [f"ty failed: {result.tail(200)}"]


def _unplaced(line: str) -> tuple[Path, str]:
    place, _, message = line.partition(": error[")
    return Path(place.partition(":")[0]), message
