"""All that a knowledge source has at hand during one job."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from blackboard.errors import NeedsPerson
from blackboard.model.entity import to_json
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
from harness.environment.grants import with_grants
from harness.environment.project_environment import Environment
from harness.environment.services.shell_services import apart_from
from harness.environment.shell import Shell
from harness.git.transport import CommitTransport
from harness.git.workspace import Workspace
from harness.policy.gate_network import hosts_for_gates
from harness.sandbox.opened import OpenedSandbox
from harness.sandbox.protocol import Sandbox
from harness.sandbox.registry import open_sandbox
from knowledge_sources.prompting import render
from knowledge_sources.runtime.shared_result_cache import SharedResultCache
from knowledge_sources.settings import Settings, policy_of, settings_of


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

    def with_settings(self, settings: Settings) -> Self:
        """The same job under other settings than the run's."""
        other = copy(self)
        other.settings = settings
        for name in ("gate_environment", "dependencies"):
            vars(other).pop(name, None)
        return other

    def acting_as(self, agent: str) -> Self:
        """The same job, with another agent's model, policy and budget."""
        other = copy(self)
        other.job = self.job.model_copy(update={"source": agent})
        other.board = self.board.acting_as(agent, self.job.id)
        other.journal = Journal(other.board, self.job.id)
        return other

    @cached_property
    def sandbox(self) -> Sandbox:
        return open_sandbox(self.settings.sandbox, self.settings.limits)

    @cached_property
    def gate_environment(self) -> GateEnvironment:
        store = self.transport.obtain()
        cache = SharedResultCache(self.board, self.dependencies.stamp() + self._environment_stamp())
        sandbox = OpenedSandbox(self.sandbox, self._gate_hosts, log=self.journal.log)
        app = self.dependencies.declared.app
        if app and not app.is_configured and not sandbox.confines:  # It could migrate a database of the user's.
            app = None
        return GateEnvironment(store, sandbox, self.environment, self.settings.qa_gates, cache, app)

    def _environment_stamp(self) -> str:
        """A value that changes when the set-up agent or a person's approval changes the environment in mid-run."""
        settings = self.settings.model_dump(include={"tools", "services", "env", "setup", "app"})
        return digest(to_json([settings, self.settings.qa_gates.commands, self._grants]))

    @cached_property
    def _grants(self) -> list[dict[str, list[str]]]:
        approvals = sorted((self.original or self.board).all(Approval), key=lambda approval: approval.id)
        return [each.grants for each in approvals if each.grants and each.decision is Decision.APPROVED]

    @cached_property
    def _gate_hosts(self) -> list[str]:
        return hosts_for_gates(self.policy, self.settings.executors(self.policy))

    @property
    def gates_are_isolated(self) -> bool:
        """Whether two gate commands share nothing, such as a port or a database of the user's."""
        return self.sandbox.confines and not self._gate_hosts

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
        return self._adjusted(self.dependencies.environment(commit))

    def _adjusted(self, environment: Environment) -> Environment:
        """The environment with what a person has approved, and without the services that the user runs themselves."""
        environment = with_grants(environment, self._grants)
        opened = [*self._gate_hosts, *self.policy.of(self.job.source).network.allow]
        return replace(environment, declared=apart_from(environment.declared, opened))

    def shell(self, workspace: Workspace, commit: str) -> Shell:
        """A shell for this job's agent, in a workspace that holds `commit`."""
        shell = Shell.on(workspace, self.sandbox, self.environment(commit))
        shell.network = Network(EgressRules(self.policy.of(self.job.source).network.allow), self.journal.log)
        following = self.dependencies.following(workspace, commit)
        shell.renew = lambda: self._adjusted(following())
        if shell.services.supplied:
            self._prepare_services(shell, workspace)
        return shell

    def _prepare_services(self, shell: Shell, workspace: Workspace) -> None:
        """Migrate now for an execution agent, and before the first command for one that may run none.

        The journal holds no service's data, so a job that starts again migrates once its files are back.
        """

        def migrate(restarted: bool) -> str:
            """Returns what the agent should be told."""
            result = shell.migrate(self.settings.setup_timeout)
            shell.services_at_once = False
            failure = "" if result.ok else result.output
            return render("services_note", services=shell.services.supplied, restarted=restarted, failure=failure)

        if self.journal.replaying and not self.run.replays:
            shell.before_next_command = lambda: migrate(restarted=True)
        elif self.job.source not in self.settings.executors(self.policy):
            shell.before_next_command = lambda: migrate(restarted=False)
        else:
            note = migrate(restarted=False)
            workspace.restore(workspace.touched())  # what the step wrote is no part of the agent's change
            shell.before_next_command = lambda: note

    def budget_tracker(self, account: str) -> BudgetTracker:
        budget = self.policy.of(self.job.source).budget
        return BudgetTracker(self.board, account, self.run.epoch, budget, self.settings.max_cost)

    def ask(self, question: str, detail: str = "", grants: dict[str, list[str]] | None = None) -> Approval:
        """A person's decision on this one step. Until there is one the job waits, and other jobs go on."""
        step = f"{self.job.id} {self.journal.position} {question} {detail}"
        id, original_id = (digest(f"{run} {step}")[:8] for run in (self.board.run_id, self.run.replays))
        new = Approval(id=id, job=self.job.id, agent=self.job.source, question=question, detail=detail)
        new.grants = grants or {}
        if self.original and (given := self.original.find(Approval, original_id)):
            new.decision = given.decision
            new.answer = given.answer
        told = self.original.run().instructions if self.original else []
        notes = [each for each in told if each.origin == original_id]

        def put(tx: Transaction) -> Approval:
            if not tx.find(Approval, id):
                tx.log("APPROVAL_REQUEST", id, note=question)
                if notes:
                    tx.run().instructions += notes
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
