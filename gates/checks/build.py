"""build_check: each touched project builds."""

from gates.core.context import GateContext, per_project
from gates.core.projects import REPOSITORY, Project
from gates.core.result import GateResult


class BuildCheck:
    name = "build_check"

    async def run(self, ctx: GateContext) -> GateResult:
        touched = {REPOSITORY: ctx.sources} if ctx.settings.has_one_command(self.name) else ctx.touched

        def check(project: Project) -> GateResult:
            return ctx.only_new(touched[project], lambda checkout, files: checkout.build(project, files))

        return per_project(ctx, self.name, list(touched), check)
