"""The journal of a job in a replay: models answer from the original run's record, and tools really run again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from blackboard.errors import MaestroError
from blackboard.model.jobs import Job, JobStatus
from blackboard.store.board import Blackboard
from blackboard.store.journal import Journal, M, recorded_steps
from harness.budget import AgentStopped
from knowledge_sources.source import AGENT_QUEUE

_FROM_RECORD = ("Reply", "Handover")  # of a model, and of an outside agent


class Diverged(MaestroError):
    exit_code = 1


class ReplayJournal(Journal):
    def __init__(self, board: Blackboard, job: str, original: str) -> None:
        super().__init__(board, job)
        self._original = replace(board, run_id=original)
        self._records: dict[str, list[dict[str, Any]]] = {}
        self._script = self._record_of(job)

    @property
    def replaying(self) -> bool:
        upcoming = self._script[self.position : self.position + 1]
        return super().replaying or any(step["kind"] in _FROM_RECORD for step in upcoming)

    def step(self, kind: type[M], produce: Callable[[], M]) -> M:
        return super().step(kind, lambda: self._again(kind, produce))

    def _again(self, kind: type[M], produce: Callable[[], M]) -> M:
        place = f"Step {self.position + 1} of job {self._job}"
        if self.position >= len(self._script):
            if self._original.find(Job, self._job):  # so it was in the original, if a budget stopped it here
                raise AgentStopped("its record ends here")
            raise Diverged(f"{place} differs: the original run had no such job.")
        recorded = self._script[self.position]
        if recorded["kind"] != kind.__name__:
            raise Diverged(f"{place} differs: it was a {recorded['kind']}, and is now a {kind.__name__}.")
        self._await_turn(recorded["at"])
        if kind.__name__ in _FROM_RECORD:
            return kind.model_validate(recorded["value"])
        value = produce()
        before = recorded["value"].get("files") or {}
        now = value.model_dump(mode="json").get("files") or {}
        if paths := sorted(path for path in before.keys() | now.keys() if before.get(path) != now.get(path)):
            tool = recorded["value"].get("tool", kind.__name__)
            raise Diverged(f"{place} differs: `{tool}` left other content in {', '.join(paths[:10])}.")
        return value

    def _await_turn(self, moment: float) -> None:
        """Wait until other jobs have taken their earlier steps.

        Agents see each other's contract writes, so the order matters.
        """
        while True:
            (latest,) = self._board.latest_events(1)
            if not self._others_are_due(moment):
                return
            self._board.events(latest.cursor, count=1, wait=1)
            self._board.write(lambda _: None)  # raises once this job is cancelled

    def _others_are_due(self, moment: float) -> bool:
        for job in self._board.all(Job):
            active = job.status is JobStatus.RUNNING or (job.status is JobStatus.QUEUED and job.queue == AGENT_QUEUE)
            if active and job.id != self._job:
                (done,) = self._board.read([], ["LLEN", self._board.key(f"journal:{job.id}")])
                if any(step["at"] < moment for step in self._record_of(job.id)[done : done + 1]):
                    return True
        return False

    def _record_of(self, job: str) -> list[dict[str, Any]]:
        if job not in self._records:
            self._records[job] = recorded_steps(self._original, job)
        return self._records[job]
