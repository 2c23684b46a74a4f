"""Runs the gates in order."""

import asyncio
import json
from collections.abc import Callable, Collection, Iterator
from hashlib import sha256

from gates.app.gate import APP, AppStarts
from gates.checks.build import BuildCheck
from gates.checks.hallucination.gate import HallucinationGuard
from gates.checks.integrity.gate import TestIntegrity
from gates.checks.lint import Lint
from gates.checks.lock_files import LockFiles
from gates.checks.mutation.gate import MutationTest
from gates.checks.proof.gate import PROOF, ProofGate
from gates.checks.sast import SastScan
from gates.checks.secrets.gate import SecretScan
from gates.checks.secrets.masking import masked_result
from gates.checks.syntax import SyntaxCheck
from gates.checks.test_runner import TestRunner
from gates.contracts.gate import Contracts
from gates.core.context import Gate, GateContext, attempt
from gates.core.projects import REPOSITORY
from gates.core.result import Finding, GateResult
from gates.core.settings import PER_PROJECT
from gates.plugins import Plugin, plugins
from harness.environment.shell import DiskFull

GATES: list[Gate] = [
    SyntaxCheck(),
    LockFiles(),
    Lint(),
    BuildCheck(),
    TestRunner(),
    SecretScan(),
    HallucinationGuard(),
    TestIntegrity(),
    Contracts(),
    AppStarts(),
    ProofGate(),
    SastScan(),
    MutationTest(),
]
# These give the same result for an attempt, the merged tree and the final check, if the trees are the same.
_OF_THE_TREES_ALONE = (LockFiles, Lint, BuildCheck, HallucinationGuard)


def every_gate() -> Iterator[Gate]:
    yield from GATES
    yield from plugins(frozenset(gate.name for gate in GATES))


def run_gates(
    ctx: GateContext,
    only: Collection[str] | None = None,
    stops: Callable[[GateResult], bool] = lambda result: result.blocks,
) -> list[GateResult]:
    """The results of the enabled gates, or of `only` those named, up to the first that `stops` the rest."""
    results = []
    for gate in every_gate():
        if gate.name in only if only is not None else _is_on(gate, ctx):
            results.append(_result(gate, ctx))
            if stops(results[-1]):
                break
    return results


def _is_on(gate: Gate, ctx: GateContext) -> bool:
    """Whether the gate runs by default. The proof gate never does: it must be asked for by name."""
    if gate.name == APP and not (ctx.environment.app and ctx.test_everywhere):  # Only a merged tree has all of it.
        return False
    return gate.name != PROOF and ctx.settings.enabled(gate.name)


def gates_that_are_on(ctx: GateContext) -> list[str]:
    return [gate.name for gate in every_gate() if _is_on(gate, ctx)]


def _result(gate: Gate, ctx: GateContext) -> GateResult:
    inputs: list[object] = [ctx.base and ctx.base.id]
    if not isinstance(gate, _OF_THE_TREES_ALONE):
        inputs += [ctx.changes_tests, ctx.contracts, ctx.test_everywhere, ctx.proving, bool(ctx.task_id)]
    key = f"{gate.name} {ctx.head.id} {sha256(json.dumps(inputs).encode()).hexdigest()[:16]}"
    if stored := ctx.cache.get(key):
        return GateResult.model_validate_json(stored).model_copy(update={"cached": True})
    try:
        result = attempt(ctx, gate.name, lambda: _run(gate, ctx))
    except DiskFull:
        raise
    except Exception as error:  # a gate that crashed has checked nothing
        message = f"the gate crashed: {type(error).__name__}: {error}"
        result = GateResult(status="error", details=message, findings=[Finding(message=message)])
    result = masked_result(result, ctx.head.read).model_copy(update={"name": gate.name})
    # A plugin's result is not cached, because it may depend on more than the tree.
    if result.settled and result.status != "error" and not isinstance(gate, Plugin):
        ctx.cache[key] = result.model_dump_json()
    return result


def _run(gate: Gate, ctx: GateContext) -> GateResult:
    if gate.name in ctx.settings.commands and gate.name not in PER_PROJECT:
        tools = ctx.head.tools(REPOSITORY, gate.name)
        return ctx.only_new(
            ctx.written, lambda tree, files: tools.lint(tree.project_shell(REPOSITORY, gate.name), files)
        )
    return gate.run_apart(ctx) if isinstance(gate, Plugin) else asyncio.run(gate.run(ctx))
