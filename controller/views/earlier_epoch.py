"""The blackboard as an earlier epoch left it."""

from typing import cast

from blackboard.model.contracts import Contract
from blackboard.model.entity import Entity
from blackboard.model.jobs import Job
from blackboard.model.requirements import RequirementTree, Status
from blackboard.model.run import Attempt, AttemptStatus, Epoch, EpochOutcome, Run
from blackboard.store.board import Blackboard
from blackboard.store.reader import E
from blackboard.store.snapshots import Snapshot

_SENT_BACK = (AttemptStatus.BLAMED, AttemptStatus.REJECTED, AttemptStatus.STOPPED)


class Past(Blackboard):
    """An epoch that was rolled back has no snapshot. It left the one before, with its own attempts and findings."""

    def __init__(self, board: Blackboard, number: int) -> None:
        super().__init__(board.redis, board.run_id)
        epoch = board.get(Epoch, str(number))
        latest = max((id for id in board.ids(Snapshot) if id.isdigit() and int(id) <= number), key=int, default="0")
        self._snapshot = board.get(Snapshot, latest)
        run = self._snapshot.run()
        tree = self._snapshot.tree()
        jobs = [job for job in board.all(Job) if job.epoch <= number]
        own = [job for job in jobs if job.epoch == number and job.subject in (epoch.id, *board.ids(Attempt))]
        run.epoch = number
        run.ended = max((job.ended for job in own), default=run.created)
        jobs = [job for job in jobs if 0 < job.started <= run.ended]
        attempts = board.many(Attempt, list(dict.fromkeys(job.subject for job in jobs)))
        epochs = [each for each in board.all(Epoch) if int(each.id) <= number]
        self._known: dict[type[Entity], list[Entity]] = {Job: [*jobs], Attempt: [*attempts], Epoch: [*epochs]}
        if epoch.outcome is EpochOutcome.ROLLED_BACK:
            self._known[Contract] = [*epoch.contracts_before]
            run.rollbacks = sum(each.outcome is EpochOutcome.ROLLED_BACK for each in epochs)
            _send_back(tree, epoch, attempts)
        self._run = run
        self._tree = tree

    def run(self) -> Run:
        return self._run

    def tree(self) -> RequirementTree:
        return self._tree

    def all(self, kind: type[E]) -> list[E]:
        return cast(list[E], self._known[kind]) if kind in self._known else self._snapshot.all(kind)

    def find(self, kind: type[E], id: str) -> E | None:
        return next((each for each in self.all(kind) if each.id == id), None)


def _send_back(tree: RequirementTree, epoch: Epoch, attempts: list[Attempt]) -> None:
    for attempt in attempts:
        if attempt.id in epoch.attempts.values() and (task := tree.requirements.get(attempt.task)):
            task.assignee = attempt.agent
            task.attempts = attempt.number
            blamed = [failure for failure in epoch.failures if attempt.task in failure.blamed]
            if attempt.status in _SENT_BACK and attempt.epoch == int(epoch.id):
                task.status = Status.FAILED
                task.feedback = list(map(str, blamed or attempt.inspection.blocking))
    tree.settle_parents()
