"""test_runner: no test fails that did not fail on the base."""

from gates.context import GateContext, per_project
from gates.projects import Project
from gates.result import GateResult, Skipped, Stopped, judged
from gates.testrun import TestRun


class TestRunner:
    __test__ = False
    name = "test_runner"

    async def run(self, ctx: GateContext) -> GateResult:
        projects = ctx.head.projects if ctx.test_everywhere else list(ctx.touched)
        return per_project(ctx, self.name, projects, lambda project: self._check(ctx, project))

    def _check(self, ctx: GateContext, project: Project) -> GateResult:
        run = ctx.head.tests(project)
        failed, passed = run.having("failed"), run.having("passed")
        if not failed and not passed:
            raise Skipped("every test was skipped" if run.cases else "no tests were collected")
        old = self._excused(ctx, project) if failed else set()
        return judged(
            [run.finding(id) for id in failed if id not in old],
            f"{len(passed)} passed, {len(failed)} failed",
            [run.finding(id) for id in failed if id in old],
        )

    def _excused(self, ctx: GateContext, project: Project) -> set[str]:
        try:
            base = ctx.base_tests(project)
        except Stopped:
            base = TestRun()
        # With no per-test results, a failing base may hide a new failure.
        return set(base.having("failed")) if base.itemised or project not in ctx.touched else set()
