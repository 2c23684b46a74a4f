"""contracts: code fits the contracts."""

from gates.context import GateContext
from gates.contracts.schema import check_schema
from gates.result import GateResult, Skipped


class Contracts:
    name = "contracts"

    async def run(self, ctx: GateContext) -> GateResult:
        for contract in ctx.contracts:
            check_schema(contract["schema"])
        raise Skipped("interfaces are not extracted from code")
