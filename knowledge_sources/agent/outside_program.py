"""An outside program as an execution agent."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from blackboard.errors import UsageError
from blackboard.model.run import GAVE_UP, Attempt, AttemptStatus, Failure
from harness.actions.change_filter import MAX_FILE_BYTES
from harness.actions.edits import read_entry
from harness.actions.harness import FileState, Harness
from harness.budget import AgentStopped, BudgetTracker
from harness.egress.network import Network
from harness.egress.rules import EgressRules
from harness.environment.host_programs import lend_program, programs_of
from harness.environment.host_tools import host_tools
from harness.environment.variables import Variables
from harness.sandbox.protocol import Result
from knowledge_sources.runtime.work import Work

_BUDGET = "budget"


class Handover(BaseModel):
    """How an agent's work on an attempt ended."""

    summary: str
    explanation: str = ""
    failures: list[Failure] = []
    files: dict[str, FileState] = {}

    @classmethod
    def stopped(cls, agent: str, cause: AgentStopped) -> Self:
        summary = f"{agent} was stopped: {cause}"
        return cls(summary=summary, failures=[Failure(source=_BUDGET, message=summary)])

    @classmethod
    def given_up(cls, agent: str, reason: str) -> Self:
        summary = f"{agent} gave up: {reason}"
        return cls(summary=summary, failures=[Failure(source=GAVE_UP, message=summary)])

    @property
    def status(self) -> AttemptStatus:
        if any(failure.source in (_BUDGET, GAVE_UP) for failure in self.failures):
            return AttemptStatus.STOPPED
        return AttemptStatus.REJECTED if any(failure.blocks for failure in self.failures) else AttemptStatus.SUBMITTED


class Program:
    def __init__(self, work: Work, agent: str) -> None:
        """Raises UsageError if this machine lacks something that the agent's settings name."""
        self._settings = work.settings.agent(agent)
        self._block = f"agents.{agent}"
        self._variables = Variables.named(self._settings.env, f"{self._block}.env")
        self._journal = work.journal
        self._rules = EgressRules([*self._settings.hosts, *work.policy.of(agent).network.allow])
        self._mounts = [Path(os.path.normpath(Path(mount).expanduser())) for mount in self._settings.mounts]
        for mount in self._mounts:
            if not mount.exists():
                raise UsageError(f"{self._block}.mounts names {mount}, which does not exist where the worker runs.")
        name = self._settings.command[0]
        lent = work.environment(work.run.base).dependencies.values()
        path = [*os.get_exec_path(), *host_tools().path, *(str(each / end) for each in lent for end in ("bin", ".bin"))]
        in_project = "/" in name and not name.startswith("/")
        if not in_project and not shutil.which(name, path=os.pathsep.join(path)):
            raise UsageError(f"{self._block}.command starts {name}, which is not installed where the worker runs.")

    def run(self, harness: Harness, attempt: Attempt, prompt: str, seconds: float) -> Result:
        shell = harness.shell
        shell.network = Network(self._rules, self._log, f"{self._block}.hosts in the config")
        shell.visible += self._mounts
        for name in programs_of(self._settings.command):
            lend_program(shell, name)
        task = {
            "MAESTRO_TASK_ID": attempt.task,
            "MAESTRO_ATTEMPT": str(attempt.number),
            "MAESTRO_PROMPT_FILE": str(shell.give("prompt.md", prompt + "\n")),
        }
        result = shell.run(self._settings.command, timeout=seconds, env=self._variables.values | task)
        if leaks := self._leaks(harness):
            harness.workspace.restore(leaks)
            result = replace(result, stopped=f"the value of one of its variables in {', '.join(leaks)} (undone)")
        return self._variables.redact(result)

    def _log(self, action_type: str, target: str, **fields: str) -> None:
        """Some providers take the key in the path."""
        hidden = self._variables.hidden
        self._journal.log(action_type, hidden(target), **{name: hidden(text) for name, text in fields.items()})

    def _leaks(self, harness: Harness) -> list[str]:
        """The changed files that hold one of its keys. They must reach neither the record nor a commit."""
        secrets = [os.fsencode(secret) for secret in self._variables.secrets.values()]
        workspace = harness.workspace
        leaks = []
        for path in filter(workspace.holds, workspace.touched() if secrets else []):
            full = workspace.root / path
            if full.is_symlink() or (os.access(full, os.R_OK) and full.stat().st_size <= MAX_FILE_BYTES):
                new = os.fsencode(path) + read_entry(full)[1]
                old = workspace.checkpointed(path) or b""
                if any(secret in new and secret not in old for secret in secrets):
                    leaks.append(path)
        return leaks


def run_program(work: Work, budget_tracker: BudgetTracker, harness: Harness, attempt: Attempt, prompt: str) -> Handover:
    name = work.settings.agent(attempt.agent).command[0]

    def run() -> Handover:
        budget_tracker.check_time()
        program = Program(work, attempt.agent)
        title = " ".join(work.settings.agent(attempt.agent).command)
        ran = harness.admit(title, lambda: program.run(harness, attempt, prompt, budget_tracker.seconds_left()))
        try:
            budget_tracker.check_time()
        except AgentStopped as cause:  # what it wrote until then is part of the record
            return Handover.stopped(attempt.agent, cause).model_copy(update={"files": harness.take_changes()})
        failures = [Failure(source="harness", message=f"Undone: {why}", advice=True) for why in ran.undone]
        if not ran.result.ok:
            message = f"{name} ended with {ran.result.ending}:\n{ran.result.tail()}"
            failures.append(Failure(source="agent", message=message))
        summary = ran.result.tail(500) or f"{name} ran, and printed nothing."
        explanation = ran.result.tail(500)  # A program can explain itself only by what it prints.
        return Handover(summary=summary, explanation=explanation, failures=failures, files=harness.take_changes())

    replayed = work.journal.replaying
    handover = work.journal.step(Handover, run)
    if replayed:
        harness.redo(handover.files)
    return handover
