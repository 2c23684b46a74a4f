"""lint: the project's linter finds nothing new in the changed files."""

from gates.context import GateContext, per_project
from gates.projects import Project
from gates.result import GateResult, Skipped, judged, split_new


class Lint:
    name = "lint"

    async def run(self, ctx: GateContext) -> GateResult:
        return per_project(ctx, self.name, list(ctx.touched), lambda project: self._check(ctx, project))

    def _check(self, ctx: GateContext, project: Project) -> GateResult:
        files = ctx.touched[project]
        if not files:
            raise Skipped("no source file changed")
        found = project.toolchain.lint(ctx.head.site(project, self.name), files)
        old = []
        if found and (base := ctx.base) and (existed := [path for path in files if path in base.file_set]):
            before = project.toolchain.lint(base.site(project, self.name), existed)
            old = [(each.path, each.subject, base.line(each)) for each in before if each.line]
        # A finding is the same if its rule and its source line are, wherever the line has moved.
        new, known = split_new(found, old, lambda each: (each.path, each.subject, ctx.head.line(each)))
        return judged(new, f"{len(files)} files", known)
