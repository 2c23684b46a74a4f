"""lint: the project's linter finds nothing new."""

from gates.core.context import GateContext, per_project
from gates.core.projects import REPOSITORY, Project
from gates.core.result import GateResult, Skipped, counted, judged
from gates.languages.base.toolchain import WARNING


class Lint:
    name = "lint"

    async def run(self, ctx: GateContext) -> GateResult:
        touched = {REPOSITORY: ctx.sources} if ctx.settings.has_one_command(self.name) else ctx.touched
        return per_project(ctx, self.name, list(touched), lambda project: self._check(ctx, project, touched[project]))

    def _check(self, ctx: GateContext, project: Project, files: list[str]) -> GateResult:
        if not files:
            raise Skipped("no source file changed")
        tools = ctx.head.tools(project, self.name)
        result = ctx.only_new(
            files, lambda checkout, files: tools.lint(checkout.project_shell(project, self.name), files)
        )
        # A project lives with its warnings. One blocks only where a base shows it to be new.
        tolerated = [each for each in result.findings if not ctx.base and each.message.startswith(WARNING)]
        blocking = [each for each in result.findings if each not in tolerated]
        return judged(blocking, counted(len(files), "file"), result.known + tolerated)
