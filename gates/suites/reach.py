"""Chooses the tests that one attempt needs. The merged tree gets the whole suite, so a miss here is caught there."""

import posixpath

from gates.checks.proof.change import is_manifest, is_test_side
from gates.checks.proof.prose import is_prose
from gates.core.context import GateContext
from gates.core.projects import Project
from gates.core.result import Skipped, Stopped
from gates.core.test_results import Selection, TestRun
from harness.git.trees import files_naming

_PACKAGE_FILES = ("__init__", "index")


def select_tests(ctx: GateContext, project: Project, failed_before: list[str], by_reach: bool) -> Selection | None:
    """The tests that failed before, if one still does; else, with `by_reach`, those that the change can reach.

    None stands for the whole suite.
    """
    if not project.toolchain.names_test_files or ctx.head.tools(project, "test_runner") is not project.toolchain:
        return None
    failed_before = [id for id in failed_before if project.contains(id)]
    reached = reached_files(ctx, project) if by_reach and not ctx.head.known_tests(project) else None
    if not failed_before and reached is None:
        return None
    try:
        base = ctx.base_tests(project)
        if not base.itemised or not base.having("passed"):
            return None
        if failed_before and _new_failures(ctx.head.retest(project, failed_before), base):
            return Selection(only=failed_before, base=base)
        if reached is None:
            return None
        only = sorted({*reached, *(base.cases[id].path for id in base.having("failed"))})
        if {case.path for case in base.cases.values()} <= set(only) or _needs_the_others(ctx, project, only, base):
            return None
    except (Skipped, Stopped):  # The run of the whole suite will say why.
        return None
    return Selection(only=only, base=base)


def reached_files(ctx: GateContext, project: Project) -> set[str] | None:
    """The test files that name a changed module, or name a module that does, and so on. None if that cannot be told.

    It cannot where data or settings change, or where the change reaches a file that tests share, such as conftest.py.
    """
    changed = {path for path in ctx.changed if not is_prose(path)}
    if not all(path.endswith(project.toolchain.suffixes) and not is_manifest(path) for path in changed):
        return None
    reached: set[str] = set()
    found = changed
    while new := found - reached:
        reached |= new
        naming = files_naming(ctx.environment.store, ctx.commit, {_module_name(path) for path in new})
        found = {path for path in naming if project.contains(path) and path.endswith(project.toolchain.suffixes)}
    tests = set(filter(is_test_side, reached))
    if any(posixpath.basename(path) == "conftest.py" for path in tests):
        return None
    test_files = set(ctx.head.test_files(project))
    return None if (tests & changed) - test_files else tests & test_files


def _module_name(path: str) -> str:
    """The word by which other files import this one."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name in _PACKAGE_FILES and folder else name


def _new_failures(run: TestRun, base: TestRun) -> set[str]:
    return set(run.having("failed")) - set(base.having("failed"))


def _needs_the_others(ctx: GateContext, project: Project, only: list[str], base: TestRun) -> bool:
    """Whether some of these tests fail only because the rest of the suite has not run before them."""
    failed = _new_failures(ctx.head.tests(project, only), base) & base.cases.keys() if only else set()
    return bool(failed and ctx.base and failed & set(ctx.base.run_afresh(project, only).having("failed")))
