"""The critic: rules on requests for more scope, tasks that keep failing, and disputes about evidence."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field

from blackboard.errors import InfrastructureError, UsageError
from blackboard.model.jobs import Decision, Job, JobStatus
from blackboard.model.run import Attempt, Run, State
from blackboard.store.transaction import Change, Reader, Transaction
from harness.budget import AgentStopped
from knowledge_sources.agent.agent_workspace import open_agent_harness
from knowledge_sources.agent.conversation import Opening, converse
from knowledge_sources.agent.llm.model import check_model
from knowledge_sources.agent.tools.board import BoardTools
from knowledge_sources.agent.tools.files import Reading
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.context.diffs import within
from knowledge_sources.prompting import render
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import CRITIC
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.verification.rulings.questions import CASES, CriticCase, Dispute

_DIFF = 20_000  # characters


class Ruling(BaseModel):
    reason: str
    approve: bool
    replacement: str = ""


def submit_ruling(reason: Annotated[str, Field(min_length=1)], approve: bool, replacement: str = "") -> dict[str, Any]:
    """Hand in your ruling. The agent and the planner are shown the reason. `replacement` is only for a check
    that is wrong."""
    return Ruling(reason=reason[:4000], approve=approve, replacement=replacement.strip()).model_dump()


class Critic:
    name = CRITIC
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = tuple(f"{kind}:*" for kind in CASES)

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if run.state in (State.EXEC, State.VALID, State.CHECK):
            cases = [case for kind in CASES.values() for case in board.all(kind) if case.awaits_critic]
            yield from (Bid(job=f"{case.kind}-{case.id}", subject=case.id) for case in cases)

    def act(self, work: Work) -> Change:
        case = work.board.get(CASES[work.job.id.partition("-")[0]], work.job.subject)
        try:
            ruling = self._hear(work, case)
            trouble = ""
        except (AgentStopped, UsageError, InfrastructureError) as cause:  # the run goes on as if it had no critic
            then = work.original.find(type(case), case.id) if work.original else None
            ruling = None
            trouble = then.unheard if then and then.unheard else str(cause)

        def write(tx: Transaction) -> None:
            ruled = tx.get(type(case), case.id)
            ruled.unheard = trouble
            if ruling:
                ruled.decision = Decision.APPROVED if ruling.approve else Decision.REJECTED
                ruled.reason = ruling.reason
                if isinstance(ruled, Dispute):
                    ruled.replacement = ruling.replacement
            status = ruled.decision.lower() if ruling else "failed"
            tx.log(f"{case.kind.upper()}_RULING", case.task, status=status, note=ruled.reason, error=trouble)
            if (asker := tx.find(Job, ruled.job or ruled.attempt)) and asker.status is JobStatus.WAITING:
                asker.status = JobStatus.QUEUED

        return write

    def _hear(self, work: Work, case: CriticCase) -> Ruling:
        attempt = work.board.get(Attempt, case.attempt)
        tree = work.board.tree()
        task = tree[case.task]

        def opening() -> Opening:
            store = work.transport.obtain(attempt.base, attempt.commit)
            diff, unshown = within(store.diff(attempt.base, attempt.commit or attempt.base), _DIFF)
            if not work.run.replays:
                check_model(work.settings, self.name)
            prompt = render(
                f"critic_{case.kind}",
                case=case,
                run=work.run,
                task=task,
                attempt=attempt,
                scope=work.policy.scope_of(attempt.agent, task.scope),
                others=[other for other in tree.unfinished() if other.id != task.id],
                diff=diff,
                unshown=unshown,
            )
            return Opening(
                system=render("critic", instructions=work.settings.agent(self.name).instructions), task=prompt
            )

        with open_agent_harness(work, attempt.base, scope=[], files=attempt.commit) as harness:
            tools = [*Reading(harness).tools(), *BoardTools(work).tools()]
            toolbox = Toolbox(work.journal, harness, tools, submit_ruling)
            return Ruling.model_validate(converse(work, work.budget_tracker(work.job.id), toolbox, opening))
