"""The results of one project's tests on one tree."""

from typing import Literal

from pydantic import BaseModel

from gates.result import Finding


class Case(BaseModel):
    path: str = ""
    line: int = 0
    outcome: Literal["passed", "failed", "skipped"]
    message: str = ""
    related: list[str] = []


class TestRun(BaseModel):
    __test__ = False

    cases: dict[str, Case] = {}  # by `path::name`
    itemised: bool = True  # if not, one case stands for the whole command

    def having(self, outcome: str) -> list[str]:
        return [id for id, case in self.cases.items() if case.outcome == outcome]

    def add(self, id: str, case: Case) -> None:
        """Tests that share a name are told apart by their order."""
        key, count = id, 1
        while key in self.cases:
            count += 1
            key = f"{id} ({count})"
        self.cases[key] = case

    def finding(self, id: str) -> Finding:
        case = self.cases[id]
        message = f"{id} failed: {case.message}"
        return Finding(path=case.path, line=case.line, message=message, subject=id, related=tuple(case.related))

    def lost_since(self, base: "TestRun") -> list[str]:
        """Tests that passed on the base, and here are absent or skipped."""
        if self.cases and self.itemised != base.itemised and self.having("failed"):
            return []  # the command broke before it could name any test, and that failure is reported
        failed_whole = {id for id in self.having("failed") if id == self.cases[id].path}
        return [
            id
            for id in base.having("passed")
            if (id not in self.cases or self.cases[id].outcome == "skipped") and base.cases[id].path not in failed_whole
        ]
