"""proof: the change's tests prove it, and no expectation changes in silence."""

from gates.checks.proof.change import Change
from gates.checks.proof.expectations import ExpectationChange, changed_expectations
from gates.checks.proof.prover import Standing, prove, prove_tests
from gates.checks.proof.runner import VariantRunner
from gates.core.context import GateContext
from gates.core.result import Finding, GateResult, Skipped, counted

PROOF = "proof"


class ProofResult(GateResult):
    proof: list[str] = []
    unproven: list[str] = []
    untested_functions: list[str] = []
    changed_expectations: list[ExpectationChange] = []


class ProofGate:
    """The gate behind `maestro gates --prove`. A run applies the same rules task by task, and can ask for rulings."""

    name = PROOF

    async def run(self, ctx: GateContext) -> GateResult:
        if not ctx.base:
            raise Skipped("there is no base to compare with")
        if not ctx.changed:
            raise Skipped("nothing changed")
        change = Change.whole(ctx)
        runner = VariantRunner(ctx)
        report = prove(change, runner)
        if report.standing is Standing.ONLY_TESTS and ctx.only_tests:
            report = prove_tests(change, runner)
        expectations = changed_expectations(change, runner)
        findings = [
            Finding(
                path=each.path,
                subject=each.id,
                message=f"{each.id} {each.what}. If that is meant, name it in --changes-tests.",
            )
            for each in expectations
            if not each.is_named_by(ctx.changes_tests)
        ]
        if report.standing is Standing.ONLY_TESTS and not ctx.keeps_behaviour:
            hint = "" if ctx.only_tests else " If it is meant to add tests alone, give --only-tests."
            findings.append(Finding(path=change.test_side[0], message=report.why + hint))
        if report.standing is Standing.UNPROVED and not ctx.keeps_behaviour:
            hint = " Add a test, or give --keeps-behaviour if no test could tell."
            findings.append(Finding(path=report.unproven[0], message=report.why + hint))
        proved = f"proved by {counted(len(report.proof), 'test')}" if report.proof else f"not proved. {report.why}"
        return ProofResult(
            status="failed" if findings else "passed",
            details=f"{proved.removesuffix('.')}; {counted(len(expectations), 'changed expectation')}",
            findings=findings,
            unchecked=report.not_checked,
            # Never cached, as the cache would drop ProofResult's extra fields. The test runs behind it are cached.
            settled=False,
            changed_expectations=expectations,
            **report.model_dump(include={"proof", "unproven", "untested_functions"}),
        )
