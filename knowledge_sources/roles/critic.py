"""The critic: rules on requests for more scope, and on tasks that keep failing their gates. It writes no code."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field

from blackboard.errors import InfrastructureError, UsageError
from blackboard.jobs import Decision, Job, JobStatus
from blackboard.run import Attempt, Run, State
from blackboard.transaction import Change, Reader, Transaction
from harness.budget import BudgetSpent
from knowledge_sources.desk import open_desk
from knowledge_sources.diffs import within
from knowledge_sources.llm.conversation import Opening, converse
from knowledge_sources.llm.model import check_model
from knowledge_sources.prompting import render
from knowledge_sources.rulings import Appeal, Case, ScopeRequest
from knowledge_sources.settings import CRITIC
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.tools.board import BoardTools
from knowledge_sources.tools.files import Reading
from knowledge_sources.tools.toolbox import Toolbox
from knowledge_sources.work import Work

_DIFF = 20_000  # characters
_KINDS: dict[str, type[Case]] = {kind.kind: kind for kind in (ScopeRequest, Appeal)}


class Ruling(BaseModel):
    reason: str
    approve: bool


def submit_ruling(reason: Annotated[str, Field(min_length=1)], approve: bool) -> dict[str, Any]:
    """Hand in your ruling. The agent and the planner are shown the reason."""
    return Ruling(reason=reason[:4000], approve=approve).model_dump()


class Critic:
    name = CRITIC
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = tuple(f"{kind}:*" for kind in _KINDS)

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if run.state is State.EXEC:
            cases = [case for kind in _KINDS.values() for case in board.all(kind) if case.awaits_critic]
            yield from (Bid(job=f"{case.kind}-{case.id}", subject=case.id) for case in cases)

    def act(self, work: Work) -> Change:
        case = work.board.get(_KINDS[work.job.id.partition("-")[0]], work.job.subject)
        try:
            ruling = self._hear(work, case)
            trouble = ""
        except (BudgetSpent, UsageError, InfrastructureError) as cause:  # the run goes on as if it had no critic
            then = work.original.find(type(case), case.id) if work.original else None
            ruling = None
            trouble = then.unheard if then and then.unheard else str(cause)

        def write(tx: Transaction) -> None:
            ruled = tx.get(type(case), case.id)
            ruled.unheard = trouble
            if ruling:
                ruled.decision = Decision.APPROVED if ruling.approve else Decision.REJECTED
                ruled.reason = ruling.reason
            status = ruled.decision.lower() if ruling else "failed"
            tx.log(f"{case.kind.upper()}_RULING", case.task, status=status, note=ruled.reason, error=trouble)
            if (asker := tx.find(Job, case.attempt)) and asker.status is JobStatus.WAITING:
                asker.status = JobStatus.QUEUED

        return write

    def _hear(self, work: Work, case: Case) -> Ruling:
        attempt = work.board.get(Attempt, case.attempt)
        tree = work.board.tree()
        node = tree[case.task]

        def opening() -> Opening:
            diff, unshown = within(work.exchange.store.diff(attempt.base, attempt.commit or attempt.base), _DIFF)
            if not work.run.replays:
                check_model(work.settings, self.name)
            task = render(
                f"critic_{case.kind}",
                case=case,
                run=work.run,
                node=node,
                attempt=attempt,
                scope=work.policy.scope_of(attempt.agent, node.scope),
                others=[leaf for leaf in tree.unfinished() if leaf.id != node.id],
                diff=diff,
                unshown=unshown,
            )
            return Opening(system=render("critic", instructions=work.settings.agent(self.name).instructions), task=task)

        with open_desk(work, attempt.base, scope=[], files=attempt.commit) as harness:
            tools = [*Reading(harness).tools(), *BoardTools(work).tools()]
            toolbox = Toolbox(work.journal, harness, tools, submit_ruling)
            return Ruling.model_validate(converse(work, work.meter(work.job.id), toolbox, opening))
