"""test_integrity: the change does not get past the tests by removing them."""

from gates.context import GateContext
from gates.projects import Project, owners
from gates.result import Finding, GateResult, Skipped, Stopped, judged
from gates.testrun import TestRun


class TestIntegrity:
    __test__ = False
    name = "test_integrity"

    async def run(self, ctx: GateContext) -> GateResult:
        if not ctx.base:
            raise Skipped("there is no base to compare with")
        if not ctx.settings.test_runner:
            raise Skipped("test_runner is off")
        touched = {project for path in ctx.changed for project in owners(ctx.base.projects, path)}
        return judged(
            [lost for project in ctx.base.projects if project in touched for lost in lost_tests(ctx, project)]
        )


def lost_tests(ctx: GateContext, project: Project) -> list[Finding]:
    """Tests that passed on the base and no longer run, but for those that `changes_tests` names."""
    try:
        base = ctx.base_tests(project)
    except Stopped as cause:
        raise Skipped(f"the tests of the base do not end, so there is nothing to compare: {cause}") from cause
    try:
        head = ctx.head.tests(project) if project in ctx.head.projects else TestRun()
    except Skipped:
        head = TestRun()
    return [
        Finding(
            path=base.cases[id].path, message=f"{id} passed on the base and no longer runs. Restore it.", subject=id
        )
        for id in head.lost_since(base)
        if not ctx.may_change(base.cases[id].path, id)
    ]
