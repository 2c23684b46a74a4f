"""Runs the gates in order."""

import asyncio
import json
from collections.abc import Callable, Collection
from hashlib import sha256

from gates.build import BuildCheck
from gates.checkout import cached
from gates.context import Gate, GateContext, result_of
from gates.contracts.gate import Contracts
from gates.integrity import TestIntegrity
from gates.lint import Lint
from gates.result import Finding, GateResult, Skipped, Stopped
from gates.secrets.gate import SecretScan
from gates.syntax import SyntaxCheck
from gates.tests import TestRunner

GATES: list[Gate] = [
    SyntaxCheck(),
    Lint(),
    BuildCheck(),
    TestRunner(),
    SecretScan(),
    TestIntegrity(),
    Contracts(),
]


def run_gates(
    ctx: GateContext,
    only: Collection[str] | None = None,
    stops: Callable[[GateResult], bool] = lambda result: result.blocks,
) -> list[GateResult]:
    """The results of the enabled gates, or of `only` those named, up to the first that `stops` the rest."""
    results = []
    for gate in GATES:
        if gate.name in only if only is not None else ctx.settings.enabled(gate.name):
            results.append(_run(gate, ctx))
            if stops(results[-1]):
                break
    return results


def _run(gate: Gate, ctx: GateContext) -> GateResult:
    inputs = json.dumps([ctx.base and ctx.base.id, ctx.changes_tests, ctx.contracts, ctx.test_everywhere])
    key = f"{gate.name} {ctx.head.id} {sha256(inputs.encode()).hexdigest()[:16]}"
    try:
        result = cached(ctx.cache, key, GateResult, lambda: asyncio.run(gate.run(ctx)))
    except (Skipped, Stopped) as cause:
        result = result_of(cause, ctx, gate.name)
    except Exception as error:  # a gate that crashed has checked nothing
        message = f"the gate crashed: {type(error).__name__}: {error}"
        result = GateResult(status="error", details=message, findings=[Finding(message=message)])
    return result.model_copy(update={"name": gate.name})
