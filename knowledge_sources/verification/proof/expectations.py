"""No expectation changes in silence: each needs the user's `changes_tests`, or a ruling."""

from collections.abc import Iterable

from blackboard.model.jobs import Decision
from blackboard.model.proof import ChangedExpectation
from blackboard.model.run import Attempt, Failure, Inspection, State
from gates.checks.proof.change import Change
from gates.checks.proof.expectations import ExpectationChange, changed_expectations
from gates.checks.proof.gate import PROOF
from gates.checks.proof.runner import VariantRunner
from gates.core.context import GateContext
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import CRITIC, REVIEWER
from knowledge_sources.verification.rulings.disputes import THE_PLAN, charged_to, decide, review_follows
from knowledge_sources.verification.rulings.questions import PERSON, Dispute, Topic

_ADDED_COMMIT = "a commit that a person added"


def judge_expectations(work: Work, ctx: GateContext, attempts: list[Attempt], inspection: Inspection) -> None:
    """Add to the inspection each expectation that changed since the context's base, and a failure for each not allowed.

    `attempts` are those that the tree holds. What one of them did to an earlier epoch's tests counts too.
    """
    found = {each.id: each for attempt in attempts for each in _recorded(attempt)}
    found |= {each.id: each for each in changed_expectations(Change.whole(ctx), VariantRunner(ctx))}
    approved = [each for each in work.board.all(Dispute) if each.decision is Decision.APPROVED]
    rulings = {fingerprint: dispute for dispute in approved for fingerprint in dispute.covers}
    by_user = [name for each in work.board.tree() if work.run.is_users(each) for name in each.changes_tests]
    for_reviewer: list[ChangedExpectation] = []
    for_critic: list[ChangedExpectation] = []
    for change in found.values():
        expectation = ChangedExpectation(**change.model_dump())
        inspection.expectations.append(expectation)
        listed = change.is_named_by(ctx.changes_tests)
        if listed and change.is_named_by(by_user):
            expectation.allowed_by = THE_PLAN
        elif _is_from_added_commit(work, ctx, attempts, change):
            expectation.allowed_by = _ADDED_COMMIT
        elif ruling := rulings.get(change.fingerprint):
            _allow([expectation], ruling)
        elif listed and review_follows(work):
            for_reviewer.append(expectation)
        else:
            for_critic.append(expectation)
    if for_critic:
        _put_to(work, ctx, attempts, inspection, for_critic, (CRITIC, PERSON))
    if for_reviewer and work.run.state is State.VALID:
        _put_to(work, ctx, attempts, inspection, for_reviewer, (REVIEWER,))


def _is_from_added_commit(work: Work, ctx: GateContext, attempts: list[Attempt], change: ExpectationChange) -> bool:
    """Whether it lies in a file that a person changed on the branch, and no agent had a hand in it."""
    run = work.run
    paths = {change.path, *change.files}
    if all(paths.isdisjoint(round.added_files) for round in run.rounds):
        return False
    if run.state is State.EXEC:  # One attempt is compared with its base. Only a merge holds more than its agent's work.
        return bool(run.merging and paths.isdisjoint(work.transport.store.changed(run.merging.commit, ctx.commit)))
    recorded = (each for attempt in attempts for each in attempt.inspection.expectations)
    return all(each.allowed_by == _ADDED_COMMIT for each in recorded if each.id == change.id)


def _recorded(attempt: Attempt) -> list[ExpectationChange]:
    return [ExpectationChange(**each.model_dump()) for each in attempt.inspection.expectations]


def _put_to(
    work: Work,
    ctx: GateContext,
    attempts: list[Attempt],
    inspection: Inspection,
    expectations: list[ChangedExpectation],
    judges: tuple[str, ...],
) -> None:
    """Put changed expectations to a judge as one question, so that a rename of a hundred tests is ruled on once."""
    files = {path for each in expectations for path in (each.path, *each.files)}
    authors = [attempt for attempt in attempts if files & set(attempt.changed)] or attempts
    author = authors[-1]
    covers = sorted(each.fingerprint for each in expectations)
    names = ", ".join(each.id for each in expectations[:3])
    if len(expectations) > 3:
        names += f" and {len(expectations) - 3} more"
    dispute = Dispute(
        id=Dispute.id_of(Topic.EXPECTATION, [author.task, *covers]),
        topic=Topic.EXPECTATION,
        task=author.task,
        attempt=author.id,
        question=f"{author.task} changes what these tests expect: {names}. Does the requirement demand that?",
        detail=render("changed_expectations", expectations=expectations, in_the_diff=[]),
        covers=covers,
    )
    # A person is kept waiting for a test that was updated, or where the author says why. Not for one merely weakened.
    if not author.explanation and not all(each.is_update for each in expectations):
        judges = tuple(judge for judge in judges if judge != PERSON)
    dispute = decide(work, dispute, judges)
    if dispute.decision is Decision.APPROVED:
        _allow(expectations, dispute)
    elif dispute.awaits_reviewer:
        inspection.disputes.append(dispute.id)
    else:
        advice = "Restore it and fix the code. If the requirement demands it, keep it and explain that when you finish."
        if dispute.decision is Decision.REJECTED:
            advice = f"Restore it and fix the code, as the requirement does not demand this: {dispute.reason}"
        for each in expectations:
            message = f"A changed expectation: {each.id} {each.what}. {advice}"
            failure = Failure(source=PROOF, path=each.path, subject=each.id, message=message)
            inspection.failures.append(charged_to(work, failure, author))


def _allow(expectations: Iterable[ChangedExpectation], ruling: Dispute) -> None:
    for expectation in expectations:
        expectation.allowed_by = ruling.judge
        expectation.reason = ruling.reason
