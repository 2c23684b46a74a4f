"""An execution agent, such as the back-end, front-end or test agent. It turns a task into a commit."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from blackboard.model.memory import Memory
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus, Epoch, Inspection, Run, State
from blackboard.store.transaction import Change, Reader, Transaction
from harness.actions.harness import Harness
from harness.budget import AgentStopped, BudgetTracker
from harness.git.patterns import covers
from harness.policy.settings import Policy
from harness.policy.validator import Refused
from knowledge_sources.agent.agent_workspace import AgentWorkspace, open_agent_workspace
from knowledge_sources.agent.continuation import goes_on_from_plan
from knowledge_sources.agent.conversation import Opening, PlannedAgain, converse
from knowledge_sources.agent.llm.messages import ToolSpec
from knowledge_sources.agent.llm.model import ModelRefused
from knowledge_sources.agent.outside_program import Handover, run_program
from knowledge_sources.agent.scope_requests import ScopeRequests
from knowledge_sources.agent.tools.board import MAX_NOTE_CHARACTERS, BoardTools, remember
from knowledge_sources.agent.tools.browser import Browsing
from knowledge_sources.agent.tools.commands import Running
from knowledge_sources.agent.tools.contracts import ContractTools
from knowledge_sources.agent.tools.environment import EnvironmentRequests
from knowledge_sources.agent.tools.files import Reading, Writing
from knowledge_sources.agent.tools.instructions import instructions_for_attempt
from knowledge_sources.agent.tools.tool import Tool
from knowledge_sources.agent.tools.toolbox import Toolbox
from knowledge_sources.app.stubs import lend_stub
from knowledge_sources.context.notes import Concerns
from knowledge_sources.context.old_failures import OldFailures
from knowledge_sources.context.relevance import stems
from knowledge_sources.context.task_prompt import narrowed, opening, opening_after_plan
from knowledge_sources.prompting import cut
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import TESTER, settings_of
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.verification.early_lint import new_lint_findings
from knowledge_sources.verification.proof.tests_before_change import ResultsBeforeChange, try_before_the_change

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
        self.name = name
        self._allowed = policy.of(name).filesystem.allow

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if run.state is State.ASSIGN:
            ready = [task for task in board.ready() if task.assignee in ("", self.name)]
            purpose = stems(settings_of(run).agent(self.name).description)
            yield from (Bid(subject=task.id, fit=self._fit(task, purpose)) for task in ready)
        elif run.state is State.EXEC:
            for attempt in board.many(Attempt, list(board.get(Epoch, str(run.epoch)).attempts.values())):
                if attempt.agent == self.name and attempt.status is AttemptStatus.WORKING:
                    yield Bid(job=attempt.id, subject=attempt.id)

    def _fit(self, task: Requirement, purpose: frozenset[str]) -> int:
        writable = all(covers(self._allowed, pattern.replace("*", "x")) for pattern in task.scope)
        about = " ".join([task.description, *task.scope])
        signs = re.findall(_SIGNS.get(self.name, r"(?!)"), about.lower())
        fit = len(signs) + 2 * len(purpose & stems(about))
        return fit + 100 if writable else fit

    def act(self, work: Work) -> Change:
        attempt = work.board.get(Attempt, work.job.subject)
        task = work.board.get(Requirement, attempt.task)
        budget_tracker = work.budget_tracker(attempt.task)
        with open_agent_workspace(work, attempt, task) as agent_workspace:
            harness = agent_workspace.harness
            lend_stub(work, harness.shell)
            session = _Session(work, budget_tracker, agent_workspace, attempt, task)
            try:
                if agent_workspace.refusal:
                    raise AgentStopped(agent_workspace.refusal)
                handover = session.by_program() if work.settings.agent(self.name).is_program else session.by_model()
            except ModelRefused as cause:  # Only another plan could change that.
                handover = Handover.given_up(self.name, str(cause))
            except AgentStopped as cause:
                handover = Handover.stopped(self.name, cause)
            store = work.transport.store
            commit = store.commit(harness.tree(), attempt.base, task.title)
        commit = work.dependencies.with_locks_updated(commit, attempt.base, task.title)
        changed = store.changed(attempt.base, commit)
        status = handover.status
        work.journal.defer(work.transport.publish(commit))
        work.journal.defer(budget_tracker.book_time())

        def submit(tx: Transaction) -> None:
            done = tx.get(Attempt, attempt.id)
            done.status = status
            done.commit = commit
            done.changed = changed
            done.summary = handover.summary
            done.explanation = handover.explanation
            done.commit_message = handover.commit_message or done.commit_message
            done.inspection = Inspection(failures=handover.failures)
            tx.get(Requirement, task.id).status = Status.REVIEW
            remember(tx, task.id, handover.summary)
            error = "\n".join(map(str, done.inspection.blocking))
            tx.log(
                "ATTEMPT_END", attempt.id, status=status.lower(), note=", ".join(changed) or "no change", error=error
            )

        return submit


def tools_beyond_planning(harness: Harness) -> list[ToolSpec]:
    """The tools that every execution agent has, and the planner has not."""
    functions: list[Callable[..., Any]] = [
        *Writing(harness).tools(),
        ScopeRequests.request_scope,
        EnvironmentRequests.request_environment,
        _Session.give_up,
        _Session.finish,
    ]
    return [Tool(function).spec for function in functions]


class _Session:
    """One attempt, in its workspace."""

    def __init__(
        self,
        work: Work,
        budget_tracker: BudgetTracker,
        agent_workspace: AgentWorkspace,
        attempt: Attempt,
        task: Requirement,
    ) -> None:
        self.work = work
        self.budget_tracker = budget_tracker
        self.harness = agent_workspace.harness
        self.attempt = attempt
        self.task = task
        self.agent_workspace = agent_workspace
        self.tree = work.board.tree()
        self.concerns = Concerns.of(
            work.board, self.tree, task, attempt.agent, narrowed(agent_workspace.harness.validator.scope)
        )
        self.contracts = ContractTools(work, attempt.id)

    def finish(
        self, summary: str, explanation: str = "", commit_message: str = "", unless_failed: bool = False
    ) -> dict[str, Any]:
        """Send your work to the gates. Say what you changed. `explanation`: only if no test could tell, nothing was
        needed, or you changed what a test expects. `commit_message`: a subject in the style of the log, then why."""
        summary = cut(summary, MAX_NOTE_CHARACTERS)
        if self.attempt.agent == TESTER:
            summary += f"\n\n{self._trial()}"
        return {
            "summary": summary,
            "explanation": cut(explanation.strip(), MAX_NOTE_CHARACTERS),
            "commit_message": cut(commit_message.strip(), MAX_NOTE_CHARACTERS),
        }

    def give_up(self, reason: Annotated[str, Field(min_length=1)]) -> dict[str, Any]:
        """End your work without doing the task, because it cannot be done. Say why, and what would help."""
        return Handover.given_up(self.attempt.agent, cut(reason, MAX_NOTE_CHARACTERS)).model_dump()

    def by_model(self) -> Handover:
        with self.work.gate_environment.checkout(self.attempt.base) as base:
            toolbox = self._toolbox(OldFailures(base))
            try:
                return Handover(**converse(self.work, self.budget_tracker, toolbox, self._first_opening))
            except PlannedAgain:  # It has not taken on its new role, so it gets a conversation of its own.
                toolbox.show_first([])
                return Handover(**converse(self.work, self.budget_tracker, toolbox, self._opening))

    def _toolbox(self, old_failures: OldFailures) -> Toolbox:
        harness = self.harness
        running = Running(self.harness, self.budget_tracker, self.work.settings.command_timeout)
        groups = Reading(harness), Writing(harness), running, self.contracts, BoardTools(self.work)
        tools = [tool for group in groups for tool in group.tools()] + self.agent_workspace.tools
        tools += EnvironmentRequests(self.work).tools() + Browsing(self.work, harness, self.budget_tracker).tools()
        return Toolbox(
            self.work.journal,
            harness,
            [*tools, self.give_up],
            self.finish,
            news=self._news,
            notes=lambda: [*old_failures(), *self.concerns.notes(own=False)],
            lint=partial(new_lint_findings, self.work, harness, self.attempt.base),
        )

    def by_program(self) -> Handover:
        return run_program(
            self.work,
            self.budget_tracker,
            self.harness,
            self.attempt,
            self.work.journal.step(Opening, self._opening).task,
        )

    def _news(self) -> str:
        return "\n\n".join(filter(None, [instructions_for_attempt(self.work, self.attempt.id), self.contracts.news()]))

    def _first_opening(self) -> Opening:
        if not goes_on_from_plan(self.work, self.attempt):
            return self._opening()
        return opening_after_plan(self.work, self.harness, self.attempt, self.contracts.unseen(), self.concerns.notes())

    def _opening(self) -> Opening:
        return opening(
            self.work, self.agent_workspace, self.attempt, self.tree, self.contracts.unseen(), self.concerns.notes()
        )

    def _trial(self) -> ResultsBeforeChange:
        """Try the test agent's tests without the change.

        If all pass there they are sent back once; the agent may insist, as they may guard existing behaviour.
        """
        trial = try_before_the_change(self.work, self.attempt, self.harness.tree())
        topic = self.task.id
        awaited = any(task.assignee != TESTER and not task.keeps_behaviour for task in self.tree.tasks)
        memory = self.work.board.find(Memory, TESTER) or Memory(id=TESTER)
        if awaited and trial.passing and not trial.failing and memory.notes.get(topic) != str(trial):
            self.work.journal.defer(lambda tx: remember(tx, topic, str(trial)))
            raise Refused(f"{trial}\nSo they prove nothing about it. Test the new behaviour, or call finish to insist.")
        self.work.journal.log("TEST_TRIAL", self.attempt.id, note=str(trial))
        return trial
