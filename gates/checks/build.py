"""build_check: each touched project builds, and Django's models have their migrations."""

from gates.checks.django_migrations import missing_migrations, uses_django
from gates.core.context import GateContext, attempt, merged
from gates.core.projects import REPOSITORY, Project
from gates.core.result import GateResult, Skipped
from gates.core.tool_failures import new_faults


class BuildCheck:
    name = "build_check"

    async def run(self, ctx: GateContext) -> GateResult:
        touched = {REPOSITORY: ctx.sources} if ctx.settings.has_one_command(self.name) else ctx.touched
        if not touched:
            raise Skipped("no project was touched")
        results = {str(project): self._built(ctx, project, files) for project, files in touched.items()}
        if not any(result.blocks for result in results.values()):
            django = [project for project in ctx.touched if uses_django(ctx, project)]
            results |= {f"migrations of {project}": self._migrated(ctx, project) for project in django}
        return merged(results)

    def _built(self, ctx: GateContext, project: Project, files: list[str]) -> GateResult:
        def check() -> GateResult:
            return new_faults(ctx, self.name, project, files, lambda tree, files: tree.build(project, files))

        return attempt(ctx, self.name, check)

    def _migrated(self, ctx: GateContext, project: Project) -> GateResult:
        return attempt(ctx, self.name, lambda: missing_migrations(ctx, project))
