"""The planning agent: writes the requirements tree and the contracts, and revises them from failures."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.jobs import Decision
from blackboard.model.memory import Memory
from blackboard.model.run import Failure, Run, State
from blackboard.store.transaction import Change, Reader, Transaction
from harness.budget import AgentStopped
from harness.policy.validator import Refused
from knowledge_sources.agent.agent_workspace import open_agent_harness
from knowledge_sources.agent.continuation import FIRST_PLAN, may_follow_planner
from knowledge_sources.agent.conversation import Opening, converse
from knowledge_sources.agent.tools.board import BoardTools
from knowledge_sources.agent.tools.browser import Browsing
from knowledge_sources.agent.tools.commands import Running
from knowledge_sources.agent.tools.files import Reading
from knowledge_sources.agent.tools.instructions import instructions_for_planner
from knowledge_sources.agent.tools.plan_draft import ContractDraft, Draft, task_draft
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.app.readiness import readiness
from knowledge_sources.context.briefing import brief
from knowledge_sources.context.interfaces import existing_interfaces
from knowledge_sources.context.old_failures import OldFailures
from knowledge_sources.context.project_facts import project_facts
from knowledge_sources.prompting import cut, render
from knowledge_sources.roles.executor import tools_beyond_planning
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import PLANNER
from knowledge_sources.source import AGENT_QUEUE, Bid

_LONGEST_QUESTION = 1500


class Planner:
    name = PLANNER
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = ("run",)

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if run.state is State.PLAN and run.prepared and run.plan_wanted:
            yield Bid(job=f"plan-{run.plans + 1}")

    def act(self, work: Work) -> Change:
        try:
            draft = Draft.model_validate(self._think(work))
            trouble = ""
        except AgentStopped as cause:
            draft = None
            trouble = f"The planner gave no valid plan: {cause}."

        def write(tx: Transaction) -> None:
            run = tx.run()
            run.plan_wanted = False
            run.plans = run.plans + 1
            if draft:
                draft.apply(tx)
            tx.log("PLAN_WRITE", work.job.id, status="ok" if draft else "failed", error=trouble)
            run.reason = trouble

        return write

    def _think(self, work: Work) -> dict[str, Any]:
        run = work.run
        agents = work.settings.executors(work.policy)
        budget_tracker = work.budget_tracker(work.job.id)
        tree = work.board.tree()
        contracts_now = work.board.all(Contract)
        refused: list[Draft] = []
        fewest_tasks = 0 if tree.tasks and run.instructions else 1  # The plan may cover an instruction already.
        is_first_plan = work.job.id == FIRST_PLAN and not run.plan_only
        followers = [agent for agent in agents if is_first_plan and may_follow_planner(work, agent)]
        app = readiness(work)

        def submit_plan(
            tasks: Annotated[list[task_draft(agents, app.can_browse)], Field(min_length=fewest_tasks)],  # type: ignore[valid-type]
            contracts: list[ContractDraft] = [],  # noqa: B006
            assumptions: list[str] = [],  # noqa: B006
            left_out: list[str] = [],  # noqa: B006
            amends: bool = False,
            dropped_criteria: list[str] = [],  # noqa: B006
        ) -> dict[str, Any]:
            """Hand in the plan. With `amends`, give only what you change in one that was refused."""
            draft = Draft(tasks=tasks, contracts=contracts, assumptions=assumptions, left_out=left_out)
            draft.dropped_criteria = dropped_criteria
            if amends and not refused:
                raise Refused("There is no plan to amend. Submit the whole plan.")
            if amends:
                draft = refused[-1].amended_by(draft)
            try:
                draft.check(run, tree, contracts_now, agents, work.policy)
                for check in (check for task in draft.tasks for check in task.checks):
                    if not (parsed := harness.shell.run(["bash", "-nc", check], timeout=30)).ok:
                        raise UsageError(f"The check {check!r} is no shell command: {parsed.tail(200)}.")
            except UsageError as error:
                refused.append(draft)
                raise Refused(f"{error} Submit the tasks and contracts that you fix, with `amends`.") from error
            if draft.left_out:
                ask_to_leave_out(draft.left_out)
            if own := [wording for each, wording in draft.dropped_from(tree) if run.is_users(each)]:
                ask_to_drop(own)
            return draft.model_dump(mode="json")

        def ask_to_drop(criteria: list[str]) -> None:
            listed = cut("; ".join(criteria), _LONGEST_QUESTION)
            approval = work.ask(f"Does your later instruction replace these criteria of your plan? {listed}")
            if approval.decision is not Decision.APPROVED:
                raise Refused(f"The user keeps those criteria. {approval.answer}".strip())

        def ask_to_leave_out(parts: list[str]) -> None:
            listed = cut("; ".join(parts), _LONGEST_QUESTION)
            approval = work.ask(f"May the run leave this out of the requirement? {listed}")
            if approval.decision is not Decision.APPROVED:
                raise Refused(f"The user does not agree to leave that out. {approval.answer}".strip())
            agreed = f"The user agreed to leave out: {listed} {approval.answer}".strip()
            work.journal.defer(lambda tx: tx.run().assumptions.append(agreed))

        def ask_user(question: str) -> str:
            """Ask the user, who may be away for hours. Say what you would do, so that a yes is an answer."""
            if len(question) > _LONGEST_QUESTION:
                raise Refused(f"A question has at most {_LONGEST_QUESTION} characters.")
            approval = work.ask(question)
            verdict = "Yes." if approval.decision is Decision.APPROVED else "No."
            answer = approval.answer.strip() or verdict

            def record(tx: Transaction) -> None:
                tx.run().assumptions.append(f"Asked: {question} The user answered: {answer}")

            work.journal.defer(record)
            return f"The user answers: {answer}"

        with open_agent_harness(work, run.head, scope=[]) as harness, work.gate_environment.checkout(run.head) as head:

            def opening() -> Opening:
                system = render(
                    "planner",
                    agents={name: work.settings.agent(name) for name in agents},
                    followers=followers,
                    app=app,
                    policy=work.policy,
                    mutation=work.settings.qa_gates.mutation_test,
                    instructions=work.settings.agent(self.name).instructions,
                )
                about = [run.requirement, *(each.text for each in run.instructions), *map(str, run.setback[:20])]
                briefing = brief(harness, " ".join(about), [])
                task = render(
                    "planner_task",
                    run=run,
                    told=instructions_for_planner(work),
                    tree=tree,
                    setback=_grouped(run.setback)[:20],
                    facts=project_facts(work, harness, run.head),
                    reports={topic: note for each in work.board.all(Memory) for topic, note in each.notes.items()},
                    interfaces=existing_interfaces(work, briefing),
                    briefing=briefing,
                )
                return Opening(system=system, task=task, all_files=briefing.all_files, may_go_on=bool(followers))

            groups = Reading(harness), Running(harness, budget_tracker, work.settings.command_timeout), BoardTools(work)
            tools = [*(tool for group in groups for tool in group.tools()), ask_user]
            tools += Browsing(work, harness, budget_tracker).tools()
            news = partial(instructions_for_planner, work)
            toolbox = Toolbox(work.journal, harness, tools, submit_plan, news, notes=OldFailures(head))
            return converse(work, budget_tracker, toolbox, opening, later_tools=tools_beyond_planning(harness))


def _grouped(failures: list[Failure]) -> list[tuple[Failure, list[str]]]:
    """Each failure that has a cause of its own, with the names of the others that have the same."""
    groups: dict[tuple[str, ...], list[Failure]] = {}
    for failure in failures:
        last_line = failure.message.replace(failure.subject, "").strip().rpartition("\n")[2]
        groups.setdefault((failure.source, last_line, *failure.blamed), []).append(failure)
    return [(first, [each.subject or each.path for each in rest]) for first, *rest in groups.values()]
