"""test_runner: no test fails that did not fail on the base."""

from gates.core.context import GateContext, per_project
from gates.core.projects import Project
from gates.core.result import GateResult, Skipped, Stopped, judged


class TestRunner:
    __test__ = False
    name = "test_runner"

    async def run(self, ctx: GateContext) -> GateResult:
        projects = ctx.head.projects if ctx.test_everywhere else list(ctx.touched)
        if ctx.settings.has_one_command(self.name):
            projects = (list(ctx.touched) or projects)[:1]
        return per_project(ctx, self.name, projects, lambda project: self._check(ctx, project))

    def _check(self, ctx: GateContext, project: Project) -> GateResult:
        run = ctx.head.tests(project)
        if not run.having("passed", "failed", "flaky"):
            raise Skipped("every test was skipped" if run.cases else "no tests were collected")
        try:
            old = ctx.old_failures(project) if run.having("failed") else set()
            settled = True
        except Stopped:
            old = set()
            settled = False
        if any(id not in old and id != run.cases[id].path for id in run.having("failed")):
            run = ctx.head.retest(project)
        failed = run.having("failed")
        flaky = run.having("flaky")
        excused = " as on the base" * bool(failed and old.issuperset(failed))
        details = f"{len(run.having('passed'))} passed, {len(failed)} failed{excused}{run.note}"
        details = details if run.itemised else f"{'failed' if failed else 'passed'}, with no per-test results"
        result = judged(
            [run.finding(id) for id in failed if id not in old],
            details + (f", flaky (failed, then passed on a rerun): {', '.join(flaky[:20])}" if flaky else ""),
            [run.finding(id) for id in failed if id in old],
        )
        return result.model_copy(update={"settled": settled})
