"""Checks, on a worker and before any money is spent, that the run can be carried out there."""

from collections.abc import Iterator

from blackboard.requirements import Requirement
from blackboard.run import Run
from blackboard.transaction import Change, Reader, Transaction
from harness.policy import Policy
from knowledge_sources.llm.model import check_model
from knowledge_sources.roles.outside import Program
from knowledge_sources.settings import PLANNER, REVIEWER, Settings
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.work import Work


def agents_at_work(settings: Settings, policy: Policy, leaves: list[Requirement] | None) -> list[str]:
    """The agents that the run will need. `leaves` are the open tasks of the user's plan, if there is one."""
    executors = settings.executors(policy)
    if leaves is None:
        names = [PLANNER, *executors]
    else:
        names = [leaf.assignee for leaf in leaves] if all(leaf.assignee for leaf in leaves) else executors
    return [name for name in dict.fromkeys([*names, REVIEWER]) if settings.agent(name).enabled]


def agents_with_models(settings: Settings, policy: Policy, leaves: list[Requirement] | None) -> list[str]:
    return [name for name in agents_at_work(settings, policy, leaves) if not settings.agent(name).command]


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
        agents = [] if work.run.replays else agents_at_work(work.settings, work.policy, leaves)
        outside = [agent for agent in agents if work.settings.agent(agent).command]
        for agent in (agent for agent in agents if agent not in outside):
            check_model(work.settings, agent)
        work.dependencies.prepare()
        for agent in outside:
            Program(work, agent)

        def ready(tx: Transaction) -> None:
            tx.run().prepared = True
            tx.log("RUN_READY", note=f"sandbox: {sandbox.name}")

        return ready
