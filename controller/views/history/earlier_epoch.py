"""The blackboard as an earlier epoch left it: the snapshot that ended the epoch, and the log up to that write."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile
from typing import cast

from blackboard.model.contracts import Contract
from blackboard.model.entity import Entity
from blackboard.model.events import Event
from blackboard.model.jobs import Job, JobStatus
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus, Epoch, EpochOutcome, Run
from blackboard.store.board import Blackboard
from blackboard.store.reader import E
from blackboard.store.snapshots import Snapshot, unlanded_id
from controller.views.log_pages import forwards

NOT_RECORDED = (
    "An earlier release ran this epoch, and took no snapshot of it. Its spending, notes and changes to the plan are "
    "not on record, and an attempt that was kept shows the results of its latest gates."
)


def as_of(board: Blackboard, epoch: int | None) -> Blackboard:
    """The board as that epoch left it. With none, or one that is under way, the board as it is."""
    if epoch is None or board.get(Epoch, str(epoch)).outcome is EpochOutcome.OPEN:
        return board
    return Past(board, epoch)


class Past(Blackboard):
    def __init__(self, board: Blackboard, number: int) -> None:
        super().__init__(board.redis, board.run_id)
        own = board.find(Snapshot, str(number)) or board.find(Snapshot, unlanded_id(number))
        self._snapshot = own or _snapshot_before(board, number)
        self.is_recorded = own is not None
        self.last_event = _last_event(board, number, self._snapshot.after)
        ended = datetime.fromisoformat(self.last_event.timestamp).timestamp() + 0.001  # The log drops microseconds.
        run = self._snapshot.run()
        run.epoch = number
        run.ended = run.ended or ended
        self._known: dict[type[Entity], Sequence[Entity]] = {Run: [run], Job: _jobs_until(board, ended)}
        if not own:
            self._reconstruct(board, number)

    def all(self, kind: type[E]) -> list[E]:
        if kind not in self._known:
            self._known[kind] = self._snapshot.all(kind)
        return cast(list[E], self._known[kind])

    def ids(self, kind: type[Entity]) -> list[str]:
        return [each.id for each in self.all(kind)]

    def many(self, kind: type[E], ids: Sequence[str]) -> list[E]:
        known = {each.id: each for each in self.all(kind)}
        return [known[id] for id in ids if id in known]

    def latest_events(self, count: int, before: str = "") -> list[Event]:
        time, sequence = self.last_event.cursor.split("-")
        return super().latest_events(count, before or f"{time}-{int(sequence) + 1}")

    def _reconstruct(self, board: Blackboard, number: int) -> None:
        """For a rolled-back epoch that has no snapshot: add its own attempts and findings to the one before."""
        epoch = board.get(Epoch, str(number))
        attempts = board.many(Attempt, list(dict.fromkeys(job.subject for job in self.all(Job))))
        self._known[Epoch] = [each for each in board.all(Epoch) if int(each.id) <= number]
        self._known[Contract] = epoch.contracts_before
        self._known[Attempt] = attempts
        for attempt in attempts:
            task = self.find(Requirement, attempt.task)
            if task and attempt.id in epoch.attempts.values():
                _roll_back(epoch, task, attempt)
        self.tree().settle_parents()


def _snapshot_before(board: Blackboard, number: int) -> Snapshot:
    earlier = [id for id in board.ids(Snapshot) if id.isdigit() and int(id) < number]
    return board.get(Snapshot, max(earlier, key=int, default="0"))


def _last_event(board: Blackboard, number: int, after: str) -> Event:
    """The last event of the write that ended the epoch."""
    endings = {("EPOCH_COMMIT", f"epoch {number}"), ("ROLLBACK", f"epoch {number}"), ("SNAPSHOT", unlanded_id(number))}
    events = forwards(board, after)
    ending = next((event for event in events if (event.action_type, event.target) in endings), None)
    if not ending:
        return board.latest_events(1)[0]
    return [ending, *takewhile(lambda event: event.ssot_version == ending.ssot_version, events)][-1]


def _jobs_until(board: Blackboard, moment: float) -> list[Job]:
    """The jobs as they stood at that moment.

    Snapshots hold no jobs, and need not: one that is done never changes again.
    """
    jobs = [job for job in board.all(Job) if 0 < job.started <= moment]
    for job in jobs:
        if not 0 < job.ended <= moment:
            job.status = JobStatus.RUNNING
            job.pauses = [pause for pause in job.pauses if pause[1] <= moment]
    return jobs


def _roll_back(epoch: Epoch, task: Requirement, attempt: Attempt) -> None:
    """Give the task and its attempt the statuses that the epoch's rollback gave them."""
    blamed = [failure for failure in epoch.failures if failure.blocks and task.id in failure.blamed]
    task.assignee = attempt.agent
    task.attempts = attempt.number
    attempt.epoch = int(epoch.id)
    if task.id in epoch.merged_tasks:
        attempt.status = AttemptStatus.BLAMED if blamed else AttemptStatus.KEPT
    if attempt.status is not AttemptStatus.KEPT:
        task.status = Status.FAILED
        task.feedback = list(map(str, blamed or attempt.inspection.blocking))
