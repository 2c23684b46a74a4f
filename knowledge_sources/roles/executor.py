"""An execution agent, such as the back-end, front-end or test agent. It turns a task into a commit."""

import re
from collections.abc import Iterator
from typing import Any

from blackboard.memory import Memory
from blackboard.requirements import Requirement, Status
from blackboard.run import Attempt, AttemptStatus, Epoch, Failure, Inspection, Run, State
from blackboard.transaction import Change, Reader, Transaction
from harness.budget import BudgetSpent, Meter
from harness.git.patterns import covers
from harness.policy import Policy
from knowledge_sources.briefing import brief
from knowledge_sources.desk import TaskDesk, open_task_desk
from knowledge_sources.llm.conversation import Opening, converse
from knowledge_sources.prompting import render
from knowledge_sources.roles.outside import Handover, run_program
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.tools.board import BoardTools, remember
from knowledge_sources.tools.contracts import ContractTools
from knowledge_sources.tools.files import Reading, Writing
from knowledge_sources.tools.toolbox import Toolbox
from knowledge_sources.work import Work

# For a task with no assignee: words in its scope or description that speak for an agent.
_SIGNS = {
    "backend_agent": r"\b(api|backend|server|database|endpoint|migrations?|py|go|rs)\b",
    "frontend_agent": r"\b(ui|frontend|front end|web|page|component|css|html|[jt]sx|vue)\b",
    "test_agent": r"\b(integration|end-to-end|e2e) tests?\b",
}


class Executor:
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = ("run", "epoch:*")

    def __init__(self, name: str, policy: Policy) -> None:
        self.name, self._allowed = name, policy.of(name).filesystem.allow

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if run.state is State.ASSIGN:
            ready = [leaf for leaf in board.tree().ready() if leaf.assignee in ("", self.name)]
            yield from (Bid(subject=leaf.id, fit=self._fit(leaf)) for leaf in ready)
        elif run.state is State.EXEC:
            for attempt in board.many(Attempt, list(board.get(Epoch, str(run.epoch)).attempts.values())):
                if attempt.agent == self.name and attempt.status is AttemptStatus.WORKING:
                    yield Bid(job=attempt.id, subject=attempt.id)

    def _fit(self, leaf: Requirement) -> int:
        writable = all(covers(self._allowed, pattern.replace("*", "x")) for pattern in leaf.scope)
        signs = re.findall(_SIGNS.get(self.name, r"(?!)"), " ".join([leaf.description, *leaf.scope]).lower())
        return 100 * writable + len(signs)

    def act(self, work: Work) -> Change:
        attempt = work.board.get(Attempt, work.job.subject)
        node, meter = work.board.get(Requirement, attempt.task), work.meter(attempt.task)
        with open_task_desk(work, attempt, node) as desk:
            harness, session = desk.harness, _Session(work, meter, desk, attempt, node)
            try:
                if desk.refusal:
                    raise BudgetSpent(desk.refusal)
                handover = session.by_program() if work.settings.agent(self.name).command else session.by_model()
                status = AttemptStatus.REJECTED if any(f.blocks for f in handover.failures) else AttemptStatus.SUBMITTED
            except BudgetSpent as cause:
                summary = f"{self.name} was stopped: {cause}"
                handover = Handover(summary=summary, failures=[Failure(source="budget", message=summary)])
                status = AttemptStatus.STOPPED
            store = work.exchange.store
            commit = store.commit(harness.tree(), attempt.base, node.title)
        changed = store.changed(attempt.base, commit)
        work.journal.defer(work.exchange.publish(commit))
        work.journal.defer(meter.book_time())

        def submit(tx: Transaction) -> None:
            done = tx.get(Attempt, attempt.id)
            done.status, done.commit, done.changed, done.summary = status, commit, changed, handover.summary
            done.inspection = Inspection(failures=handover.failures)
            tx.get(Requirement, node.id).status = Status.REVIEW
            remember(tx, node.id, handover.summary)
            error = "\n".join(map(str, done.inspection.blocking))
            tx.log(
                "ATTEMPT_END", attempt.id, status=status.lower(), note=", ".join(changed) or "no change", error=error
            )

        return submit


class _Session:
    """One attempt at its desk."""

    def __init__(self, work: Work, meter: Meter, desk: TaskDesk, attempt: Attempt, node: Requirement) -> None:
        self.work, self.meter, self.harness, self.attempt, self.node = work, meter, desk.harness, attempt, node
        self.desk = desk
        self.agent = work.settings.agent(attempt.agent)
        self.contracts = ContractTools(work, attempt.id)

    def by_model(self) -> Handover:
        def finish(summary: str) -> dict[str, Any]:
            """End your work and send it to the gates. Say what you changed."""
            return {"summary": summary}

        def timeout() -> float:
            self.meter.check_time()
            return min(self.work.settings.command_timeout, self.meter.seconds_left())

        groups = Reading(self.harness), Writing(self.harness, timeout), self.contracts, BoardTools(self.work)
        tools = [tool for group in groups for tool in group.tools()] + self.desk.tools
        toolbox = Toolbox(self.work.journal, self.harness, tools, finish, self.contracts.news)
        return Handover(**converse(self.work, self.meter, toolbox, self._opening))

    def by_program(self) -> Handover:
        return run_program(
            self.work, self.meter, self.harness, self.attempt, self.work.journal.step(Opening, self._opening).task
        )

    def _opening(self) -> Opening:
        board, node, scope = self.work.board, self.node, self.harness.validator.scope
        tree = board.tree()
        topics = {node.id, *(leaf.id for leaf in tree.prerequisites(node))}
        notes = {
            f"{memory.id} on {topic}": note
            for memory in board.all(Memory)
            for topic, note in memory.notes.items()
            if topic in topics or (memory.id == self.attempt.agent and topic not in tree.nodes)
        }
        about = " ".join(
            [node.description, *map(str, node.acceptance_criteria), *node.feedback, self.work.run.requirement]
        )
        briefing = brief(self.harness, about, [] if scope == ["**"] else scope)
        task = render(
            "executor_task",
            goal=node.parent and tree.lineage(node)[-1].description,
            node=node,
            attempt=self.attempt,
            scope=scope,
            owed=[failure for failure in self.work.run.owed if failure.owed_by == node.id],
            contracts=self.contracts.unseen(),
            notes=notes,
            briefing=briefing,
        )
        system = render("executor", name=self.attempt.agent, instructions=self.agent.instructions)
        return Opening(system=system, task=task, all_files=briefing.all_files, scope=scope)
