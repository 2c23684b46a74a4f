"""All that a knowledge source has at hand during one job."""

from functools import cached_property
from pathlib import Path

from blackboard.errors import NeedsPerson
from blackboard.model.events import digest
from blackboard.model.jobs import Approval, Decision, Job
from blackboard.model.run import State
from blackboard.store.board import Blackboard
from blackboard.store.journal import Journal
from blackboard.store.transaction import Transaction
from gates.core.context import GateEnvironment
from harness.budget import BudgetTracker
from harness.egress.network import Network
from harness.egress.rules import EgressRules
from harness.environment.dependencies import Dependencies
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.git.transport import CommitTransport
from harness.git.workspace import Workspace
from harness.sandbox.protocol import Sandbox
from harness.sandbox.registry import open_sandbox
from knowledge_sources.runtime.shared_result_cache import SharedResultCache
from knowledge_sources.settings import policy_of, settings_of


class Work:
    def __init__(self, board: Blackboard, job: Job) -> None:
        self.board = board
        self.job = job
        self.run = board.run()
        self.settings = settings_of(self.run)
        self.policy = policy_of(self.run)
        self.journal = Journal(board, job.id)
        self.transport = CommitTransport(board, self.run.base)
        self.original = Blackboard(board.redis, self.run.replays) if self.run.replays else None  # of a replay

    @cached_property
    def sandbox(self) -> Sandbox:
        return open_sandbox(self.settings.sandbox, self.settings.limits)

    @cached_property
    def gate_environment(self) -> GateEnvironment:
        store = self.transport.obtain()
        cache = SharedResultCache(self.board, self.dependencies.stamp())
        return GateEnvironment(store, self.sandbox, self.environment, self.settings.qa_gates, cache)

    @cached_property
    def dependencies(self) -> Dependencies:
        def log(action_type: str, target: str, **fields: str) -> None:
            """At once, not with the next step: a person who waits should see why."""
            self.board.write(lambda tx: tx.log(action_type, target, **fields))

        store = self.transport.store
        origin = Path(self.run.repo)
        round = f"{self.run.id} {self.run.epoch}"
        final = self.run.state is State.CHECK
        return Dependencies(store, origin, self.run.base, self.sandbox, self.settings, log, round, final)

    def environment(self, commit: str) -> Environment:
        return self.dependencies.environment(commit)

    def shell(self, workspace: Workspace, commit: str) -> Shell:
        """For this job's agent, in a workspace that holds `commit`."""
        shell = Shell.on(workspace, self.sandbox, self.environment(commit))
        shell.network = Network(EgressRules(self.policy.of(self.job.source).network.allow), self.journal.log)
        shell.renew = self.dependencies.following(workspace, commit)
        return shell

    def budget_tracker(self, account: str) -> BudgetTracker:
        budget = self.policy.of(self.job.source).budget
        return BudgetTracker(self.board, account, self.run.epoch, budget, self.settings.max_cost)

    def ask(self, question: str, detail: str = "") -> Approval:
        """A person's decision on this one step. Until there is one the job waits, and other jobs go on."""
        step = f"{self.job.id} {self.journal.position} {question} {detail}"
        id, original_id = (digest(f"{run} {step}")[:8] for run in (self.board.run_id, self.run.replays))
        new = Approval(id=id, job=self.job.id, agent=self.job.source, question=question, detail=detail)
        if self.original and (given := self.original.find(Approval, original_id)):
            new.decision = given.decision
            new.answer = given.answer

        def put(tx: Transaction) -> Approval:
            if not tx.find(Approval, id):
                tx.log("APPROVAL_REQUEST", id, note=question)
            return tx.ensure(new)

        approval = self.board.write(put)
        if approval.decision is Decision.PENDING:
            raise AwaitsApproval(approval)
        return approval


class AwaitsApproval(NeedsPerson):
    def __init__(self, approval: Approval) -> None:
        id = self.id = approval.id
        super().__init__(
            f"{approval.agent} asks: {approval.question} (`maestro approve {id}` or `maestro reject {id}`)"
        )
