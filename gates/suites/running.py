"""Runs the steps of a suite, and makes one result of them."""

import re
from collections.abc import Sequence

from gates.core.result import MissingTool
from gates.core.test_results import Case, TestRun
from gates.languages.base.project_shell import ProjectShell
from gates.suites.steps import Step
from gates.suites.witness import Observed, observe
from harness.sandbox.protocol import Result

NOT_FOUND = 127  # the shell's exit code
_NO_TESTS_CODE = 5  # of pytest and unittest
_NO_TESTS = re.compile(r"No (tests|test files|specs) found")
_COVERAGE_RUN = re.compile(r"(python3? -m )?coverage run( --[\w-]+(=\S+)?| -[ap])* (?=-m |\S+\.py\b)")
_NYC = re.compile(r"(nyc|c8)( --(?!require)[\w-]+(=\S+)?)* (?=(mocha|ava|tape|jasmine|node) |(mocha|ava|jasmine)$)")
_NYC_SETTINGS = (".nycrc", ".nycrc.json", ".nycrc.yml", ".nycrc.yaml", "nyc.config.js", "nyc.config.cjs")
_ABSENT = re.compile(r"(?<![\w./-])([\w.-]+): (?:command )?not found|command not found: ([\w.-]+)")


def run_steps(project: ProjectShell, steps: Sequence[Step], languages: tuple[str, ...]) -> TestRun:
    """Each step runs even if an earlier one failed, so that an old failure hides nothing that comes after it."""
    wanted = [step for step in steps if not step.needs_the_internet]
    if project.only:
        wanted = [_without_coverage(project, step) for step in wanted if not step.only_checks]
    observed = []
    passed = 0
    for step in wanted:
        seen = observe(project, step, languages, passed)
        observed.append((step, seen))
        passed += sum(case.outcome == "passed" for _, case in seen.cases)
    has_runner = any(seen.saw_a_runner for _, seen in observed)
    run = TestRun()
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


def _without_coverage(project: ProjectShell, step: Step) -> Step:
    """The step without a wrapper that only measures coverage. nyc may also be what loads a compiler."""
    settings = [project.read(path) or b"" for path in project.inherited(*_NYC_SETTINGS)]
    packages = [project.read(path) or b"" for path in project.inherited("package.json")]
    nyc_does_more = bool(settings) or any(re.search(rb'"nyc"\s*:\s*\{', content) for content in packages)
    if measuring := _COVERAGE_RUN.match(step.text):
        return Step("python " + step.text[measuring.end() :], step.folder, name=str(step))
    if (measuring := _NYC.match(step.text)) and not nyc_does_more:
        return Step(step.text[measuring.end() :], step.folder, name=str(step))
    return step


def missing_program(result: Result) -> str:
    """The program that a shell could not find. A script of the project that has gone is a plain failure."""
    absent = _ABSENT.search(result.output) if result.exit_code == NOT_FOUND else None
    return absent[1] or absent[2] if absent else ""


def record_step(project: ProjectShell, run: TestRun, step: Step, result: Result) -> None:
    """Note a step that failed, apart from the tests."""
    if not result.ok:
        failure = project.failure(str(step), result)
        run.failed_steps[f"{step} in {step.folder}"] = Case(
            path=failure.path, outcome="failed", message=result.tail() or result.ending, related=list(failure.related)
        )


def stand_in(project: ProjectShell, run: TestRun, step: Step, result: Result) -> None:
    """Let the step's exit code stand for tests that did not report themselves."""
    run.cases |= project.as_one_test(str(step), result).cases
    run.itemised = False


def _judge_runner(project: ProjectShell, run: TestRun, step: Step, seen: Observed) -> None:
    """Account for an end that none of the step's tests explains."""
    result = seen.result
    if any(case.outcome == "failed" for _, case in seen.cases):
        return
    if seen.ended < seen.started:
        early = f"The process ended before the tests were reported. Does something exit?\n{result.tail()}"
        stand_in(project, run, step, Result(1, early) if result.ok else result)
    elif seen.cases and not project.only:  # a part of the tests need not meet a coverage threshold
        record_step(project, run, step, result)
    elif not seen.cases and result.exit_code not in (0, _NO_TESTS_CODE) and not _NO_TESTS.search(result.output):
        stand_in(project, run, step, result)
