"""Checks, on a worker and before any money is spent, that the run can be carried out there."""

from collections.abc import Iterator

from blackboard.requirements import Requirement
from blackboard.run import Run
from blackboard.transaction import Change, Reader, Transaction
from harness.policy import Policy
from knowledge_sources.llm.model import check_model
from knowledge_sources.settings import PLANNER, REVIEWER, Settings
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.work import Work


def agents_with_models(settings: Settings, policy: Policy, leaves: list[Requirement] | None) -> list[str]:
    """The agents that will call a model. `leaves` are the open tasks of the user's plan, if there is one."""
    executors = settings.executors(policy)
    if leaves is None:
        names = [PLANNER, *executors]
    else:
        names = [leaf.assignee for leaf in leaves] if all(leaf.assignee for leaf in leaves) else executors
    agents = {name: settings.agent(name) for name in (*names, REVIEWER)}
    return [name for name, agent in agents.items() if agent.enabled and not agent.command]


class Preflight:
    name = "preflight"
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = ("run",)

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if not run.prepared:
            yield Bid(job="preflight")

    def act(self, work: Work) -> Change:
        work.exchange.obtain()
        sandbox = work.sandbox
        leaves = work.board.tree().unfinished() if work.run.user_planned else None
        for agent in agents_with_models(work.settings, work.policy, leaves):
            check_model(work.settings, agent)

        def ready(tx: Transaction) -> None:
            tx.run().prepared = True
            tx.log("RUN_READY", note=f"sandbox: {sandbox.name}")

        return ready
