"""lint: the project's linter finds nothing new."""

from gates.core.checkout import Checkout
from gates.core.context import GateContext, per_project
from gates.core.projects import REPOSITORY, Project
from gates.core.result import Finding, GateResult, MissingTool, Skipped, ToolFailed, counted, judged
from gates.core.tool_failures import new_faults
from gates.languages.base.toolchain import WARNING
from gates.languages.python.toolchain import PYTHON


class Lint:
    name = "lint"

    async def run(self, ctx: GateContext) -> GateResult:
        touched = {REPOSITORY: ctx.sources} if ctx.settings.has_one_command(self.name) else ctx.touched
        unchecked: list[str] = []

        def check(project: Project) -> GateResult:
            result = self._check(ctx, project, touched[project])
            unchecked.extend(f"{project}: {what}" for what in result.unchecked)
            return result

        whole = per_project(ctx, self.name, list(touched), check)
        whole.unchecked += unchecked
        return whole

    def _check(self, ctx: GateContext, project: Project, files: list[str]) -> GateResult:
        if not files:
            raise Skipped("no source file changed")
        tools = ctx.head.tools(project, self.name)

        def lint(checkout: Checkout, files: list[str]) -> list[Finding]:
            return tools.lint(checkout.project_shell(project, self.name), files)

        try:
            result = new_faults(ctx, self.name, project, files, lint)
        except ToolFailed as cause:
            return self._without_its_linter(ctx, project, files, cause)
        if result.status == "skipped":
            return result
        # A warning blocks only if it is new. With no base there is no way to tell, so warnings do not block.
        tolerated = [each for each in result.findings if not ctx.base and each.message.startswith(WARNING)]
        blocking = [each for each in result.findings if each not in tolerated]
        return judged(blocking, counted(len(files), "file"), result.known + tolerated)

    def _without_its_linter(
        self, ctx: GateContext, project: Project, files: list[str], cause: ToolFailed
    ) -> GateResult:
        """The result when the project's linter cannot start, through no fault of the change.

        Python is still checked for outright mistakes, unless lint is required. Otherwise this raises MissingTool.
        """
        why = f"its linter does not start: {' '.join(str(cause).split())[:400]}"
        if project.toolchain is not PYTHON or self.name in ctx.settings.required:
            raise MissingTool(why) from cause
        result = ctx.only_new(files, lambda tree, files: PYTHON.mistakes(tree.project_shell(project, self.name), files))
        result.details = f"{counted(len(files), 'file')} checked only for outright mistakes, as {why}"
        result.unchecked = [why]
        return result
