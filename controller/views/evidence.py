"""What speaks for a run's result, and what nobody checked."""

from typing import Any

from blackboard.model.requirements import RequirementTree
from blackboard.model.run import PROOF_RULE, Attempt, AttemptStatus, Epoch, EpochOutcome, Evidence, Run, Verdict

EARLIER_RULE = (
    "This run was judged by an earlier rule, which took any new test for proof. "
    "It did not record unproven files or changed expectations."
)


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
    if off := [name for name in _USUAL_GATES if gates.get(name) is False and not (verdict and name == "test_runner")]:
        gaps.append(f"Turned off in the config: {', '.join(off)}.")
    return gaps


_USUAL_GATES = (
    *("syntax_check", "lint", "build_check", "test_runner", "secretscan"),
    *("hallucination_guard", "test_integrity", "contracts"),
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


def criteria(tree: RequirementTree, epochs: list[Epoch], verdict: Verdict | None) -> list[dict[str, Any]]:
    """Each acceptance criterion with the latest word on it. Being met in an epoch that did not land is nothing."""
    judged: dict[tuple[str, str], tuple[Evidence, str]] = {}
    for epoch in epochs:
        landed = epoch.outcome is EpochOutcome.COMMITTED
        for inspection in epoch.inspections.values():
            for evidence in inspection.evidence:
                if landed or evidence.met is False:
                    judged[evidence.node, evidence.criterion] = evidence, f"in epoch {epoch.id}"
    for evidence in verdict.inspection.evidence if verdict else []:
        earlier = judged.get((evidence.node, evidence.criterion))
        is_prose = all(
            evidence.criterion not in requirement.commands for requirement in tree if requirement.id == evidence.node
        )
        judged[evidence.node, evidence.criterion] = (
            evidence,
            earlier[1] if is_prose and earlier else "on the final commit",
        )
    rows = []
    for requirement in tree:
        for criterion in requirement.acceptance_criteria:
            text = criterion.run or criterion.text
            evidence, where = judged.get(
                (requirement.id, text), (Evidence(node=requirement.id, criterion=text, met=None), "")
            )
            how = f"{'Run' if criterion.run else 'Judged by the review agent'} {where}"
            rows.append(
                {
                    "node": requirement.id,
                    "criterion": text,
                    "runnable": bool(criterion.run),
                    "status": {True: "met", False: "failed", None: "unchecked"}[evidence.met],
                    "evidence": evidence.detail or "Nothing has judged it."
                    if evidence.met is None
                    else ": ".join(filter(None, [how, evidence.detail])),
                }
            )
    return rows
