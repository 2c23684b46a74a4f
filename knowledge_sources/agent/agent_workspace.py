"""Sets an agent up in a workspace, behind the harness."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from blackboard.model.jobs import Decision
from blackboard.model.requirements import Requirement
from blackboard.model.run import Attempt
from blackboard.store.transaction import Transaction
from harness.actions.harness import Harness
from harness.policy.validator import Validator
from knowledge_sources.agent.human_gates import RunSupervisor
from knowledge_sources.agent.scope_requests import ScopeRequests, granted_to
from knowledge_sources.runtime.work import Work


@contextmanager
def open_agent_harness(work: Work, base: str, scope: list[str], files: str = "") -> Iterator[Harness]:
    """Open a workspace on `base`, behind the harness. With an empty scope the agent can write nothing."""
    with _behind(work, Validator(work.policy.of(work.job.source), scope), base, files) as harness:
        yield harness


@dataclass
class AgentWorkspace:
    harness: Harness
    tools: list[Callable[..., str]] = field(default_factory=list)  # for dealing with the harness itself
    refusal: str = ""  # why the task may not be worked on at all
    kept: bool = False  # whether the files hold the last attempt's changes


@contextmanager
def open_agent_workspace(work: Work, attempt: Attempt, task: Requirement) -> Iterator[AgentWorkspace]:
    policy = work.policy.of(attempt.agent)
    paths = work.policy.scope_of(attempt.agent, task.scope)
    validator = Validator(policy, paths, granted_to(work, task.id))
    scope = ScopeRequests(work, attempt, validator)
    refusal = _renew_budget(work, attempt)
    budget_refused = bool(refusal)
    if task.extended_scope and not refusal:
        refusal = scope.extend(task.extended_scope, "The plan names these paths as the task's extended scope.")

    def record_refusal(tx: Transaction) -> None:
        stored = tx.get(Attempt, attempt.id)
        stored.blocked = refusal
        stored.budget_refused = budget_refused

    if refusal:
        work.journal.defer(record_refusal)
    files = ""
    if attempt.continues:
        files = _earlier_changes(work, attempt, validator)
    with _behind(work, validator, attempt.base, files) as harness:
        yield AgentWorkspace(harness, [scope.request_scope], refusal, kept=bool(files))


@contextmanager
def _behind(work: Work, validator: Validator, base: str, files: str) -> Iterator[Harness]:
    with work.transport.obtain(base, files).workspace(base, files) as workspace:
        yield Harness(workspace, work.shell(workspace, files or base), validator, work.journal.log, RunSupervisor(work))


def _renew_budget(work: Work, attempt: Attempt) -> str:
    """A task that replanning sends back with nothing left to spend is put to a person. Returns their objection."""
    if work.original:  # a replay spends nothing, so only the record can tell
        then = work.original.find(Attempt, attempt.id)
        return then.blocked if then and then.budget_refused else ""
    budget_tracker = work.budget_tracker(attempt.task)
    if not (cause := budget_tracker.spent_earlier()):
        return ""
    approval = work.ask(f"{attempt.task} was stopped, as {cause}. Grant as much again?")
    if approval.decision is not Decision.APPROVED:
        return f"{cause}, and a person granted no more. {approval.answer}".strip()
    budget_tracker.renew()
    return ""


def _earlier_changes(work: Work, attempt: Attempt, validator: Validator) -> str:
    """The last attempt's changes as a commit on this one's base, without files that a new plan has put out of scope."""
    store = work.transport.obtain(attempt.base, attempt.continues)
    files = store.rebased(attempt.continues, attempt.base)
    if work.run.merging:  # It holds the work of every agent.
        return files
    if barred := [path for path in store.changed(attempt.base, files) if validator.on_path(path).effect == "denied"]:
        return store.commit(store.grafted(files, attempt.base, barred), attempt.base, "Rebased")
    return files
