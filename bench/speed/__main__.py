"""Measures Maestro's own overhead, on a scripted model. Exits 1 if a target is missed."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from bench.speed import workloads as w
from bench.speed.rig import Probe, Rig, Timing, memory, own_memory, testing

_REPLY_SECONDS = 2
_REPEATS = 3
_STEP_PAIRS = 9
_START_PAIRS = 21  # Single pairs differ by a third, and medians of nine by a tenth.
_MEMORY_PAIRS = 5
_RELEASE = "1bb2bbd"


@dataclass(frozen=True)
class SpeedRow:
    measure: str
    ours: float
    yardstick: float
    unit: str
    target: float
    detail: str

    @property
    def met(self) -> bool:
        return self.ours <= self.target * self.yardstick

    def __str__(self) -> str:
        figures = [f"{figure:.1f} {self.unit}" for figure in (self.ours, self.yardstick)]
        verdict = f"{self.target:g}, {'met' if self.met else 'MISSED'}"
        return f"| {' | '.join([self.measure, *figures, f'{self.ours / self.yardstick:.2f}', verdict, self.detail])} |"


def parallel(rig: Rig) -> SpeedRow:
    run = rig.maestro(_small(rig), w.tasks(8), w.working(), _REPLY_SECONDS)
    assert len(run.requests) == 8 * w.STEPS, "a task was sent back"
    first = run.requests[0]
    replied = run.requests[-1] + _REPLY_SECONDS
    alone = w.STEPS * _REPLY_SECONDS
    detail = f"{replied - first - alone:.1f} s between replies, {run.exit - replied:.1f} s after the last"
    return SpeedRow("8 tasks at once, beside one task's model time", run.exit - first, alone, "s", 1.2, detail)


def whole(rig: Rig) -> SpeedRow:
    parts = 4
    repo = rig.repository("slow", w.with_slow_suite(parts))
    run = rig.whole_run(repo, "Implement scale in each part.", w.with_planner(parts), _REPLY_SECONDS)
    assert len(run.requests) == parts * w.STEPS + 3, "a task was sent back"
    # One agent is charged only its replies and one suite: no start, and no time for its tools.
    replies = parts * (w.STEPS - 1) + 2  # It runs the suite, and finishes once.
    alone = replies * _REPLY_SECONDS + w.SUITE_SECONDS
    detail = f"{len(run.requests)} replies against {replies}"
    return SpeedRow("A whole run of 4 tasks, beside one agent", run.exit, alone, "s", 0.6, detail)


def step(rig: Rig) -> SpeedRow:
    rig.env["MSWEA_GLOBAL_CONFIG_DIR"] = str(rig.folder / "mini")
    ours = []
    theirs = []
    for _ in range(_STEP_PAIRS):
        ours.append(rig.maestro(_small(rig), w.tasks(1), w.one_file(w.COMMANDS)).step * 1000)
        theirs.append(rig.python(["-m", "bench.speed.mini", str(_small(rig))], w.for_mini()).step * 1000)
    detail = f"{w.COMMANDS} commands in a run; {spread(ours, theirs)}"
    return SpeedRow("One step, beside mini-swe-agent's", median(ours), median(theirs), "ms", 3, detail)


def start(rig: Rig) -> SpeedRow:
    ours = []
    imports = []
    for _ in range(_START_PAIRS):
        ours.append(_one_file(rig, _small(rig)).requests[0])
        # It skips Python's slow shutdown, which the time to a first request does not hold either.
        imports.append(rig.python(["-c", "import litellm, os; os._exit(0)"], w.one_file()).exit)
    detail = spread(ours, imports)
    return SpeedRow("Start to first request, beside `import litellm`", median(ours), median(imports), "s", 1.5, detail)


def footprint(rig: Rig) -> SpeedRow:
    eight = _peak(rig, 8)
    return SpeedRow("Memory with 8 agents, beside 1", eight, _peak(rig, 1), "MB", 3, "peak PSS of all processes")


def growth(rig: Rig) -> SpeedRow:
    released = rig.at(_RELEASE)
    _one_file(released, _small(released))  # which also writes its bytecode
    ours, theirs = zip(*((_peak(rig, 8), _peak(released, 8)) for _ in range(_MEMORY_PAIRS)), strict=True)
    own = " and ".join(f"{_peak(each, 8, own_memory):.0f} MB" for each in (rig, released))
    detail = f"{spread(ours, theirs)}; without the project's commands, {own}"
    return SpeedRow("Memory with 8 agents, beside release 0.1.0", median(ours), median(theirs), "MB", 1, detail)


def scale(rig: Rig) -> SpeedRow:
    repos = rig.repository("large", w.project(20_000)), _small(rig)
    first = _one_file(rig, repos[0])
    runs = [[rig.maestro(repo, w.tasks(1), w.one_file(), probe=testing) for repo in repos] for _ in range(_REPEATS)]
    large, small = (median(run.exit - run.while_true for run in same) for same in zip(*runs, strict=True))
    cpu = " and ".join(f"{median(run.cpu for run in same):.1f} s" for same in zip(*runs, strict=True))
    detail = f"medians of {_REPEATS}; CPU {cpu}; the first run took {first.exit:.1f} s"
    return SpeedRow("One file among 20,000, beside 200", large, small, "s", 2, detail)


def spread(ours: Sequence[float], yardsticks: Sequence[float]) -> str:
    ratios = [one / other for one, other in zip(ours, yardsticks, strict=True)]
    return f"medians of {len(ratios)}; single pairs from {min(ratios):.2f} to {max(ratios):.2f}"


def _small(rig: Rig) -> Path:
    return rig.repository("small", w.project(200))


def _peak(rig: Rig, agents: int, probe: Probe = memory) -> float:
    return rig.maestro(_small(rig), w.tasks(agents), w.working(), 0.2, probe).peak


def _one_file(rig: Rig, repo: Path) -> Timing:
    return rig.maestro(repo, w.tasks(1), w.one_file())


ROWS: dict[str, Callable[[Rig], SpeedRow]] = {
    "whole": whole,
    "parallel": parallel,
    "step": step,
    "start": start,
    "memory": footprint,
    "growth": growth,
    "scale": scale,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work here, and keep the runs (in DIR/home)")
    options = parser.parse_args()
    if "step" in options.only and not find_spec("minisweagent"):
        parser.error("the step is timed beside mini-swe-agent: install Maestro with its extra `dev`")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        rig = Rig((options.keep or Path(name)).resolve())
        rows = []
        _one_file(rig, _small(rig))  # a home's first run makes its toolbox, and may fetch programs
        print("| Measure | Maestro | Yardstick | Ratio | Target | Detail |\n|---|---|---|---|---|---|")
        for row in options.only:
            rows.append(ROWS[row](rig))
            print(rows[-1], flush=True)
    raise SystemExit(not all(row.met for row in rows))


if __name__ == "__main__":
    main()
