"""Human gates in a run. The job waits for the decision, and is then done again from its journal."""

from functools import cached_property

from blackboard.model.entity import Entity
from blackboard.model.jobs import Approval, Decision
from harness.actions.supervision import Effect
from knowledge_sources.runtime.work import Work


class Held(Entity):
    """The latest command of a job whose changes met a human gate. Its id is the job's."""

    kind = "held"

    step: int
    effect: Effect


class RunSupervisor:
    def __init__(self, work: Work) -> None:
        self._work = work

    def objection(self, question: str, detail: str) -> str:
        """An approval covers one step. A rejection stands for the run, so that no retry asks the same again."""
        work = self._work
        same = (self._work.job.source, question, detail, Decision.REJECTED)
        rejections = (
            old for old in work.board.all(Approval) if (old.agent, old.question, old.detail, old.decision) == same
        )
        approval = next(rejections, None) or work.ask(question, detail)
        if approval.decision is Decision.APPROVED:
            return ""
        return f"A person rejected it: {approval.answer}" if approval.answer else "A person rejected it."

    def hold(self, effect: Effect) -> None:
        held = Held(id=self._work.job.id, step=self._work.journal.position, effect=effect)
        self._work.board.write(lambda tx: tx.put(held))

    def held(self, title: str) -> Effect | None:
        held = self._stored
        return held.effect if held and (held.step, held.effect.title) == (self._work.journal.position, title) else None

    @cached_property
    def _stored(self) -> Held | None:
        return self._work.board.find(Held, self._work.job.id)
