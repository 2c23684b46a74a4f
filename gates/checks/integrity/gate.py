"""test_integrity: the change does not get past the tests by removing, skipping or disarming them."""

import posixpath
import re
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

_RUNNER_CONFIG = re.compile(r"\.config\.\w+$|\.mocharc")
_HINT = "a task's `changes_tests`, or --changes-tests, allows a change that is meant"


class TestIntegrity:
    __test__ = False
    name = "test_integrity"

    async def run(self, ctx: GateContext) -> GateResult:
        if not ctx.base:
            raise Skipped("there is no base to compare with")
        touched = {project for path in ctx.changed for project in owners(ctx.base.projects, path)}
        projects = [project for project in ctx.base.projects if project in touched and ctx.settings.test_runner]
        failed = cache(partial(_failed_on_base, ctx, projects))
        found: list[Finding] = []
        for path in ctx.changed:
            if not is_foreign(path) and not ctx.may_change(path):
                found += alterations(ctx, ctx.base, path, failed)
        # With proof on, changes to single tests are left to it, and it lists them as changed expectations.
        if ctx.proving:
            return judged(list(dict.fromkeys(found)), "nothing alters how tests run" if not found else _HINT)
        tests = ChangedTests(ctx)
        # A person may change what a passing test expects. An agent may do so only under `changes_tests`.
        for fault in tests.faults(failed() if tests.before else (), strict=bool(ctx.task_id)):
            if not ctx.may_change(fault.id.partition("::")[0], fault.id):
                message = f"{fault.id.partition('::')[2]} {fault.what}. Restore it, and fix the code instead."
                found.append(Finding(path=fault.path, line=fault.line, message=message, subject=fault.id))
        details = [counted(len(tests.before), "test") + " in changed files compared"]
        settled = True
        # If reading the source found nothing, compare which tests really run.
        for project in [] if found else projects:
            try:
                found += _lost(ctx, project)
            except Skipped as cause:
                details.append(f"{project}: {cause}")
                settled = False
        if found:
            details.append(_HINT)
        return judged(list(dict.fromkeys(found)), "; ".join(details)).model_copy(update={"settled": settled})


def _lost(ctx: GateContext, project: Project) -> Iterator[Finding]:
    manifest = posixpath.normpath(f"{project.folder}/{''.join(project.toolchain.manifests[:1])}")
    for id, case in lost_tests(ctx, project).items():
        if not ctx.may_change(case.path or manifest, id):
            yield Finding(
                path=case.path, message=f"{id} {case.outcome} on the base and no longer runs. Restore it.", subject=id
            )


def _failed_on_base(ctx: GateContext, projects: list[Project]) -> set[Key]:
    failed: set[Key] = set()
    for project in projects:
        with suppress(Stopped):
            run = ctx.base_tests(project)
            failed |= {(run.cases[id].path, short_name(id)) for id in run.having("failed")}
    return failed


def alterations(ctx: GateContext, base: Checkout, path: str, failed: Callable[[], set[Key]]) -> Iterator[Finding]:
    """What the change to one file does to how tests are chosen, run or judged."""
    yield from reconfigured(path, base, ctx.head)
    if (after := ctx.head.read(path)) is None:
        return
    before = ctx.before(path)
    is_new_config = before is None and _RUNNER_CONFIG.search(path)
    if not is_new_config or any(map(base.has_tests, base.projects)):  # A project's first tests have none to hide.
        yield from tampering(path, before, after)
    if path.endswith(".py") and is_test(path) and (found := list(patches(path, before, after))):
        reach = posixpath.dirname(path) if path.endswith("conftest.py") else path
        yield from found if any(file.startswith(reach) for file, _ in failed()) else ()
