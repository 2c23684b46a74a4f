"""contracts: calls fit routes, and code fits its contracts."""

from gates.core.context import GateContext
from gates.core.result import GateResult, Skipped, judged


class Contracts:
    name = "contracts"

    async def run(self, ctx: GateContext) -> GateResult:
        from gates.contracts.check import check
        from gates.contracts.checks.examples import try_examples

        report = check(ctx)
        if not (report.tree.traffic.routes or report.contracts or report.violations):
            raise Skipped("there are no routes and no contracts")
        if ctx.test_everywhere:  # only the merged tree of a run has all of the owner's code
            try_examples(ctx, report)
        found, known = ([each.finding() for each in part] for part in (report.violations, report.known))
        return judged(found, report.summary(), known).model_copy(update={"unchecked": report.unchecked})
