"""Compares which tests ran on the base and on the change. It sees a lost test however it was lost."""

import posixpath
from contextlib import suppress

from gates.checks.integrity.comparison import ChangedTests, short_name
from gates.core.context import GateContext
from gates.core.projects import Project
from gates.core.result import Finding, Skipped, Stopped
from gates.core.test_results import TestRun


def lost_tests(ctx: GateContext, project: Project, outcomes: tuple[str, ...] = ("passed",)) -> list[Finding]:
    """Tests that had these outcomes on the base and no longer run, but for those that `changes_tests` names."""
    try:
        base = ctx.base_tests(project)
    except Stopped as cause:
        raise Skipped(f"the tests of the base do not end, so there is nothing to compare: {cause}") from cause
    if not base.cases:
        return []
    head = _head_tests(ctx, project)
    lost = head.lost_since(base, *outcomes)
    heirs = ChangedTests(ctx).heirs if lost else {}
    arrived = {_key(id, head) for id in head.having("passed", "failed", "flaky") if id not in base.cases}
    manifest = posixpath.normpath(f"{project.folder}/{''.join(project.toolchain.manifests[:1])}")
    found = []
    for id in lost:
        case = base.cases[id]
        (path, name) = _key(id, base)
        renamed = heirs.get((path, name)) in arrived or any(
            name == other and ctx.origin(file) == path != file for file, other in arrived
        )
        if not renamed and not ctx.may_change(case.path or manifest, id):
            message = f"{id} {case.outcome} on the base and no longer runs. Restore it."
            found.append(Finding(path=case.path, message=message, subject=id))
    return found


def gained_tests(ctx: GateContext, project: Project) -> list[str]:
    """Tests that pass with the change, and failed or were absent on the base. One that only moved is not new."""
    base = ctx.base_tests(project)
    head = ctx.head.tests(project)
    unproven = {_key(id, base) for id in base.having("failed", "skipped")}
    moved = {new for old, new in ChangedTests(ctx).unaltered_heirs if not {old, (old[0], "")} & unproven}
    return [id for id in head.gained_since(base, set(ctx.changed)) if _key(id, head) not in moved]


def _key(id: str, run: TestRun) -> tuple[str, str]:
    return run.cases[id].path, short_name(id)


def _head_tests(ctx: GateContext, project: Project) -> TestRun:
    """A new manifest may have made some of the project's tests another's."""
    whole = TestRun()
    old = ctx.base.projects if ctx.base else []
    for heir in ctx.head.projects:
        if heir == project or (heir.toolchain is project.toolchain and heir not in old):
            with suppress(Skipped):
                run = ctx.head.tests(heir)
                whole = TestRun(cases=whole.cases | run.cases, itemised=whole.itemised and run.itemised)
    return whole
