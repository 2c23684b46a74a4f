"""`maestro bench verify`: shows that a task can be failed, can be solved, and notices sides that do not fit."""

from pydantic import BaseModel

from bench.contract_bench.task import Task
from bench.contract_bench.task_setup import staged
from bench.contract_bench.trees import overlay


class Verification(BaseModel):
    id: str
    start_fails: bool
    reference_passes: bool
    mismatch_fails: bool | None  # a mined or imported task has no mismatch
    faults: list[str]  # of the reference

    @property
    def valid(self) -> bool:
        return self.start_fails and self.reference_passes and self.mismatch_fails is not False


def verify(task: Task, sandbox: str = "auto") -> Verification:
    with staged(task, sandbox) as scorer:
        store = scorer.store
        base = scorer.base
        mismatched = task.mismatched
        faults = scorer.score(overlay(store, base, task.reference)).faults
        return Verification(
            id=task.id,
            start_fails=bool(scorer.failing_tests(base)),
            reference_passes=not faults,
            mismatch_fails=bool(scorer.failing_tests(overlay(store, base, mismatched))) if mismatched else None,
            faults=faults,
        )
