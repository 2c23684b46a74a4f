"""build_check: each touched project builds."""

from gates.context import GateContext, per_project
from gates.result import GateResult, judged


class BuildCheck:
    name = "build_check"

    async def run(self, ctx: GateContext) -> GateResult:
        touched = ctx.touched
        return per_project(ctx, self.name, list(touched), lambda each: judged(ctx.head.build(each, touched[each])))
