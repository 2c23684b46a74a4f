"""An outside program in an agent's place. It changes files, or hands in its answer as one."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from blackboard.errors import InfrastructureError, UsageError
from blackboard.model.run import GAVE_UP, Attempt, AttemptStatus, Failure
from harness.actions.change_filter import MAX_FILE_BYTES
from harness.actions.edits import read_entry
from harness.actions.harness import FileState, Harness
from harness.budget import AgentStopped, BudgetTracker
from harness.egress.network import Network
from harness.egress.rules import EgressRules, Rule
from harness.environment.host_programs import lend_program, programs_of
from harness.environment.host_tools import host_tools
from harness.sandbox.process import KEPT_BYTES
from harness.sandbox.protocol import Result
from knowledge_sources.agent.program_launch import launch_of
from knowledge_sources.agent.program_reports import report_of
from knowledge_sources.presets import presets
from knowledge_sources.prompting import cut, render
from knowledge_sources.runtime.work import Work

ANSWER_FILE = "maestro-answer.json"  # in the workspace, as some programs write nowhere else

_BUDGET = "budget"
_LONGEST_SUMMARY = 2000
_LONGEST_TRANSCRIPT = 16_000_000


class Handover(BaseModel):
    """How an agent's work on an attempt ended, or one run of an outside program."""

    summary: str
    explanation: str = ""
    commit_message: str = ""
    failures: list[Failure] = []
    files: dict[str, FileState] = {}
    transcript: str = ""  # all that a program printed
    answer: str | None = None  # the file that it handed in
    service_error: str = ""  # why it could not use its model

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
        settings = work.settings.agent(agent)
        self._work = work
        self._agent = agent
        self._block = f"agents.{agent}"
        self._preset = "" if settings.command else settings.preset
        self._launch = launch_of(work.settings, agent)
        self._variables = self._launch.variables
        hosts = [*self._launch.hosts, *work.policy.of(agent).network.allow]
        self._rules = EgressRules([*hosts, *Rule.of_urls(self._launch.addresses)])
        self._mounts = [Path(os.path.normpath(Path(mount).expanduser())) for mount in settings.mounts]
        self._answer: str | None = None
        self._is_lent = False
        for mount in self._mounts:
            if not mount.exists():
                raise UsageError(f"{self._block}.mounts names {mount}, which does not exist where the worker runs.")
        if not self._is_installed():
            missing = f"{self._launch.program}, which is not installed where the worker runs"
            if self._preset:
                raise UsageError(f"{agent} is to be {missing}. Install it: {presets()[self._preset].install}")
            raise UsageError(f"{self._block}.command starts {missing}.")

    def _is_installed(self) -> bool:
        name = self._launch.program
        in_project = "/" in name and not name.startswith("/")
        if in_project or shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *host_tools().path])):
            return True
        lent = self._work.environment(self._work.run.base).dependencies.values()
        return any(shutil.which(name, path=each / end) for each in lent for end in ("bin", ".bin"))

    def run(
        self, harness: Harness, budget_tracker: BudgetTracker, task: str, number: int, prompt: str, schema: str = ""
    ) -> Handover:
        """Run it once, and book what it used. With a `schema`, it is to hand in a file."""
        budget_tracker.check_time()
        name = self._launch.program
        variables = {"MAESTRO_ROLE": self._agent, "MAESTRO_TASK_ID": task, "MAESTRO_ATTEMPT": str(number)}
        variables["MAESTRO_PROMPT_FILE"] = str(harness.shell.give("prompt.md", prompt + "\n"))
        if schema:
            variables["MAESTRO_SCHEMA_FILE"] = str(harness.shell.give("schema.json", schema))
            variables["MAESTRO_ANSWER_FILE"] = str(harness.shell.root / ANSWER_FILE)
        title = self._preset or " ".join(self._launch.command)
        ran = harness.admit(title, lambda: self._start(harness, variables, budget_tracker.seconds_left()))
        result = ran.result
        report = report_of(self._preset, result.output)
        if report.tokens.read or report.cost:
            self._work.journal.defer(budget_tracker.settle(report.tokens, report.cost))
            self._work.journal.log("MODEL_CALL", name, note=str(report.tokens))
        said = cut(_storable(report.said).strip(), _LONGEST_SUMMARY) or result.tail(500)
        # A program can explain itself only by what it prints.
        handover = Handover(summary=said or f"{name} ran, and printed nothing.", explanation=said, answer=self._answer)
        handover.failures = [Failure(source="harness", message=f"Undone: {why}", advice=True) for why in ran.undone]
        if not result.ok:
            message = f"{name} ended with {result.ending}:\n{said if report.said else result.tail()}"
            handover.failures.append(Failure(source="agent", message=message))
        if report.error and not result.stopped:
            handover.service_error = f"{name} could not use its model: {cut(_storable(report.error), 500).rstrip('. ')}"
        try:
            budget_tracker.check_time()
        except AgentStopped as cause:
            handover = Handover.stopped(self._agent, cause)
        handover.files = harness.take_changes()  # What it wrote before it was stopped is part of the record too.
        handover.transcript = cut(result.output, _LONGEST_TRANSCRIPT)
        return handover

    def _start(self, harness: Harness, variables: dict[str, str], seconds: float) -> Result:
        shell = harness.shell
        command = self._launch.command
        shell.network = Network(self._rules, self._log, f"{self._block}.hosts in the config")
        shell.visible += self._mounts
        if not self._is_lent:  # Only before its first run, which could leave links in the scratch folder.
            for name in programs_of(command):
                lend_program(shell, name)
            self._is_lent = True
        printed = bytearray()
        result = shell.run(command, timeout=seconds, env=self._variables.values | variables, on_output=printed.extend)
        if len(printed) > 2 * KEPT_BYTES:  # The sandbox kept only its ends.
            notes = re.findall(r"\n\[Maestro refused .*\]", result.output)
            result = replace(result, output=printed.decode(errors="replace") + "".join(notes))
        if "MAESTRO_ANSWER_FILE" in variables:
            answer = shell.collect(harness.workspace.root / ANSWER_FILE)
            self._answer = None if answer is None else self._variables.hidden(answer.decode("utf-8-sig", "replace"))
        if leaks := self._leaks(harness):
            harness.workspace.restore(leaks)
            result = replace(result, stopped=f"the value of one of its variables in {', '.join(leaks)} (undone)")
        return self._variables.redact(result)

    def _log(self, action_type: str, target: str, **fields: str) -> None:
        """Log with the program's keys masked. Some providers take the key in a request's path."""
        hidden = self._variables.hidden
        self._work.journal.log(action_type, hidden(target), **{name: hidden(text) for name, text in fields.items()})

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


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def journalled(work: Work, harness: Harness, run: Callable[[], Handover]) -> Handover:
    """A program's run, as a step. One that could not use its model stops the job, and runs again on resuming."""
    while True:
        replayed = work.journal.replaying
        handover = work.journal.step(Handover, run)
        if not handover.service_error:
            break
        if not replayed:
            raise InfrastructureError(f"{handover.service_error}. Check its token and its limits, then resume.")
    if replayed:
        harness.redo(handover.files)
    return handover


def run_program(work: Work, budget_tracker: BudgetTracker, harness: Harness, attempt: Attempt, prompt: str) -> Handover:
    """Run the outside program as an execution agent, and return how its work ended."""
    settings = work.settings.agent(attempt.agent)
    if not settings.command:
        prompt = render("program_task", task=prompt, name=attempt.agent, agent=settings)

    def run() -> Handover:
        return Program(work, attempt.agent).run(harness, budget_tracker, attempt.task, attempt.number, prompt)

    return journalled(work, harness, run)
