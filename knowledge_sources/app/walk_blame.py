"""Says whose failure a walk-through's is. One that is left with nobody is blamed like any other of the merged tree."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from blackboard.model.requirements import Requirement
from blackboard.model.run import Epoch, EpochOutcome, Failure
from gates.app.walk_through import Played
from gates.app.wire import Departure
from knowledge_sources.app.walks import BROWSE
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import TESTER
from knowledge_sources.verification.owed import Debts

_TRIES_OF_ONE_SIDE = 2  # The server may send a wrong value of the right shape, so after these all are involved.


@dataclass(frozen=True)
class WalkBlame:
    work: Work
    debts: Debts
    requirement: Requirement
    title: str

    def for_departure(self, failure: Failure, departure: Departure) -> Failure:
        """It goes to the side that departs, which owes it if it has yet to land."""
        contract = next(each for each in self.debts.contracts if each.id == departure.contract)
        agents = {contract.owner} if departure.by_provider else set(contract.consumers)
        tasks = self._tasks_of(agents)
        if pending := [task for task in tasks if task in self.debts.pending]:
            return failure.model_copy(update={"owed_by": pending[0].id})
        return self._charged(failure, tasks)

    def for_steps(self, failure: Failure, played: Played) -> Failure:
        """It is owed until all sides have landed. If the server then keeps its contracts, it is the consumer's."""
        if self._has_worked:
            return failure
        own = self.debts.tree.tasks_under(self.requirement)
        if pending := [task for task in self.debts.pending if task.assignee != TESTER]:
            sides = [task for task in pending if any(self.debts.share_contract(each.assignee, task) for each in own)]
            return failure.model_copy(update={"owed_by": (sides or pending)[-1].id})
        if self._earlier_failures >= _TRIES_OF_ONE_SIDE:
            return failure if self._present(own) else self._charged(failure, own)
        if not played.started or played.wire.was_refused:
            return failure
        served = [each for each in self.debts.contracts if each.interface.get("endpoints")]
        called = [each for each in served if each.id in played.wire.contracts] or served
        return self._charged(failure, self._tasks_of({agent for each in called for agent in each.consumers}))

    def _charged(self, failure: Failure, tasks: list[Requirement]) -> Failure:
        """To those of the tasks that are in this epoch. Else the last that has landed owes it, and is opened again."""
        if present := self._present(tasks):
            own = self.debts.tree.tasks_under(self.requirement)
            nearest = [task for task in present if task in own] or present
            return failure.model_copy(update={"blamed": [task.id for task in nearest]})
        landed = [task for task in tasks if task.landed]
        if landed and self.debts.present and not self._has_worked:
            return failure.model_copy(update={"owed_by": landed[-1].id})
        return failure

    def _tasks_of(self, agents: Collection[str]) -> list[Requirement]:
        return [task for task in self.debts.tree.tasks if task.assignee in agents and task.assignee != TESTER]

    def _present(self, tasks: list[Requirement]) -> list[Requirement]:
        return [task for task in tasks if any(attempt.task == task.id for attempt in self.debts.present)]

    @cached_property
    def _epochs(self) -> list[Epoch]:
        return self.work.board.all(Epoch)

    @cached_property
    def _has_worked(self) -> bool:
        """Whether it was met in an epoch that landed, so that this one has broken it."""
        committed = (epoch for epoch in self._epochs if epoch.outcome is EpochOutcome.COMMITTED)
        evidence = (each for epoch in committed for found in epoch.inspections.values() for each in found.evidence)
        return any(each.met and each.criterion == self.title for each in evidence)

    @property
    def _earlier_failures(self) -> int:
        key = BROWSE, self.title
        return sum(any(each.key == key and each.blocks for each in epoch.failures) for epoch in self._epochs)
