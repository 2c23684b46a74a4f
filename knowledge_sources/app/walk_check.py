"""Judges one walk-through. The user's must work. The planner's may be replaced, or be left out if it cannot be run."""

from dataclasses import dataclass

from blackboard.errors import UsageError
from blackboard.model.contracts import Contract
from blackboard.model.requirements import Criterion, Requirement
from blackboard.model.run import Attempt, Evidence, Failure, Inspection, State
from blackboard.model.walk_through import Step, WalkRecord, title_of_walk
from blackboard.store.screenshots import keep_screenshot
from gates.app.walk_through import Played
from gates.app.wire import Departure
from gates.core.result import Unfinished
from knowledge_sources.app.readiness import APP_FIX, readiness
from knowledge_sources.app.walk_blame import WalkBlame
from knowledge_sources.app.walks import BROWSE, plan_of, play_on, steps_in_force
from knowledge_sources.prompting import fenced, render
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import TESTER
from knowledge_sources.verification.acceptance import critic_finds_wrong, ruling_against, with_critics_advice
from knowledge_sources.verification.owed import CONTRACTS, Debts


@dataclass(frozen=True)
class WalkCheck:
    work: Work
    debts: Debts
    requirement: Requirement
    criterion: Criterion

    def judge(self, inspection: Inspection, commit: str, author: Attempt | None) -> None:
        """Add its evidence and its failures to the inspection."""
        evidence = Evidence(node=self.requirement.id, criterion=self.criterion.title, met=None)
        steps = steps_in_force(self.work, self.requirement, self.criterion)
        ruling = ruling_against(self.work, self.requirement, self.criterion.title)
        if ruling:
            evidence.detail = f"The critic found this check wrong: {ruling.reason} "
            evidence.detail += f"In its place, {title_of_walk(steps)}: " if steps else ""
        played = self._play(steps, commit, evidence) if steps else None
        if not played:
            evidence.waived = True
            inspection.evidence.append(evidence)
            return
        before = self._on_base(steps)
        departures = self._new_departures(played, before)
        failures = self._failures(steps, played, departures)
        is_own_failure = any(failure.blocks for failure in failures) and played.started and not departures
        if is_own_failure and not ruling and self._is_found_wrong(failures[0], author):
            self.judge(inspection, commit, author)
            return
        evidence.met = not failures
        evidence.detail += _outcome(played, departures, before)
        evidence.walk = self._record(played, before)
        inspection.evidence.append(evidence)
        inspection.failures += [with_critics_advice(self.work, self.requirement, each) for each in failures]
        for gate in (gate for gate in inspection.gates if gate.name == CONTRACTS):
            gate.unchecked = [part for part in gate.unchecked if part not in played.wire.checked]

    def _play(self, steps: list[Step], commit: str, evidence: Evidence) -> Played | None:
        """None if it cannot be run, which is no task's fault. For one of the user's, the run then stops."""
        work = self.work
        try:
            played = play_on(work, commit, plan_of(steps), self._contracts)
            may_yet_start = any(task.assignee != TESTER for task in self.debts.pending)
            if played.started or may_yet_start or not readiness(work).start_failure:
                return played
            why = f"The app starts neither with the change nor without. {played.failure}\n{APP_FIX}"
        except Unfinished as cause:
            why = str(cause)
        if work.run.is_users(self.requirement):
            raise UsageError(
                f"A `browse` criterion of {self.requirement.id} cannot be run. {why}\nThen `maestro resume`."
            )
        evidence.detail += why
        return None

    @property
    def _contracts(self) -> list[Contract]:
        return self.debts.contracts if self.work.settings.qa_gates.contracts else []

    def _on_base(self, steps: list[Step]) -> Played:
        if failure := readiness(self.work).start_failure:
            return Played(started=False, failure=failure)
        saved = [contract for contract in self._contracts if contract.saved]
        try:
            return play_on(self.work, self.work.run.base, plan_of(steps), saved, keeps_failure=True)
        except Unfinished as cause:
            raise UsageError(f"A walk-through cannot be run: {cause}\nFix that, then `maestro resume`.") from cause

    def _new_departures(self, played: Played, before: Played) -> list[Departure]:
        """The run does not answer for what the base already did against a contract that came with it."""
        old = {departure.key for departure in before.wire.departures}
        return [departure for departure in played.wire.departures if departure.key not in old]

    def _failures(self, steps: list[Step], played: Played, departures: list[Departure]) -> list[Failure]:
        blame = WalkBlame(self.work, self.debts, self.requirement, self.criterion.title)

        def failure(cause: str) -> Failure:
            message = render("walk_failure", node=self.requirement.id, cause=cause, steps=steps, played=played)
            return Failure(source=BROWSE, subject=self.criterion.title, message=message)

        if departures:
            return [blame.for_departure(failure(each.message), each) for each in departures]
        return [blame.for_steps(failure(played.failure), played)] if played.failure else []

    def _is_found_wrong(self, failure: Failure, author: Attempt | None) -> bool:
        question = "The planner's walk-through fails, though the gates pass. Is the walk-through wrong?"
        detail = f"{self.criterion}\n{fenced(failure.message)}"
        title = self.criterion.title
        return critic_finds_wrong(self.work, self.requirement, title, author, question, detail, is_about_steps=True)

    def _record(self, played: Played, before: Played) -> WalkRecord:
        is_final = self.work.run.state is State.CHECK
        return WalkRecord(
            before=keep_screenshot(self.work.board, before.screenshot, always=is_final),
            after=keep_screenshot(self.work.board, played.screenshot, always=is_final),
            on_base=before.failure.partition("\n")[0],
            traffic=played.traffic,
            output=played.output,
        )


def _outcome(played: Played, departures: list[Departure], before: Played) -> str:
    if causes := [*(departure.message for departure in departures), *filter(None, [played.failure])]:
        return causes[0].partition("\n")[0]
    return "it works, and fails on the base" if before.failure else "it works, as it does on the base"
