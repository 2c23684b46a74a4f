"""test_integrity: the change does not get past the tests by removing, skipping or disarming them."""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial

from gates.checks.integrity.comparison import ChangedTests, Key, short_name
from gates.checks.integrity.configuration import reconfigured
from gates.checks.integrity.runs import lost_tests
from gates.checks.integrity.tampering import patches, tampering
from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.projects import Project, is_foreign, is_test, owners
from gates.core.result import Finding, GateResult, Skipped, Stopped, counted, judged


class TestIntegrity:
    __test__ = False
    name = "test_integrity"

    async def run(self, ctx: GateContext) -> GateResult:
        if not ctx.base:
            raise Skipped("there is no base to compare with")
        touched = {project for path in ctx.changed for project in owners(ctx.base.projects, path)}
        projects = [project for project in ctx.base.projects if project in touched and ctx.settings.test_runner]
        failed = cache(partial(_failed_on_base, ctx, projects))
        comparison = ChangedTests(ctx)
        found = list(comparison.findings(lambda test: bool({test, (test[0], "")} & failed())))
        for path in ctx.changed:
            if not is_foreign(path) and not ctx.may_change(path):
                found += _alterations(ctx, ctx.base, path, failed)
        details = counted(len(comparison.before), "test") + " in changed files compared"
        settled = True
        for project in [] if found else projects:  # reading has shown nothing, so see what really runs
            try:
                found += lost_tests(ctx, project, ("passed", "failed"))
            except Skipped as cause:
                details = f"{details}; {project}: {cause}"
                settled = False
        hint = "; a task's `changes_tests`, or --changes-tests, allows a change that is meant" * bool(found)
        return judged(list(dict.fromkeys(found)), details + hint).model_copy(update={"settled": settled})


def _failed_on_base(ctx: GateContext, projects: list[Project]) -> set[Key]:
    failed: set[Key] = set()
    for project in projects:
        with suppress(Stopped):
            run = ctx.base_tests(project)
            failed |= {(run.cases[id].path, short_name(id)) for id in run.having("failed")}
    return failed


def _alterations(ctx: GateContext, base: Checkout, path: str, failed: Callable[[], set[Key]]) -> Iterator[Finding]:
    yield from reconfigured(path, base, ctx.head)
    if (after := ctx.head.read(path)) is None:
        return
    before = ctx.before(path)
    yield from tampering(path, before, after)
    if path.endswith(".py") and is_test(path) and (found := list(patches(path, before, after))):
        reach = posixpath.dirname(path) if path.endswith("conftest.py") else path
        yield from found if any(file.startswith(reach) for file, _ in failed()) else ()
