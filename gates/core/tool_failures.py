"""A linter or a build that fails on the base too is no fault of the change."""

from collections.abc import Callable

from gates.core.cache import cached
from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.projects import REPOSITORY, Project
from gates.core.result import Finding, GateResult, Skipped, Stopped, ToolFailed, Unfinished, judged

Check = Callable[[Checkout, list[str]], list[Finding]]


def new_faults(ctx: GateContext, gate: str, project: Project, files: list[str], check: Check) -> GateResult:
    """Run `check` as `ctx.only_new` does, and also excuse a time-out or a failure with no line if the base has it too.

    Raises ToolFailed if the tool cannot start on the head and either cannot on the base, or there is no base.
    """
    try:
        result = ctx.only_new(files, check)
    except ToolFailed as cause:
        if ctx.base and _works_on_base(ctx, project, files, check):
            return judged([Finding(message=str(cause))])
        raise
    except Stopped as cause:
        if _on_base(ctx, gate, project, files, check).status == "error":
            raise Unfinished(f"the base does not finish either: {str(cause).splitlines()[0]}") from cause
        raise
    whole = [each for each in result.findings if not each.line]
    old = (
        {each.subject for each in _on_base(ctx, gate, project, files, check).findings if not each.line} if whole else ()
    )
    known = [each for each in whole if each.subject and each.subject in old]
    if not known:
        return result
    result = judged([each for each in result.findings if each not in known], known=[*result.known, *known])
    if not result.blocks:  # the old failure may hide a new one, so report a skip and not a pass
        result.status = "skipped"
        result.details = f"it fails on the base too: {known[0].message.splitlines()[0].removesuffix(':')}"
    return result


def _base_of(ctx: GateContext, project: Project) -> Checkout | None:
    return ctx.base if ctx.base and (project == REPOSITORY or project in ctx.base.projects) else None


def _on_base(ctx: GateContext, gate: str, project: Project, files: list[str], check: Check) -> GateResult:
    """What the check finds in these files on the base. The status is `error` if it does not finish."""
    base = _base_of(ctx, project)
    if not base:
        return judged([])
    old = [origin for origin in map(ctx.origin, files) if origin in base.file_set]
    try:
        return cached(ctx.cache, f"{gate} on {base.id} {project} {old}", GateResult, lambda: judged(check(base, old)))
    except Stopped:
        return GateResult(status="error")
    except (Skipped, ToolFailed):
        return judged([])


def _works_on_base(ctx: GateContext, project: Project, files: list[str], check: Check) -> bool:
    """Whether the tool starts on the base. If all the changed files are new, it is tried on some older file."""
    base = _base_of(ctx, project)
    if not base:
        return True
    old = [origin for origin in map(ctx.origin, files) if origin in base.file_set]
    others = [path for path in base.files if project.contains(path) and path.endswith(project.toolchain.suffixes)]
    try:
        check(base, old or others[:1])
    except (Skipped, Stopped, ToolFailed):
        return False
    return True
