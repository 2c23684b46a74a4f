"""app: an app that started before the change still starts."""

from gates.core.context import GateContext
from gates.core.result import Finding, GateResult, Skipped, judged

APP = "app"


class AppStarts:
    name = APP

    async def run(self, ctx: GateContext) -> GateResult:
        from gates.app.runner import AppRunner

        if not ctx.environment.app:
            raise Skipped("only a run starts the app, and only if the project has one")
        if not (runner := AppRunner.of(ctx)):
            raise Skipped("the app does not start on the base")
        start = runner.start(ctx.head)
        if start.failure and all(runner.start(tree).failure for tree in (ctx.base, ctx.first) if tree):
            raise Skipped("the app does not start, with the change or without")
        if start.failure:  # A busy machine may be the cause.
            start = runner.start(ctx.head, afresh=True)
        if not start.failure:
            return judged([], f"it answers at {runner.app.url}")
        message = f"The app ({runner.app}) started before this change, and does not now. {start.failure}"
        finding = Finding(path="".join(start.related[:1]), message=message, subject=APP, related=tuple(start.related))
        return GateResult(status="failed", details="it no longer starts", findings=[finding], settled=False)
