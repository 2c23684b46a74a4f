"""Compares which tests ran on the base and on the change. It sees a lost test however it was lost."""

from contextlib import suppress

from gates.checks.integrity.comparison import ChangedTests, short_name
from gates.core.context import GateContext
from gates.core.projects import Project
from gates.core.result import Skipped, Stopped
from gates.core.test_results import Case, TestRun


def lost_tests(ctx: GateContext, project: Project) -> dict[str, Case]:
    """The tests that ran on the base and no longer do, each with its result there."""
    try:
        base = ctx.base_tests(project)
    except Stopped as cause:
        raise Skipped(f"the tests of the base do not end, so there is nothing to compare: {cause}") from cause
    if not base.cases:
        return {}
    head = _head_tests(ctx, project)
    lost = head.lost_since(base, "passed", "failed")
    if not lost:
        return {}
    tests = ChangedTests(ctx)
    arrived = {id: head.cases[id].path for id in head.having("passed", "failed", "flaky") if id not in base.cases}
    in_moved_files = {(ctx.origin(path), short_name(id)) for id, path in arrived.items() if ctx.origin(path) != path}
    return {
        id: base.cases[id]
        for id in lost
        if (base.cases[id].path, short_name(id)) not in in_moved_files and not tests.is_renamed(id, arrived)
    }


def _head_tests(ctx: GateContext, project: Project) -> TestRun:
    """The project's test results on the head, merged with those of any new project in the same language.

    A new manifest may have moved some of the project's tests into a project of their own.
    """
    whole = TestRun()
    old = ctx.base.projects if ctx.base else []
    for successor in ctx.head.projects:
        if successor == project or (successor.toolchain is project.toolchain and successor not in old):
            with suppress(Skipped):
                run = ctx.head.tests(successor)
                whole = TestRun(cases=whole.cases | run.cases, itemised=whole.itemised and run.itemised)
    return whole
