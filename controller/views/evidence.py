"""What speaks for a run's result, and what nobody checked."""

from dataclasses import dataclass
from typing import Any

from blackboard.model.requirements import Criterion, RequirementTree
from blackboard.model.run import PROOF_RULE, Attempt, AttemptStatus, Epoch, EpochOutcome, Evidence, Run, Verdict

EARLIER_RULE = (
    "This run was judged by an earlier rule, which took any new test for proof. "
    "It did not record unproven files or changed expectations."
)


_FATES = {
    EpochOutcome.COMMITTED: "",
    EpochOutcome.OPEN: ", which has not landed",
    EpochOutcome.ROLLED_BACK: ", which was rolled back",
    EpochOutcome.UNDONE: ", which was rolled back by hand",
}


def final_verdict(run: Run, verdicts: list[Verdict]) -> Verdict | None:
    return next((verdict for verdict in reversed(verdicts) if verdict.commit == run.head), None)


def blame_on(attempt: Attempt, epochs: list[Epoch]) -> list[str]:
    """Why it was sent back from the merged tree, of which its own inspection knows nothing."""
    failures = (failure for epoch in epochs if int(epoch.id) == attempt.epoch for failure in epoch.failures)
    blamed = attempt.status is AttemptStatus.BLAMED
    return [str(failure) for failure in failures if blamed and attempt.task in failure.blamed]


def not_checked(run: Run, verdict: Verdict | None) -> list[str]:
    """The verdict's caveats, and the gaps that it cannot know of. Uncommitted files are told apart."""
    # Read as plain data, because importing the settings' models would slow down `status`.
    gates = run.settings.get("qa_gates", {})
    gaps = list(verdict.caveats) if verdict else []
    if verdict and verdict.rule < PROOF_RULE:
        gaps.append(EARLIER_RULE)
    if not verdict and run.state.stopped and run.head != run.base:
        gaps.append("The final check has not run on the branch.")
    if not verdict and run.settings.get("sandbox") == "none":
        gaps.append("Commands ran with no sandbox.")
    switched_off = [name for name in _USUAL_GATES if gates.get(name) is False]
    if verdict and "test_runner" in switched_off:  # The verdict's caveats say so.
        switched_off.remove("test_runner")
    if off := switched_off + gates.get("disabled", []):
        gaps.append(f"Turned off in the config: {', '.join(off)}.")
    return gaps


_USUAL_GATES = (
    *("syntax_check", "lint", "build_check", "test_runner", "secretscan"),
    *("hallucination_guard", "test_integrity", "contracts", "lock_files"),
)


def review_notes(epochs: list[Epoch]) -> dict[str, Any]:
    """The reviewer's advice on all that landed, and its last word on each point of the requirement."""
    landed = [epoch for epoch in epochs if epoch.outcome is EpochOutcome.COMMITTED]
    advice = [
        failure for epoch in landed for failure in epoch.failures if failure.source == "review" and failure.advice
    ]
    judged = [each.points for epoch in epochs for each in epoch.inspections.values() if each.points]
    return {
        "advice": list(dict.fromkeys(str(failure).removeprefix("[review] ") for failure in advice)),
        "requirement_points": [
            point.model_dump(include={"criterion", "met", "detail"}) for point in (judged or [[]])[-1]
        ],
    }


@dataclass(frozen=True)
class _Judgement:
    evidence: Evidence
    where: str
    stands: bool  # whether the code that was judged is on the branch


def criteria(tree: RequirementTree, epochs: list[Epoch], verdict: Verdict | None) -> list[dict[str, Any]]:
    """Each acceptance criterion with the latest word on it. One that was met only by unlanded code is pending."""
    judged: dict[tuple[str, str], _Judgement] = {}
    for epoch in epochs:
        landed = epoch.outcome is EpochOutcome.COMMITTED
        for evidence in (each for inspection in epoch.inspections.values() for each in inspection.evidence):
            earlier = judged.get((evidence.node, evidence.criterion))
            if landed or evidence.met is False or not (earlier and earlier.stands and earlier.evidence.met):
                where = f"in epoch {epoch.id}{_FATES[epoch.outcome]}"
                judged[evidence.node, evidence.criterion] = _Judgement(evidence, where, landed)
    commands = {(node.id, each.title) for node in tree for each in node.acceptance_criteria if not each.text}
    for evidence in verdict.inspection.evidence if verdict else []:
        key = evidence.node, evidence.criterion
        # The final check runs commands again, and takes the reviewer's word on prose from the epoch that landed it.
        is_carried = key not in commands and key in judged and judged[key].stands
        judged[key] = _Judgement(evidence, judged[key].where if is_carried else "on the final commit", stands=True)
    return [
        {"node": requirement.id, "criterion": each.title, "runnable": not each.text}
        | _outcome(each, judged.get((requirement.id, each.title)))
        for requirement in tree
        for each in requirement.acceptance_criteria
    ]


def _outcome(criterion: Criterion, judgement: _Judgement | None) -> dict[str, Any]:
    if not judgement or judgement.evidence.met is None:
        detail = judgement.evidence.detail if judgement else ""
        return {"status": "unchecked", "evidence": detail or "Nothing has judged it."}
    evidence = judgement.evidence
    if evidence.met and not judgement.stands:
        return {"status": "pending", "evidence": f"It passed {judgement.where}. It counts once that work lands."}
    how = f"{'Judged by the review agent' if criterion.text else 'Run'} {judgement.where}"
    outcome = {
        "status": "met" if evidence.met else "failed",
        "evidence": ": ".join(filter(None, [how, evidence.detail])),
    }
    return outcome | {"walk": evidence.walk.model_dump()} if evidence.walk else outcome
