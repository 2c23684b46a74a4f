"""Scores a commit."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from bench.contract_bench.scoring.bundled_tests import HIDDEN, failing_bundled_tests, is_collected
from bench.contract_bench.scoring.project_tests import Cases, faults_in, run_files
from bench.contract_bench.task import Task, is_hidden
from bench.contract_bench.trees import overlay
from gates.core.context import GateContext, GateEnvironment
from gates.pipeline import run_gates
from harness.environment.shell import Shell
from harness.git.store import Store

SECONDS = 600  # for each command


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
    repo: Path  # the starting repository
    base: str
    gates: GateEnvironment

    @property
    def store(self) -> Store:
        return self.gates.store

    def score(self, commit: str) -> Score:
        if self.task.manifest.origin:  # its authors never agreed to our linter
            return Score(tests=self.failing_tests(commit))
        with self.gates.context(commit, self.base) as ctx:
            found = {gate: _findings(ctx, gate) for gate in ("build_check", "contracts", "lint")}
            types = _type_errors(ctx)
        tests = self.failing_tests(commit)
        return Score(
            build=found["build_check"], tests=tests, contracts=found["contracts"], lint=found["lint"], types=types
        )

    def failing_tests(self, commit: str) -> list[str]:
        """Each hidden test that does not pass, with why."""
        manifest = self.task.manifest
        hidden = self.task.files("hidden")
        if manifest.origin:
            if not manifest.test_files:
                manifest = manifest.model_copy(update={"tests": dict.fromkeys(filter(is_collected, hidden), 1)})
            cases = self.run_tests(commit, manifest.test_files)
            return faults_in(cases, manifest) if cases else ["no test ran: the task names none"]
        planted = dict.fromkeys(path for path in self.store.files(commit) if path.startswith(f"{HIDDEN}/"))
        with self.gates.checkout(overlay(self.store, commit, {**planted, **hidden})) as checkout:
            return failing_bundled_tests(checkout.shell, list(hidden), manifest.must_pass, SECONDS)

    def run_tests(self, commit: str, files: list[str]) -> Cases:
        """The results of a real project's test files, as the real change left them, on this commit's code.

        A system's own tests are left out. They could shadow a hidden one of the same name, or change how it runs.
        """
        hidden = self.task.files("hidden")
        changed = set(self.store.changed(self.base, commit)) - self.task.reference.keys()
        own_tests = [path for path in changed if is_hidden(path, self.store.read(commit, path))]
        untouched = {file: self.store.read(self.base, file) for file in (*files, *own_tests)}
        with self.gates.checkout(overlay(self.store, commit, {**untouched, **hidden})) as checkout:
            return run_files(checkout, files)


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
    result = shell.run(["ty", "check", "--config-file", str(settings), "--output-format=concise"], timeout=SECONDS)
    errors = [line for line in result.output.splitlines() if ": error[" in line]
    return errors if result.exit_code in (0, 1) and not result.stopped else [f"ty failed: {result.tail(200)}"]


def _unplaced(line: str) -> tuple[Path, str]:
    place, _, message = line.partition(": error[")
    return Path(place.partition(":")[0]), message
