"""Gets a ruling on what no test can decide: from the reviewer, the critic or a person."""

from blackboard.model.jobs import Decision
from blackboard.model.run import Attempt, AttemptStatus, Failure, State
from blackboard.store.transaction import Transaction
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import CRITIC, REVIEWER
from knowledge_sources.verification.rulings.questions import PERSON, AwaitsCritic, Dispute, has_critic

THE_PLAN = "the plan"


def review_follows(work: Work) -> bool:
    """Whether the reviewer has yet to see the tree that is being judged."""
    return work.settings.agent(REVIEWER).enabled and work.run.state is not State.CHECK


def decide(work: Work, dispute: Dispute, judges: tuple[str, ...]) -> Dispute:
    """The dispute as the first of `judges` who can be had leaves it. The job waits for the critic or a person.

    It stays PENDING for the reviewer, whose turn comes later, and where nobody rules. A person is asked only once
    the work has been sent back for the same reason and its author has insisted.
    """
    stored = work.board.find(Dispute, dispute.id)
    if stored and stored.decision is not Decision.PENDING:
        return stored
    if REVIEWER in judges and review_follows(work):
        return _post(work, dispute, REVIEWER)
    if CRITIC in judges and has_critic(work.settings) and not (stored and stored.unheard):
        raise AwaitsCritic(_post(work, dispute, CRITIC))
    earlier = [each for each in work.board.all(Dispute) if (each.task, each.topic) == (dispute.task, dispute.topic)]
    insists = any(
        each.attempt != dispute.attempt and each.judge != REVIEWER and each.decision is Decision.PENDING
        for each in earlier
    )
    posted = _post(work, dispute, "")
    if PERSON not in judges or not (insists or work.run.state is State.CHECK):
        return posted
    approval = work.ask(dispute.question, f"{dispute.detail}\n\n{dispute.diff}".strip())

    def record(tx: Transaction) -> Dispute:
        ruled = tx.get(Dispute, dispute.id)
        ruled.judge = PERSON
        ruled.decision = approval.decision
        ruled.reason = approval.answer or "A person decided so."
        tx.log("DISPUTE_RULING", ruled.task, status=ruled.decision.lower(), note=ruled.reason)
        return ruled

    return work.board.write(record)


def charged_to(work: Work, failure: Failure, attempt: Attempt) -> Failure:
    """An attempt of this epoch is blamed. A task that has landed already owes the failure, and so is opened again."""
    if attempt.status is AttemptStatus.COMMITTED and work.run.state is not State.CHECK:
        return failure.model_copy(update={"owed_by": attempt.task})
    return failure.model_copy(update={"blamed": [attempt.task]})


def _post(work: Work, dispute: Dispute, judge: str) -> Dispute:
    def post(tx: Transaction) -> Dispute:
        if not tx.find(Dispute, dispute.id):
            tx.log("DISPUTE", dispute.task, note=dispute.question)
        posted = tx.ensure(dispute)
        posted.judge = judge
        posted.job = work.job.id
        return posted

    return work.board.write(post)
