"""CHECK: the conditions of DONE, judged on a clean checkout of the final commit against the run's base."""

from collections.abc import Iterator
from contextlib import suppress

from blackboard.model.contracts import ContractStatus
from blackboard.model.run import PROOF_RULE, Evidence, Failure, Inspection, Verdict
from gates.checks.proof.gate import PROOF
from gates.core.context import GateContext, names_test
from gates.core.result import Skipped, Stopped
from knowledge_sources.app.readiness import readiness
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import REVIEWER
from knowledge_sources.verification.gaps import gaps_in
from knowledge_sources.verification.inspector import Inspector
from knowledge_sources.verification.proof.every_task import ProofJudge
from knowledge_sources.verification.rulings.instructions import ignored_instructions
from knowledge_sources.verification.turns import final_review, prose_evidence


def judge_run(work: Work) -> Verdict:
    """Judge the final commit. What an earlier epoch left owed is judged afresh, as nobody is left to owe it."""
    run = work.run
    inspector = Inspector(work, [])
    with inspector.context(run.head, run.base, everywhere=True) as ctx:
        inspection = inspector.gates(ctx)
        inspector.criteria(inspection, run.head, list(inspector.tree))
        gates_pass = not any(gate.status in ("failed", "error") for gate in inspection.gates)
        if ctx.settings.test_runner and gates_pass:
            ProofJudge(inspector, inspection).judge_tree(run.head)
        unmet = [*_unmet_prose(inspector, inspection), *_broken_contracts(inspector), *_absent_tests(inspector, ctx)]
        unmet += ignored_instructions(work)
        if not ctx.changed and not inspection.proofs:
            unmet.append("Nothing changed.")
        inspection.failures += [Failure(source="check", subject=text, message=text) for text in unmet]
        verdict = verdict_from(work.job.subject, run.head, inspection)
        if not ctx.settings.test_runner:
            verdict.unproven = ctx.changed
            verdict.caveats.append("The test gate is off: nothing shows that the change works or broke no test.")
    verdict.caveats += _not_judged(work, inspection)
    if problem := readiness(work).no_browser:
        verdict.caveats.append(f"No page of the app was opened. {problem}")
    if not work.sandbox.confines:
        verdict.caveats.append("Commands ran with no sandbox.")
    return verdict


def verdict_from(id: str, commit: str, inspection: Inspection) -> Verdict:
    """Gathers what the final inspection says of proof, and of all that was not checked."""
    proofs = inspection.proofs
    return Verdict(
        id=id,
        commit=commit,
        inspection=inspection,
        rule=PROOF_RULE,
        proof=list(dict.fromkeys(test for each in proofs for test in each.proof)),
        unproven=sorted({path for each in proofs for path in each.unproven}),
        vouched=not any(failure.source == PROOF for failure in inspection.failures),
        caveats=gaps_in(inspection),
    )


def _unmet_prose(inspector: Inspector, inspection: Inspection) -> Iterator[str]:
    """Adds the reviewer's word on each prose criterion to the inspection."""
    work = inspector.work
    judged = prose_evidence(work.board)
    for requirement in inspector.tree:
        for text in (criterion.text for criterion in requirement.acceptance_criteria if criterion.text):
            evidence = judged.get((requirement.id, text)) or Evidence(node=requirement.id, criterion=text, met=None)
            inspection.evidence.append(evidence)
            if work.settings.agent(REVIEWER).enabled and not evidence.met:
                yield f"{requirement.id}: the reviewer has not found this met: {text}"


def _broken_contracts(inspector: Inspector) -> Iterator[str]:
    for contract in inspector.contracts:
        if contract.status is ContractStatus.BROKEN:
            yield f"The contract {contract.name} is BROKEN: its owner and consumers do not agree."


def _absent_tests(inspector: Inspector, ctx: GateContext) -> Iterator[str]:
    """A name in `must_pass` that matches no test would otherwise demand nothing."""
    wanted = [name for requirement in inspector.tree for name in requirement.must_pass]
    if not wanted or not ctx.settings.test_runner:
        return
    passing: list[tuple[str, str]] = []
    for project in ctx.head.projects:
        with suppress(Skipped, Stopped):
            run = ctx.head.tests(project)
            passing += [(run.cases[id].path, id) for id in run.having("passed", "flaky")]
    for name in wanted:
        if not any(names_test([name], path, id) for path, id in passing):
            yield f"{name} must pass, and no test of that name did."


def _not_judged(work: Work, inspection: Inspection) -> Iterator[str]:
    if work.settings.agent(REVIEWER).enabled:
        if not final_review(work.board).points:
            yield "The reviewer approved without going through the requirement point by point."
        return
    yield "Not judged, as the reviewer is off: whether the requirement, as you worded it, is met."
    yield from (f"Not judged, as the reviewer is off: you said: {each.text}" for each in work.run.instructions)
    for each in inspection.evidence:
        if each.met is None and not each.waived:
            yield f"Not judged, as the reviewer is off: {each.node}: {each.criterion}"
