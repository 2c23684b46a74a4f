"""What shows that a change does something: the checks that pass with it, and did not without."""

from collections.abc import Iterator
from contextlib import suppress

from gates.checks.integrity.runs import gained_tests
from gates.core.context import GateContext
from gates.core.projects import Project, is_test
from gates.core.result import Skipped, Stopped
from gates.core.test_results import TestRun
from knowledge_sources.runtime.work import Work
from knowledge_sources.verification.criteria import run_criterion


def proof_of(work: Work, ctx: GateContext, tests: dict[Project, TestRun], commands: list[str]) -> list[str]:
    """`tests` are the results of the final commit, and `commands` the runnable criteria."""
    gate_environment = work.gate_environment
    run = work.run
    criteria = [
        f"`{command}`"
        for command in dict.fromkeys(commands)
        if run_criterion(gate_environment, run.head, command).ok
        and not run_criterion(gate_environment, run.base, command).ok
    ]
    gained: list[str] = []
    for project in tests:
        with suppress(Skipped, Stopped):
            gained += _gained(ctx, project, alone=not gained and not criteria)
    return list(dict.fromkeys(gained + criteria or _failing_on_the_old_code(work, ctx, tests)))


def _gained(ctx: GateContext, project: Project, alone: bool) -> list[str]:
    """Where all would rest on failures of the base, those must happen twice: a flaky test proves nothing."""
    gained = gained_tests(ctx, project)
    if alone and gained and ctx.base and set(gained) <= set(ctx.base_tests(project).having("failed")):
        ctx.base.retest(project)
        return gained_tests(ctx, project)
    return gained


def _failing_on_the_old_code(work: Work, ctx: GateContext, tests: dict[Project, TestRun]) -> Iterator[str]:
    """A command with no per-test results shows no new test, so it is given the new tests and the base's code."""
    unitemised = {project: run for project, run in tests.items() if not run.itemised and run.having("passed")}
    if not unitemised or not (written := list(filter(is_test, ctx.written))):
        return
    store = work.gate_environment.store
    base = work.run.base
    with work.gate_environment.checkout(
        store.commit(store.grafted(base, work.run.head, written), base, "New tests")
    ) as mixed:
        for project, run in unitemised.items():
            with suppress(Skipped, Stopped):
                if mixed.tests(project).having("failed") and mixed.retest(project).having("failed"):
                    yield from run.having("passed")
