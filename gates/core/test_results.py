"""The results of one project's tests on one tree."""

import posixpath
import re
from collections import Counter
from typing import Literal, Self

from pydantic import BaseModel

from gates.core.result import Finding

Outcome = Literal["passed", "failed", "skipped", "flaky"]


class Case(BaseModel):
    path: str = ""
    line: int = 0
    outcome: Outcome
    message: str = ""
    related: list[str] = []


class TestRun(BaseModel):
    __test__ = False

    cases: dict[str, Case] = {}  # Keyed by `path::name`, or by the path alone for a file or package that did not load.
    itemised: bool = True  # whether there are per-test results; if not, one case stands for the whole command
    # Failed parts of the test command that are not tests, such as a type check or a coverage threshold.
    failed_steps: dict[str, Case] = {}
    note: str = ""  # text to show after the counts of passed and failed tests
    commands: list[str] = []  # those that ran tests at the repository's root
    is_remembered: bool = False  # it comes from an earlier run on the same tree

    @property
    def has_named_tests(self) -> bool:
        """Whether a runner reported any test or test file."""
        return any("::" in id or id == case.path for id, case in self.cases.items())

    def having(self, *outcomes: str) -> list[str]:
        """The ids of the tests with any of these outcomes."""
        return [id for id, case in self.cases.items() if case.outcome in outcomes]

    def add(self, id: str, case: Case) -> None:
        """Add a case. If its id is taken, a number is appended, as in `name (2)`.

        A whole file, such as one that does not load, stays one case however many commands report it.
        """
        if id == case.path and id in self.cases:
            if case.outcome == "failed":
                self.cases[id] = case
            return
        key = id
        count = 1
        while key in self.cases:
            count += 1
            key = f"{id} ({count})"
        self.cases[key] = case

    def finding(self, id: str) -> Finding:
        case = self.cases.get(id) or self.failed_steps[id]
        message = f"{id} failed: {case.message}"
        return Finding(path=case.path, line=case.line, message=message, subject=id, related=tuple(case.related))

    def after_rerun(self, again: "TestRun") -> Self:
        """A copy in which failed tests that passed in `again` are flaky, and steps that passed then are dropped."""
        run = self.model_copy(deep=True)
        run.failed_steps = {id: case for id, case in self.failed_steps.items() if id in again.failed_steps}
        for id in set(self.having("failed")) & set(again.having("passed")):
            run.cases[id].outcome = "flaky"
        return run

    def lost_since(self, base: "TestRun", *outcomes: str) -> list[str]:
        """Tests that had one of these outcomes on the base, and here are absent or skipped."""
        if not self.itemised and base.itemised and self.having("failed"):
            return []  # the command broke before it could name any test, and that failure is reported
        ran = set(self.having("passed", "failed", "flaky"))
        if not base.itemised and ran:
            return []
        unloaded = {id for id in self.having("failed") if id == self.cases[id].path}
        places = {place for id in ran for place in _places(self.cases[id].path)}
        # A parametrised test's ids may differ between runs, so each new case of a test excuses one absent case.
        spare = Counter(_family(id) for id in ran if id not in base.cases)
        lost = []
        for id in base.having(*outcomes):
            case = base.cases[id]
            if id in ran or unloaded & _places(case.path) or (id == case.path and id in places):
                continue
            if id not in self.cases and case.outcome == "passed" and spare[_family(id)]:
                spare[_family(id)] -= 1
            else:
                lost.append(id)
        return lost


class Selection(BaseModel):
    """Some of a project's tests, which stand for its suite. The others are taken to do as they did on the base."""

    only: list[str]  # ids or files
    base: TestRun

    def completed(self, run: TestRun) -> TestRun:
        """The results of the selected tests, with the base's results for the others."""
        only = set(self.only)
        others = {id: case for id, case in self.base.cases.items() if id not in only and case.path not in only}
        note = f" (ran {len(run.cases)}; the others run on the merged tree)"
        return run.model_copy(update={"cases": others | run.cases, "note": note + run.note})


def _places(path: str) -> set[str]:
    """A test's file, and its package."""
    return {path, posixpath.dirname(path) or "."}


def _family(id: str) -> str:
    """The id without its parameters or subtest name, which all the cases of one test share."""
    path, _, name = id.partition("::")
    return f"{path}::{re.split(r'[/[]', name)[0]}"
