"""`maestro bench run`: every chosen system on every chosen task, resumable and under one cost cap."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from filelock import FileLock, Timeout
from redis import Redis

from bench.contract_bench.reference_script import reference_script
from bench.contract_bench.results import Trial, TrialLimits, TrialResult, load_results
from bench.contract_bench.task import REAL, Task
from bench.contract_bench.trial import count, run_trial
from blackboard.errors import NeedsPerson, UsageError
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard
from controller.demo.scripted_model import MODEL, ScriptedModel
from knowledge_sources.agent.llm.model import check_model
from knowledge_sources.settings import PLANNER, Settings


@dataclass(frozen=True)
class Campaign:
    folder: Path
    tasks: list[Task]
    systems: list[str]
    policies: list[str]  # for Maestro alone
    repeats: int
    limits: TrialLimits
    settings: Settings  # its `max_cost` is for all that is in the folder

    def trials(self) -> Iterator[tuple[Task, Trial]]:
        """Task by task, so that a campaign that is cut short has given all systems the same ones."""
        for repeat, task, system in product(range(1, self.repeats + 1), self.tasks, self.systems):
            for policy in self.policies if system == "maestro" else ["default"]:
                trial = Trial(
                    task=task.id,
                    task_version=task.version,
                    difficulty="real" if task.folder.parent == REAL else task.manifest.difficulty,
                    system=system,
                    policy=policy,
                    model=self.settings.model,
                    scripted=self.settings.model == MODEL,
                    limits=self.limits,
                    repeat=repeat,
                )
                yield task, trial

    def run(self, redis_url: str | None) -> Iterator[TrialResult]:
        """Yields each trial's result, and runs only those that the folder lacks."""
        self._check_before_spending()
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise UsageError(f"Another `maestro bench run` is writing to {self.folder}.") from error
        with lock, connect(redis_url) as redis:
            earlier = [self._settled(redis, result) for result in load_results(self.folder)]
            finished = {result.trial: result for result in earlier if result.score}
            spent = sum(result.counts.cost_usd for result in earlier)
            for task, trial in self.trials():
                if not (result := finished.get(trial)):
                    result = self._run(redis, task, trial, spent)
                    spent += result.counts.cost_usd
                    if not result.score and "--max-cost" in result.reason:
                        raise self._cap_reached(spent)
                yield result

    def _check_before_spending(self) -> None:
        """Raise UsageError if the model cannot be called, or a clone cannot be had."""
        check_model(self.settings, PLANNER)
        for task in self.tasks:
            task.files("hidden")

    def _run(self, redis: Redis, task: Task, trial: Trial, spent: float) -> TrialResult:
        settings = self.settings.model_copy()
        if settings.max_cost is not None:
            if spent and spent >= settings.max_cost:
                raise self._cap_reached(spent)
            settings.max_cost -= spent
        with ExitStack() as stack:
            if trial.scripted and not settings.api_base:
                settings.api_base = stack.enter_context(ScriptedModel(reference_script(task))).url
            return run_trial(redis, task, trial, settings, self.folder)

    def _settled(self, redis: Redis, result: TrialResult) -> TrialResult:
        """With what it had spent, if its campaign was killed."""
        board = Blackboard(redis, result.run_id)
        if not result.score and redis.exists(board.key("run")):
            result.counts = count(board)
            result.save(self.folder)
        return result

    def _cap_reached(self, spent: float) -> NeedsPerson:
        return NeedsPerson(
            f"The cap of ${self.settings.max_cost:g} leaves no room to go on (${spent:.4f} is spent). "
            "Repeat the command with a higher --max-cost: finished trials are kept."
        )
