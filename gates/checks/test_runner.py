"""test_runner: no test fails that did not fail on the base, and tests that exist do run."""

from contextlib import suppress

from gates.core.context import GateContext, per_project
from gates.core.projects import Project
from gates.core.result import (
    SETUP,
    Finding,
    GateResult,
    NeedsBrowser,
    Skipped,
    Stopped,
    TestCounts,
    Unfinished,
    counted,
    judged,
)
from gates.core.test_results import TestRun

_NAMED = 20  # how many tests or files the details name


class TestRunner:
    __test__ = False
    name = "test_runner"

    async def run(self, ctx: GateContext) -> GateResult:
        parts: dict[Project, GateResult] = {}

        def check(project: Project) -> GateResult:
            parts[project] = _check(ctx, project)
            return parts[project]

        projects = _affected(ctx)
        if not projects and (self.name not in ctx.settings.required or ctx.head.projects):
            return GateResult(status="skipped", details="no project was touched", tests=TestCounts())
        whole = per_project(ctx, self.name, projects, check) if projects else GateResult(status="skipped")
        whole.tests = sum((part.tests for part in parts.values() if part.tests), TestCounts())
        for project, part in parts.items():
            whole.flaky += part.flaky
            whole.not_run += part.not_run
            whole.cannot_run |= part.cannot_run
            whole.unchecked += [f"{project}: {what}" for what in part.unchecked]
        if whole.status == "skipped" and self.name in ctx.settings.required:
            whole.status = "failed"
            whole.findings = [Finding(message=f"test_runner is required, and no test ran. {whole.details}".strip())]
        whole.settled = whole.settled and not whole.blocks  # a failure may be flaky, so it is not kept
        return whole


def _affected(ctx: GateContext) -> list[Project]:
    if ctx.settings.has_one_command("test_runner"):
        return (list(ctx.touched) or ctx.tested)[:1]
    return ctx.tested


def _check(ctx: GateContext, project: Project) -> GateResult:
    try:
        run = ctx.head.tests(project)
    except Skipped as cause:
        if not ctx.head.why_tests_cannot_run(project):
            raise
        result = GateResult(status="skipped", details=str(cause), settled=not isinstance(cause, Unfinished))
        return _unable(ctx, project, result, str(cause), blocks=not isinstance(cause, NeedsBrowser))
    result = _compared(ctx, project, run)
    if why := ctx.head.why_tests_cannot_run(project):
        return _unable(ctx, project, result, why, blocks=True)
    if not run.having("passed", "failed", "flaky") and not result.blocks:
        result.status = "skipped"
        result.details = "every test was skipped" if run.cases else "no tests were collected"
    return result


def _unable(ctx: GateContext, project: Project, result: GateResult, why: str, blocks: bool) -> GateResult:
    """The result for a project that has tests, none of which could be run.

    In a run, that is not the task's fault. So the gate is skipped unless it is required, and the run's verdict has to
    take `cannot_run` into account.
    """
    result.cannot_run = {str(project): why}
    result.not_run = result.not_run or ctx.head.test_files(project)
    if result.blocks:
        return result
    in_a_run = bool(ctx.task_id) or ctx.test_everywhere
    result.details = f"its tests cannot be run: {why.splitlines()[0]}"
    result.status = "skipped"
    if blocks and (not in_a_run or "test_runner" in ctx.settings.required):
        advice = "`maestro doctor --tests` says what is missing, and qa_gates.commands.test_runner sets the command."
        result.status = "failed"
        result.findings = [Finding(message=f"The tests of {project} cannot be run: {why}\n{advice}", subject=SETUP)]
    return result


def _compared(ctx: GateContext, project: Project, run: TestRun) -> GateResult:
    """Judge the failures against the base's."""
    try:
        old = ctx.old_failures(project) if run.having("failed") else set()
        old_steps = set(ctx.base_tests(project).failed_steps) if run.failed_steps else set()
        settled = True
    except Stopped:
        old = set()
        old_steps = set()
        settled = False
    if _new_failures(run, old) or run.failed_steps.keys() - old_steps:
        run = _confirmed(ctx, project, old)
    failed = [*run.having("failed"), *run.failed_steps]
    known = [id for id in failed if id in old or id in old_steps]
    result = judged([run.finding(id) for id in failed if id not in known], known=map(run.finding, known))
    result.settled = settled
    result.flaky = run.having("flaky")
    result.unchecked = [f"{step} fails on the base too" for step in known if step in old_steps]
    if run.itemised:
        counts = TestCounts(
            passed=len(run.having("passed", "flaky")),
            failed=len(run.having("failed")),
            skipped=len(run.having("skipped")),
        )
        result.tests = counts
        result.not_run = ctx.head.files_not_run(project, run)
        result.details = f"{counts.passed} passed, {counts.failed} failed"
        if counts.failed and old.issuperset(run.having("failed")):
            result.details += " as on the base"
        if counts.skipped:
            result.details += f", {counts.skipped} skipped"
            result.unchecked.append(f"{counted(counts.skipped, 'test')} skipped")
        result.details += run.note
    else:
        result.details = f"{'failed' if run.having('failed') else 'passed'}, with no per-test results"
    if result.flaky:
        result.details += f", flaky (failed, then passed on a rerun): {', '.join(result.flaky[:_NAMED])}"
    if result.not_run:
        said = f"{counted(len(result.not_run), 'test file')} did not run: {', '.join(result.not_run[:_NAMED])}"
        result.details += f", {said}"
        result.unchecked.append(said)
    return result


def _new_failures(run: TestRun, old: set[str]) -> list[str]:
    """The failed tests that are not in `old`. Files that did not load are left out, since those cannot be flaky."""
    return [id for id in run.having("failed") if id not in old and id != run.cases[id].path]


def _confirmed(ctx: GateContext, project: Project, old: set[str]) -> TestRun:
    """The run after its failures have been tried again.

    If they all lie in files that the change leaves alone, and pass by themselves, the suite gets a third run.
    """
    run = ctx.head.retest(project)
    failed = _new_failures(run, old)
    unrelated = not any(run.cases[id].path in ctx.changed for id in failed)
    if failed and unrelated and run.itemised and project.toolchain.names_test_files:
        with suppress(Stopped):
            if set(failed) <= set(ctx.head.run_afresh(project, failed).having("passed")):
                return ctx.head.retest(project, again=True)
    return run
