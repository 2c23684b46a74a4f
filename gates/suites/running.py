"""Runs the steps of a suite, and makes one result of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from gates.core.result import MissingTool
from gates.core.test_results import Case, TestRun
from gates.languages.base.project_shell import ProjectShell
from gates.suites.coverage import is_measured_in_vain, is_report, unmeasured
from gates.suites.failures import SCRIPT_SUFFIXES
from gates.suites.steps import Step
from gates.suites.test_files import candidates, holding_tests
from gates.suites.witness import Observed, observe
from harness.sandbox.protocol import Result

NOT_FOUND = 127  # the shell's exit code
_NO_TESTS_CODE = 5  # of pytest and unittest
_NO_TESTS = re.compile(r"No (tests|test files|specs) found")
_EXCLUDES = re.compile(r" --(ignore|deselect|exclude|testPathIgnore)| -[mk][ =]?[\"']?not ")
_ABSENT = re.compile(r"(?<![\w./-])([\w.-]+): (?:command )?not found|command not found: ([\w.-]+)")


def run_steps(project: ProjectShell, steps: Sequence[Step], languages: tuple[str, ...]) -> TestRun:
    """Run the steps and combine their results.

    Each step runs even if an earlier one failed, so that an old failure hides nothing that comes after it.
    """
    observed = []
    passed = 0
    for step in needed_steps(project, steps):
        seen = observe(project, step, languages, passed)
        observed.append((step, seen))
        passed += sum(case.outcome == "passed" for _, case in seen.cases)
    has_runner = any(seen.saw_a_runner for _, seen in observed)
    run = TestRun(commands=[step.typed for step, seen in observed if seen.cases and step.folder == "."])
    for step, seen in observed:
        for id, case in seen.cases:
            run.add(id, case)
        if seen.saw_a_runner:
            _judge_runner(project, run, step, seen)
        elif has_runner or step.only_checks:
            record_step(project, run, step, seen.result)
        else:
            if program := missing_program(seen.result):
                raise MissingTool(f"{program} is not installed. Try --install, or name it under `tools`.")
            stand_in(project, run, step, seen.result)
    return run


def needed_steps(project: ProjectShell, steps: Sequence[Step]) -> list[Step]:
    """The steps that can be run here and bear on the result."""
    wanted = [step for step in steps if not step.needs_the_internet]
    if project.only:
        return unmeasured(project, (step for step in wanted if not step.only_checks))
    if is_measured_in_vain(project, wanted):
        return unmeasured(project, (step for step in wanted if not is_report(step)))
    return wanted


def with_the_rest(
    project: ProjectShell, run: TestRun, steps: Sequence[Step], own_steps: Sequence[Step], languages: tuple[str, ...]
) -> TestRun:
    """Add results for the test files that the CI's `steps` did not run, by running `own_steps` on those files.

    CI may spread a suite over several jobs, of which only some were detected. Nothing is added if CI's command
    excludes tests on purpose.
    """
    if not own_steps or any(_EXCLUDES.search(step.text) for step in steps):
        return run
    ran = {case.path for case in run.cases.values()}
    suffixes = (".py",) if "python" in languages else SCRIPT_SUFFIXES
    wanted = project.selected_files if project.only else candidates(project, suffixes)
    left = holding_tests(project, (path for path in wanted if path not in ran))
    if not left:
        return run
    only = [id for id in project.only if id.partition("::")[0] in left] or left
    with suppress(MissingTool):
        rest = run_steps(replace(project, only=tuple(only)), own_steps, languages)
        run.cases |= {id: case for id, case in rest.cases.items() if case.path in left and id.startswith(case.path)}
    return run


def missing_program(result: Result) -> str:
    """The program that the shell could not find, or empty. A missing script of the project does not count."""
    absent = _ABSENT.search(result.output) if result.exit_code == NOT_FOUND else None
    return absent[1] or absent[2] if absent else ""


def record_step(project: ProjectShell, run: TestRun, step: Step, result: Result) -> None:
    """Add the step to `run.failed_steps` if it failed."""
    if not result.ok:
        failure = project.failure(str(step), result)
        run.failed_steps[f"{step} in {step.folder}"] = Case(
            path=failure.path, outcome="failed", message=result.tail() or result.ending, related=list(failure.related)
        )


def stand_in(project: ProjectShell, run: TestRun, step: Step, result: Result) -> None:
    """Record the whole step as one test, judged by its exit code, for when there are no per-test results."""
    run.cases |= project.as_one_test(str(step), result).cases
    run.itemised = False


def _judge_runner(project: ProjectShell, run: TestRun, step: Step, seen: Observed) -> None:
    """Record a failure if the runner stopped early, or exited with an error that no failed test explains."""
    result = seen.result
    has_failures = any(case.outcome == "failed" for _, case in seen.cases)
    # If the runner listed its tests beforehand, those that it did not reach are already counted as failed.
    if seen.ended < seen.started and not (has_failures and seen.names_its_tests):
        early = f"The process ended before the tests were reported. Does something exit?\n{result.tail()}"
        stand_in(project, run, step, Result(1, early) if result.ok else result)
    elif has_failures:
        return
    elif seen.cases and not project.only:  # a part of the tests need not meet a coverage threshold
        record_step(project, run, step, result)
    elif not seen.cases and result.exit_code not in (0, _NO_TESTS_CODE) and not _NO_TESTS.search(result.output):
        stand_in(project, run, step, result)
