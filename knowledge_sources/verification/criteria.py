"""Runs a runnable criterion, and reads what a test runner said in it."""

import posixpath
import re

from pydantic import BaseModel

from gates.core.checkout import Checkout, cached
from gates.core.context import GateEnvironment
from gates.core.projects import Project, is_test, owners
from gates.languages.python.toolchain import PYTHON
from harness.environment.project_environment import VENVS

CRITERION = "criterion"

# The summaries of test runners that exit 0 although every test was skipped.
_SKIPPED = re.compile(
    r"^[= ]*(\d+ (skipped|xfailed|deselected|warnings?),? )+in [\d.]+s"  # pytest
    r"|^Ran (\d+) tests? in .*\n\nOK \(skipped=\3\)"  # unittest
    r"|^\S pass 0\n(.*\n){2}\S skipped [1-9]"  # node
    r"|^ *Tests:? +\d+ skipped(, \d+ total| \(\d+\))"  # jest, vitest
    r"|^ *0 passing.*\n *\d+ pending"  # mocha
    r"|^test result: ok\. 0 passed; 0 failed; [1-9]\d* ignored",  # cargo
    re.M,
)
_PASSED = re.compile(r"\b[1-9]\d* pass(ed|ing)\b|^\S pass [1-9]", re.M)
_FAILED = re.compile(r"\b(\d+) (?:failed|failing|errors?)\b|^\S fail (\d+)|\b(?:failures|errors)=(\d+)", re.M)
_RAN = re.compile(r"^Ran [1-9]\d* tests? in |^ok +\S+\t|^--- PASS", re.M)
_SUITE_COUNTS = re.compile(r"^ *Test (Suites:|Files) .*", re.M)
_SUMMARY_LINES = 12


class CommandOutcome(BaseModel):
    ok: bool
    ending: str
    output: str
    related: list[str]
    ran_tests: bool = False
    failed_tests: int = 0  # by the runner's summary


def run_criterion(gate_environment: GateEnvironment, commit: str, command: str) -> CommandOutcome:
    """Run a criterion's command on a clean checkout. A failure is not cached, because it may be flaky."""
    with gate_environment.checkout(commit) as checkout:

        def run() -> CommandOutcome:
            if _has_passed_as_the_suite(checkout, command):
                return CommandOutcome(ok=True, ending="exit code 0", output="", related=[], ran_tests=True)
            named = projects_named(checkout, command)
            for project in named or [each for each in checkout.projects if each.folder == "."]:
                checkout.prepare(project)
            project_shell = checkout.project_shell(Project(".", PYTHON), "test_runner")
            result = project_shell.shell.run(command, timeout=project_shell.timeout)
            skipped = result.ok and skipped_every_test(result.output)
            return CommandOutcome(
                ok=result.ok and not skipped,
                ending="every test skipped" if skipped else result.ending,
                output=result.tail(),
                ran_tests=bool(_PASSED.search(result.output) or _RAN.search(result.output)),
                failed_tests=failed_tests(result.output),
                related=sorted({path for path, _ in project_shell.places(result.output)}),
            )

        return cached(
            gate_environment.cache, f"{CRITERION} {checkout.id} {command}", CommandOutcome, run, lambda ran: ran.ok
        )


def _has_passed_as_the_suite(checkout: Checkout, command: str) -> bool:
    """Whether the test gate has run this very command on this tree, and nothing in it failed."""
    for project in checkout.projects:
        run = checkout.known_tests(project)
        if run and run.having("passed") and not run.having("failed", "flaky") and not run.failed_steps:
            # A project's own `pytest` leaves the current folder off the path. The one that Maestro lends does not.
            has_own_python = bool(checkout.shell.environment.nearest(".", VENVS))
            if _essence(command, has_own_python) in [_essence(each, has_own_python) for each in run.commands]:
                return True
    return False


def _essence(command: str, has_own_python: bool) -> list[str]:
    """The command's words, in one spelling, and without those that only change how much it prints."""
    command = re.sub(r"^npm (t|test)$", "npm run test", re.sub(r"^python3 ", "python ", command.strip()))
    if not has_own_python:
        command = re.sub(r"^pytest\b", "python -m pytest", command)
    return [word for word in command.split() if not re.fullmatch(r"-q+|-v+|--quiet|--verbose", word)]


def skipped_every_test(output: str) -> bool:
    return bool(_SKIPPED.search(output)) and not _PASSED.search(output)


def failed_tests(output: str) -> int:
    summary = _SUITE_COUNTS.sub("", "\n".join(output.strip().splitlines()[-_SUMMARY_LINES:]))
    lines = [line for line in summary.splitlines() if _FAILED.search(line)]
    return sum(int("".join(groups)) for groups in _FAILED.findall(lines[-1])) if lines else 0


def projects_named(checkout: Checkout, command: str) -> list[Project]:
    """The projects whose folder or test files the command names. One that names none may be about any."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./@+-]+", command)}
    projects = checkout.projects
    tests = [word for word in words & checkout.file_set if is_test(word)]
    return [
        project
        for project in projects
        if (project.folder != "." and any(project.contains(f"{word}/") for word in words))
        or any(project.speaks(test) and project in owners(projects, test) for test in tests)
    ]
