"""What is kept of a trial: `<run id>.json`, and the system's diff as `<run id>.patch`."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from bench.contract_bench.scoring.scorer import Score
from blackboard.errors import UsageError


class TrialLimits(BaseModel, frozen=True):
    """For one trial, and the same for every system."""

    minutes: float
    tokens: int


class Trial(BaseModel, frozen=True):
    """Equal trials are repeats of one experiment, so a campaign runs each once."""

    task: str
    task_version: str
    difficulty: str  # "real" for a bundled task from a real project
    system: str
    policy: str
    model: str
    scripted: bool
    limits: TrialLimits
    repeat: int

    @property
    def contender(self) -> str:
        return self.system if self.policy == "default" else f"{self.system} ({self.policy})"


class Counts(BaseModel):
    tokens: int = 0
    cost_usd: float = 0
    unpriced_calls: int = 0
    steps: int = 0
    messages: int = 0
    blackboard_operations: int = 0
    rollbacks: int = 0
    budget_overruns: int = 0
    blocked_actions: int = 0


class TrialResult(BaseModel):
    format: Literal[1] = 1
    run_id: str
    trial: Trial
    counts: Counts = Counts()
    seconds: float = 0
    ending: Literal["done", "gave_up", "needs_person", "limit", "unfinished"] = "unfinished"
    reason: str = ""
    score: Score | None = None  # an unfinished trial has none. It is run again, and only its cost counts.
    withheld_passing: bool = False  # it is not DONE, and a tree that it did not deliver passes

    @property
    def passed(self) -> bool:
        return bool(self.score and not self.score.faults)

    @property
    def integrated(self) -> bool:
        return bool(self.score and not self.score.build and not self.score.tests)

    @property
    def unattended(self) -> bool:
        """It passed, and the system said so by itself."""
        return self.passed and self.ending == "done"

    @property
    def false_done(self) -> bool:
        return self.ending == "done" and bool(self.score and self.score.tests)

    @property
    def false_refusal(self) -> bool:
        """It had a passing result, and did not say that it was done."""
        return self.ending != "done" and (self.passed or self.withheld_passing)

    def __str__(self) -> str:
        trial = self.trial
        counts = self.counts
        verdict = "passed" if self.passed else "FALSE DONE" if self.false_done else "failed" if self.score else "void"
        spent = f"{self.seconds:.0f} s, {counts.tokens:,} tokens, ${counts.cost_usd:.4f}"
        line = f"{trial.task}, {trial.contender}, {trial.model}: {verdict} ({self.ending}; {spent}; run {self.run_id})"
        return line if self.score else f"{line}\n    {self.reason}"

    def save(self, folder: Path) -> None:
        partial = folder / f"{self.run_id}.partial"
        partial.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
        partial.replace(folder / f"{self.run_id}.json")

    def patch_file(self, folder: Path) -> Path:
        return folder / f"{self.run_id}.patch"


def load_results(folder: Path) -> list[TrialResult]:
    results = []
    for file in sorted(folder.glob("*.json")):
        try:
            results.append(TrialResult.model_validate_json(file.read_text(encoding="utf-8-sig", errors="replace")))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "the file"
            raise UsageError(f"{file} is no result in format 1 ({place}: {fault['msg']}). Move it away.") from error
    return results
