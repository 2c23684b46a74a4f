"""`maestro bench verify`: shows that a task can be failed, can be solved, and notices sides that do not fit."""

import os
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel

from bench.contract_bench.task import Task
from bench.contract_bench.task_setup import staged
from bench.contract_bench.trees import overlay
from blackboard.errors import MaestroError

_RUNS = 2  # of the start and of the reference, so that an unstable test shows


class Verification(BaseModel):
    id: str
    start_fails: bool = False
    reference_passes: bool = False
    mismatch_fails: bool | None = None  # a task from a real project has no mismatch
    faults: list[str] = []  # of the reference
    error: str = ""  # why it could not be tried

    @property
    def valid(self) -> bool:
        return self.start_fails and self.reference_passes and self.mismatch_fails is not False

    def __str__(self) -> str:
        if self.error:
            return f"could not be tried: {self.error}"
        words = {True: "fails", False: "PASSES", None: "is absent"}
        reference = "passes" if self.reference_passes else "FAILS"
        said = f"start {words[self.start_fails]}, reference {reference}, mismatch {words[self.mismatch_fails]}"
        return "\n    ".join([said, *self.faults[:10]])


def verify_all(tasks: list[Task], sandbox: str) -> Iterator[Verification]:
    """The tasks of one real project are tried in turn, so that they share its installs."""
    groups: dict[object, list[Task]] = defaultdict(list)
    for task in tasks:
        origin = task.manifest.origin
        groups[(origin.address, origin.repo) if origin else task.id].append(task)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for group in pool.map(lambda same: [_tried(task, sandbox) for task in same], groups.values()):
            yield from group


def _tried(task: Task, sandbox: str) -> Verification:
    try:
        return verify(task, sandbox)
    except MaestroError as error:
        if not task.manifest.origin:
            raise
        return Verification(id=task.id, error=str(error))  # Its clone or its packages are not to be had.


def verify(task: Task, sandbox: str = "auto") -> Verification:
    with staged(task, sandbox) as scorer:
        store = scorer.store
        base = scorer.base
        mismatched = task.mismatched
        solved = overlay(store, base, task.reference)
        faults = [fault for _ in range(_RUNS) for fault in scorer.score(solved).faults]
        return Verification(
            id=task.id,
            start_fails=all(scorer.failing_tests(base) for _ in range(_RUNS)),
            reference_passes=not faults,
            mismatch_fails=bool(scorer.failing_tests(overlay(store, base, mismatched))) if mismatched else None,
            faults=list(dict.fromkeys(faults)),
        )
