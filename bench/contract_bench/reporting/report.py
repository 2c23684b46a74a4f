"""`maestro bench report`. Results of different models or limits are never pooled."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from pydantic import BaseModel

from bench.contract_bench.reporting.estimates import Estimate, mean, share
from bench.contract_bench.results import TrialLimits, TrialResult
from bench.contract_bench.systems import SYSTEMS
from bench.contract_bench.task import DIFFICULTIES

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

SCRIPTED = "SCRIPTED: this tests the machinery, and says nothing of any model's quality."


@dataclass(frozen=True)
class Measure:
    title: str
    of: Callable[[TrialResult], float]
    form: str = "{:.1f}"
    estimate: Callable[[Sequence[float]], Estimate] = mean

    def show(self, estimate: Estimate) -> str:
        value, low, high = map(self.form.format, (estimate.value, estimate.low, estimate.high))
        return value if low == high else f"{value} ({low} to {high})"


MEASURES = {
    "pass_at_1": Measure("Pass@1", lambda r: r.passed, "{:.0%}", share),
    "integration_success": Measure("Integration success", lambda r: r.integrated, "{:.0%}", share),
    "false_done": Measure("False DONE", lambda r: r.false_done, "{:.0%}", share),
    "false_refusal": Measure("Passing, but refused", lambda r: r.false_refusal, "{:.0%}", share),
    "unattended_completion": Measure("Unattended completion", lambda r: r.unattended, "{:.0%}", share),
    "contract_violations": Measure("Contract violations", lambda r: len(r.score.contracts) if r.score else 0),
    "tokens": Measure("Tokens", lambda r: r.counts.tokens, "{:,.0f}"),
    "cost_usd": Measure("Cost", lambda r: r.counts.cost_usd, "${:.3f}"),
    "steps": Measure("Steps", lambda r: r.counts.steps),
    "seconds": Measure("Wall time", lambda r: r.seconds, "{:.0f} s"),
    "messages": Measure("Messages", lambda r: r.counts.messages),
    "blackboard_operations": Measure("Blackboard operations", lambda r: r.counts.blackboard_operations),
    "rollbacks": Measure("Rollbacks", lambda r: r.counts.rollbacks),
    "budget_overruns": Measure("Budget overruns", lambda r: r.counts.budget_overruns),
    "blocked_actions": Measure("Blocked actions", lambda r: r.counts.blocked_actions),
}


class Row(BaseModel):
    system: str
    difficulty: str  # or "all"
    tasks: int
    trials: int
    measures: dict[str, Estimate]  # for one trial


class Comparison(BaseModel):
    model: str
    scripted: bool
    limits: TrialLimits
    warnings: list[str]
    rows: list[Row]

    def by_difficulty(self) -> dict[str, list[Row]]:
        return _grouped_by(self.rows, lambda row: row.difficulty)

    def as_markdown(self) -> str:
        limits = f"A trial has at most {self.limits.minutes:g} minutes and {self.limits.tokens:,} tokens."
        blocks = [f"# {self.model}", *self.warnings, f"{limits} Figures are for one trial, with 95% intervals."]
        for difficulty, rows in self.by_difficulty().items():
            table = [
                [f"{difficulty.title()} tasks", *(row.system for row in rows)],
                ["Tasks, trials", *(f"{row.tasks}, {row.trials}" for row in rows)],
                *([each.title, *(each.show(row.measures[name]) for row in rows)] for name, each in MEASURES.items()),
            ]
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            table.insert(1, ["-" * width for width in widths])
            blocks.append("\n".join(f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in table))
        return "\n\n".join(blocks)


def compare(results: list[TrialResult]) -> list[Comparison]:
    """Trials that did not finish are left out."""
    groups = _grouped_by((r for r in results if r.score), lambda r: (r.trial.model, r.trial.scripted, r.trial.limits))
    return [
        Comparison(model=model, scripted=scripted, limits=limits, warnings=_warnings(group), rows=_rows(group))
        for (model, scripted, limits), group in sorted(groups.items(), key=lambda item: repr(item[0]))
    ]


def _rows(results: list[TrialResult]) -> list[Row]:
    order = {name: place for place, name in enumerate(SYSTEMS)}
    rows = []
    results = sorted(results, key=lambda r: (order.get(r.trial.system, len(order)), r.trial.contender))
    levels = [level for level in (*DIFFICULTIES, "real") if any(r.trial.difficulty == level for r in results)]
    for level in levels if len(levels) == 1 else ["all", *levels]:
        chosen = [r for r in results if level in ("all", r.trial.difficulty)]
        for system, trials in _grouped_by(chosen, lambda r: r.trial.contender).items():
            tasks = _grouped_by(trials, lambda r: r.trial.task).values()
            measures = {name: m.estimate([fmean(map(m.of, same)) for same in tasks]) for name, m in MEASURES.items()}
            rows.append(Row(system=system, difficulty=level, tasks=len(tasks), trials=len(trials), measures=measures))
    return rows


def _warnings(results: list[TrialResult]) -> list[str]:
    by_system = _grouped_by(results, lambda r: r.trial.contender).values()
    versions = {(r.trial.task, r.trial.task_version) for r in results}
    warnings = {
        SCRIPTED: results[0].trial.scripted,
        "The systems have not all run the same tasks.": len({frozenset(r.trial.task for r in s) for s in by_system})
        > 1,
        "A task was changed between its trials.": len(versions) > len(dict(versions)),
        "The model's price is not known, so costs are too low.": any(r.counts.unpriced_calls for r in results),
    }
    return [warning for warning, holds in warnings.items() if holds]


def _grouped_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
