"""All that the blackboard says about a run, but for what can be long: the log, transcripts and diffs."""

from typing import Any

from blackboard.model.jobs import Approval, Job, JobStatus
from blackboard.model.memory import Memory
from blackboard.model.run import Attempt, Epoch, EpochOutcome, Failure, Run, State, Verdict
from blackboard.store.board import Blackboard
from controller.views.evidence import blame_on, criteria, final_verdict, review_notes
from controller.views.history.contracts import contract_histories
from controller.views.history.earlier_epoch import NOT_RECORDED, Past, as_of
from controller.views.history.timeline import spans
from controller.views.run_status import standing, summarise
from controller.views.text.excerpts import assertion_first, title_of
from controller.views.text.formatting import spending
from harness.budget import Spend
from knowledge_sources.settings import MODEL_FREE_SOURCES, Settings, policy_of, settings_of

_RECENT = 500  # log entries


def overview(board: Blackboard, epoch: int | None = None) -> dict[str, Any]:
    """All that the dashboard and the report show of a run. With `epoch`, the run as that epoch left it."""
    then = as_of(board, epoch)
    summary = summarise(then)
    run = then.run()
    settings = settings_of(run)
    tree = then.tree()
    jobs = then.all(Job)
    attempts = then.all(Attempt)
    epochs = then.all(Epoch)
    verdicts = then.all(Verdict)
    verdict = final_verdict(run, verdicts)
    spends = then.all(Spend)
    for failure in _failures(run, attempts, epochs, verdicts):
        failure.message = assertion_first(failure.message)
    for requirement in tree:
        requirement.feedback = list(map(assertion_first, requirement.feedback))
    return summary | {
        "standing": standing(summary),
        "pool": run.pool,
        "title": title_of(run.requirement),
        "ended": run.ended,
        "idle_seconds": run.idle_seconds,
        "phase": _phase(then, run),
        "spending": spending(summary["usage"]),
        "not_recorded": NOT_RECORDED if isinstance(then, Past) and not then.is_recorded else "",
        "rollbacks": sum(each.outcome is EpochOutcome.ROLLED_BACK for each in epochs),
        "rewinds": run.rewinds,
        "used": {"max_epochs": run.epoch - run.epochs_undone - run.productive_epochs, "max_retries": run.rollbacks},
        "limits": settings.model_dump(include={"max_cost", "max_epochs", "max_retries", "workers"}),
        "sandbox": settings.sandbox,
        "setback": [failure.model_dump() for failure in run.setback],
        "owed": [failure.model_dump() for failure in run.owed],
        "nodes": [
            requirement.model_dump(mode="json")
            | {"title": requirement.title, "leaf": not tree.children[requirement.id]}
            for requirement in tree
        ],
        "criteria": criteria(tree, epochs, verdict),
        **review_notes(epochs),
        "notices": run.notices,
        "attempts": [
            each.model_dump(mode="json", exclude={"published"}) | {"blame": blame_on(each, epochs)} for each in attempts
        ],
        "history": [epoch.model_dump(mode="json", exclude={"contracts_before"}) for epoch in epochs],
        "verdict": verdict and verdict.model_dump(mode="json"),
        "verdicts": [each.model_dump(mode="json", include={"id", "commit", "inspection"}) for each in verdicts],
        "contracts": contract_histories(then, epochs, attempts),
        "decisions": [approval.model_dump(mode="json") for approval in then.all(Approval)],
        "spans": spans(jobs, attempts, epochs, verdicts),
        "queued": sum(job.status is JobStatus.QUEUED for job in jobs),
        "agents": _agents(settings, jobs, spends, then.all(Memory)),
        "accounts": _accounts(run, spends),
    }


def _failures(run: Run, attempts: list[Attempt], epochs: list[Epoch], verdicts: list[Verdict]) -> list[Failure]:
    """Every failure that the overview shows."""
    inspections = [
        *(attempt.inspection for attempt in attempts),
        *(each.inspection for attempt in attempts for each in attempt.earlier),
        *(each for epoch in epochs for each in epoch.inspections.values()),
        *(verdict.inspection for verdict in verdicts),
    ]
    return [*run.setback, *run.owed, *(failure for inspection in inspections for failure in inspection.failures)]


def _phase(board: Blackboard, run: Run) -> str:
    """The phase that the run is in, or stopped in.

    For a run that failed for good, only the log knows in which phase.
    """
    if run.resumes_at or run.state is not State.FAIL:
        return run.resumes_at or run.state
    entered = (event.target for event in reversed(board.latest_events(_RECENT)) if event.action_type == "PHASE")
    return next((state for state in entered if not State(state).stopped), run.state)


def _agents(settings: Settings, jobs: list[Job], spends: list[Spend], memories: list[Memory]) -> list[dict[str, Any]]:
    """The agents that have worked or written a note, without the judges that need no model."""
    notes = {memory.id: memory.notes for memory in memories}
    agents = []
    for name in dict.fromkeys([*(job.source for job in jobs if job.source not in MODEL_FREE_SOURCES), *notes]):
        own = settings.agent(name)
        spent = [each for each in spends if each.agent == name]
        agents.append(
            {
                "id": name,
                "model": "an outside program" if own.command else own.preset or own.model,
                "notes": notes.get(name, {}),
                "jobs": [job.model_dump(include={"id", "status"}) for job in jobs if job.source == name],
                "tokens": sum(each.tokens for each in spent),
                "cost_usd": sum(each.cost_usd for each in spent),
            }
        )
    return agents


def _accounts(run: Run, spends: list[Spend]) -> list[dict[str, Any]]:
    """What each task has spent, beside its agent's budget, of which a person may have granted it several."""
    policy = policy_of(run)
    return [
        spend.model_dump(include={"id", "agent", "tokens", "cost_usd", "seconds", "grants"})
        | {"steps": max(spend.steps.values(), default=0), "budget": policy.of(spend.agent).budget.model_dump()}
        for spend in spends
    ]
