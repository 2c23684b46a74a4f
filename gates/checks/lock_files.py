"""lock_files: a change to a project's dependencies brings its lock file along."""

from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.result import Finding, GateResult, Skipped, counted, judged
from harness.environment.declared.description import DeclaredEnvironment
from harness.environment.declared.source_tree import SourceTree
from harness.environment.installers import registry
from harness.environment.installers.lock_files import changed_locks, fault_in, may_concern
from harness.environment.installers.recipe import Lock, Recipe


class LockFiles:
    name = "lock_files"

    async def run(self, ctx: GateContext) -> GateResult:
        is_concerned = any(map(may_concern, ctx.changed))
        changed = changed_locks(_recipes(ctx.base), _recipes(ctx.head)) if is_concerned else []
        if not changed:
            return judged([], "no locked dependency changed")
        findings = []
        unchecked = []
        for lock, is_untouched in changed:
            status = ctx.head.shell.environment.locks.get(lock.file)
            if fault := fault_in(lock.file, ctx.head.read(lock.file) or b""):
                findings.append(Finding(path=lock.file, message=f"{fault}.", subject=lock.file))
            elif status.stale if status else is_untouched and lock.exact:
                findings.append(_stale(lock))
            elif not status:
                unchecked.append(f"{lock.file}: only an install can compare it with its manifest")
        if not findings and len(unchecked) == len(changed):
            raise Skipped(unchecked[0])
        result = judged(findings, counted(len(changed), "lock file"))
        result.unchecked = unchecked
        return result


def _recipes(checkout: Checkout | None) -> list[Recipe]:
    return registry.recipes(SourceTree(checkout.file_set, checkout.read), DeclaredEnvironment()) if checkout else []


def _stale(lock: Lock) -> Finding:
    command = lock.update.split(" --")[0]
    message = f"It no longer matches the manifest. Run `{command}`, and commit the lock with the change."
    return Finding(path=lock.file, message=message, subject=lock.file, related=tuple(lock.follows))
