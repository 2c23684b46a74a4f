"""Checks, on a worker and before any money is spent, that the run can be carried out there."""

from collections.abc import Iterator

from blackboard.model.requirements import Requirement
from blackboard.model.run import Run
from blackboard.store.transaction import Change, Reader, Transaction
from harness.policy.settings import Policy
from knowledge_sources.agent.llm.model import check_model
from knowledge_sources.agent.outside_program import Program
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import PLANNER, REVIEWER, Settings
from knowledge_sources.source import AGENT_QUEUE, Bid


def agents_at_work(settings: Settings, policy: Policy, tasks: list[Requirement] | None) -> list[str]:
    """The agents that the run will need. `tasks` are the open tasks of the user's plan, if there is one."""
    executors = settings.executors(policy)
    if tasks is None:
        names = [PLANNER, *executors]
    else:
        names = [task.assignee for task in tasks] if all(task.assignee for task in tasks) else executors
    return [name for name in dict.fromkeys([*names, REVIEWER]) if settings.agent(name).enabled]


def agents_with_models(settings: Settings, policy: Policy, tasks: list[Requirement] | None) -> list[str]:
    return [name for name in agents_at_work(settings, policy, tasks) if not settings.agent(name).command]


class Preflight:
    name = "preflight"
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = ("run",)

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if not run.prepared:
            yield Bid(job="preflight")

    def act(self, work: Work) -> Change:
        work.transport.obtain()
        sandbox = work.sandbox
        tasks = work.board.tree().unfinished() if work.run.user_planned else None
        agents = [] if work.run.replays else agents_at_work(work.settings, work.policy, tasks)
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
