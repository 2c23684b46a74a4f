"""Checks, on a worker and before execution agents are paid, that the run can be carried out there."""

import threading
from collections.abc import Iterator
from contextlib import suppress

from redis import RedisError

from blackboard.errors import MaestroError, UsageError
from blackboard.model.requirements import Requirement
from blackboard.model.run import Run
from blackboard.store.transaction import Change, Reader, Transaction
from harness.budget import AgentStopped
from harness.environment.declared.description import DeclaredEnvironment
from harness.environment.services.supply import supply
from harness.policy.settings import Policy
from harness.sandbox.registry import open_sandbox
from harness.sandbox.threads import meanwhile
from knowledge_sources.agent.llm.model import check_model
from knowledge_sources.agent.outside_program import Program
from knowledge_sources.agent.program_launch import launch_of
from knowledge_sources.app.readiness import check_app
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import PLANNER, PREFLIGHT, REVIEWER, Settings
from knowledge_sources.setup_agent import agent as setup_agent
from knowledge_sources.setup_agent.proposal import SetupProposal, keep_proposal, kept_file, kept_proposal
from knowledge_sources.source import AGENT_QUEUE, Bid
from knowledge_sources.verification.baseline import watch_base_tests

_ADVICE = (
    "No execution agent was started. `maestro doctor --tests` tries the tests again. Set what they need in the config "
    "(`tools`, `services`, `env`, `setup`, `qa_gates.commands`), or go without them: `qa_gates: {test_runner: false}`."
)


def agents_at_work(settings: Settings, policy: Policy, tasks: list[Requirement] | None) -> list[str]:
    """The agents that the run will need. `tasks` are the open tasks of the user's plan, if there is one."""
    executors = settings.executors(policy)
    if tasks is None:
        names = [PLANNER, *executors]
    else:
        names = [task.assignee for task in tasks] if all(task.assignee for task in tasks) else executors
    return [name for name in dict.fromkeys([*names, REVIEWER]) if settings.agent(name).enabled]


def agents_with_models(settings: Settings, policy: Policy, tasks: list[Requirement] | None) -> list[str]:
    return [name for name in agents_at_work(settings, policy, tasks) if not settings.agent(name).is_program]


class Preflight:
    name = PREFLIGHT
    queue = AGENT_QUEUE
    watches: tuple[str, ...] = ("run",)

    def precondition(self, board: Reader, run: Run) -> Iterator[Bid]:
        if not run.prepared:
            yield Bid(job=PREFLIGHT)

    def act(self, work: Work) -> Change:
        """The run is marked as prepared in mid-job, as soon as the base's tests are seen to run."""
        work.transport.obtain()
        if work.run.prepared:  # a takeover. The job `base`, or the first gate, runs the tests.
            return lambda tx: None
        open_sandbox(work.settings.sandbox, work.settings.limits)
        with meanwhile(lambda: _bring_up(work)):  # The check takes seconds if litellm is still loading.
            _check_agents(work)
        return lambda tx: None


def _check_agents(work: Work) -> None:
    """Raise UsageError unless every agent can be called. Whatever leads to a paid call does this first."""
    for agent in _agents(work):
        check_model(work.settings, agent)
        if work.settings.agent(agent).is_program:
            launch_of(work.settings, agent)


def _bring_up(work: Work) -> None:
    kept = None if work.run.replays else kept_proposal(work.run.repo)
    if kept and not kept.objection(work.settings) and not _Start(work, kept).attempt():
        return
    if cause := _Start(work).attempt():
        proposal = _ask_setup_agent(work, cause)
        keep_proposal(work.run.repo, proposal)
        if cause := _Start(work, proposal).attempt():
            raise cause


def _agents(work: Work) -> list[str]:
    tasks = work.board.tree().unfinished() if work.run.user_planned else None
    return [] if work.run.replays else agents_at_work(work.settings, work.policy, tasks)


def _ask_setup_agent(work: Work, cause: MaestroError) -> SetupProposal:
    """Raises `cause` unless the agent finds settings that work."""
    if not setup_agent.is_available(work):
        raise cause
    _check_agents(work)
    work.log_now("NOTICE", note="The project's tests do not run with what was detected. The set-up agent takes over.")
    try:
        return setup_agent.find_settings(work, str(cause))
    except (AgentStopped, UsageError) as stop:
        raise type(cause)(f"{cause}\nThe set-up agent found no settings that work: {stop}") from stop


class _Start:
    """One try at bringing the project up, with the run's settings and perhaps the set-up agent's."""

    def __init__(self, work: Work, proposal: SetupProposal | None = None) -> None:
        self._work = work.with_settings(proposal.under(work.settings)) if proposal else work
        self._proposal = proposal
        self._released = False
        self._lock = threading.Lock()

    def attempt(self) -> MaestroError | None:
        """Why the project cannot be brought up. None if the run has been marked as prepared."""
        work = self._work
        try:
            work.dependencies.prepare()
            self._announce(work.environment(work.run.base).declared)
        except UsageError as error:
            return error
        for agent in _agents(work):
            if work.settings.agent(agent).is_program:
                Program(work, agent)
        self._notify(check_app(work))
        if not work.settings.qa_gates.test_runner or work.run.plan_only or work.run.replays:
            self._release()
            return None
        may_go_on = threading.Event()

        def release_early() -> None:
            with suppress(MaestroError, RedisError):  # The release below raises it.
                self._release()

        def on_running() -> None:
            if not may_go_on.is_set():
                may_go_on.set()
                # The release may wait for litellm, and the tests' results should not wait with it.
                threading.Thread(target=release_early, daemon=True).start()

        causes = watch_base_tests(work, on_running)
        reports = [f"The tests of {project} cannot be run: {cause}" for project, cause in causes.items()]
        if not may_go_on.is_set():
            return UsageError("\n".join([*reports, _ADVICE]))
        self._release()
        self._notify(reports)
        return None

    def _announce(self, declared: DeclaredEnvironment) -> None:
        """Fetch the services, and name what is missing."""
        supplied = supply(declared.services, self._work.sandbox)
        for service in supplied.services:
            self._work.log_now("SERVICE", service.settings.name, note=str(service))
        self._notify([*declared.problems, *supplied.notices])

    def _notify(self, notices: list[str]) -> None:
        if notices:
            self._work.board.write(lambda tx: _add_notices(tx, notices))

    def _release(self) -> None:
        def ready(tx: Transaction) -> None:
            run = tx.run()
            run.prepared = True
            if self._proposal:
                run.settings = self._work.settings.model_dump(mode="json")
                where = f"They are kept in {kept_file(run.repo)}. Put them in .maestro/config.yaml to share them."
                _add_notices(tx, [f"The set-up agent's settings are in use:\n{self._proposal.as_config()}\n{where}"])
            tx.log("RUN_READY", note=f"sandbox: {self._work.sandbox.name}")

        with self._lock:
            if not self._released:
                _check_agents(self._work)
                self._work.board.write(ready)
                self._released = True


def _add_notices(tx: Transaction, notices: list[str]) -> None:
    run = tx.run()
    for notice in notices:
        if notice not in run.notices:
            run.notices = [*run.notices, notice]
            tx.log("NOTICE", note=notice)
