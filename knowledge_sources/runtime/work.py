"""All that a knowledge source has at hand during one job."""

from dataclasses import replace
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
from harness.egress.network import Network, OpenedSandbox
from harness.egress.rules import EgressRules
from harness.environment.dependencies import Dependencies
from harness.environment.project_environment import Environment
from harness.environment.services.shell_services import apart_from
from harness.environment.shell import Shell
from harness.git.transport import CommitTransport
from harness.git.workspace import Workspace
from harness.policy.gate_network import hosts_for_gates
from harness.sandbox.protocol import Sandbox
from harness.sandbox.registry import open_sandbox
from knowledge_sources.prompting import render
from knowledge_sources.runtime.shared_result_cache import SharedResultCache
from knowledge_sources.settings import CRITIC, PLANNER, policy_of, settings_of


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
        sandbox = OpenedSandbox(self.sandbox, Network(self._opened, self.journal.log))
        return GateEnvironment(store, sandbox, self.environment, self.settings.qa_gates, cache)

    @cached_property
    def _opened(self) -> EgressRules:
        return EgressRules(hosts_for_gates(self.policy, self.settings.executors(self.policy)))

    def log_now(self, action_type: str, target: str = "", **fields: str) -> None:
        """Log at once, not with the next step, so that a person who waits sees why."""
        self.board.write(lambda tx: tx.log(action_type, target, **fields))

    @cached_property
    def dependencies(self) -> Dependencies:
        store = self.transport.store
        origin = Path(self.run.repo)
        round = f"{self.run.id} {self.run.epoch}"
        final = self.run.state is State.CHECK
        return Dependencies(store, origin, self.run.base, self.sandbox, self.settings, self.log_now, round, final)

    def environment(self, commit: str) -> Environment:
        return self._apart_from_users_services(self.dependencies.environment(commit))

    def _apart_from_users_services(self, environment: Environment) -> Environment:
        own = EgressRules(self.policy.of(self.job.source).network.allow)
        opened = [*self._opened.loopback(), *own.loopback()]
        return replace(environment, declared=apart_from(environment.declared, opened))

    def shell(self, workspace: Workspace, commit: str) -> Shell:
        """For this job's agent, in a workspace that holds `commit`."""
        shell = Shell.on(workspace, self.sandbox, self.environment(commit))
        shell.network = Network(EgressRules(self.policy.of(self.job.source).network.allow), self.journal.log)
        following = self.dependencies.following(workspace, commit)
        shell.renew = lambda: self._apart_from_users_services(following())
        if shell.services.supplied and self.job.source not in (PLANNER, CRITIC):  # those two run no commands
            self._prepare_services(shell, workspace)
        return shell

    def _prepare_services(self, shell: Shell, workspace: Workspace) -> None:
        """The journal holds no service's data. So a job that starts again migrates once its files are back."""

        def migrate(restarted: bool) -> str:
            """Returns what the agent should be told."""
            result = shell.migrate(self.settings.setup_timeout)
            shell.services_at_once = False
            return render("services_note", restarted=restarted, failure="" if result.ok else result.output)

        if self.journal.replaying and not self.run.replays:
            shell.before_next_command = lambda: migrate(restarted=True)
        elif shell.environment.declared.migrations:
            note = migrate(restarted=False)
            workspace.restore(workspace.touched())  # what the step wrote is no part of the agent's change
            shell.before_next_command = lambda: note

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
