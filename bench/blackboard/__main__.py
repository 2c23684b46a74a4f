"""`python -m bench.blackboard [--plot FILE] [--no-agents]`. Exits 1 if a target is missed."""

import math
import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from jinja2 import Environment, PackageLoader, StrictUndefined
from redis import Redis

from bench.blackboard import costs
from bench.blackboard.throughput import Point, measure
from blackboard.server.connection import connect


def main(
    plot: Annotated[Path, typer.Option(help="Where the plot goes.")] = Path("throughput.svg"),
    agents: Annotated[bool, typer.Option(help="Measure tasks a second too.")] = True,
) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name in [name for name in os.environ if name.startswith("MAESTRO_")]:
            del os.environ[name]
        os.environ["MAESTRO_HOME"] = folder
        with connect() as redis:
            met = _costs(redis)
            if agents:
                redis.flushall()
                _throughput(Path(folder), redis, plot)
    raise typer.Exit(not met)


def _costs(redis: Redis) -> bool:
    small = costs.board_with(redis, 100)
    large = costs.board_with(redis, 10_000)
    writes = costs.bare_write(redis), costs.board_write(small), costs.board_write(large)
    redis.config_set("appendfsync", "everysec")
    bare, ours, in_large = costs.in_turns(*writes, rounds=2000)
    decided, decided_in_large = costs.in_turns(costs.decision(small), costs.decision(large), rounds=30)
    redis.config_set("appendfsync", "always")
    bare_always, ours_always = costs.in_turns(*writes[:2], rounds=300)
    rows = [
        ("Writes a second beside a bare loop, `everysec`", 1 / ours, 1 / bare, "at least 0.5", ours <= 2 * bare),
        ("Writes a second beside a bare loop, `always`", 1 / ours_always, 1 / bare_always, "none", True),
        ("µs a write, 10,000 nodes beside 100", in_large * 1e6, ours * 1e6, "at most 1.5", in_large <= 1.5 * ours),
        (
            f"µs to schedule {costs.READY} tasks, 10,000 nodes beside 100",
            *(decided_in_large * 1e6, decided * 1e6, "at most 1.5", decided_in_large <= 1.5 * decided),
        ),
    ]
    print("| Measure (medians) | Figure | Yardstick | Ratio | Target |\n|---|---|---|---|---|")
    for name, figure, yardstick, target, met in rows:
        verdict = target if met else f"{target}, MISSED"
        print(f"| {name} | {figure:,.0f} | {yardstick:,.0f} | {figure / yardstick:.2f} | {verdict} |")
    return all(row[-1] for row in rows)


def _throughput(folder: Path, redis: Redis, plot: Path) -> None:
    print("\n| Agents | Tasks a second | If only the model took time | Cores used |\n|---|---|---|---|", flush=True)
    points: list[Point] = []
    for point in measure(folder, redis):
        points.append(point)
        cores = ", ".join(f"{name} {used:.2f}" for name, used in point.cores.items())
        print(f"| {point.agents} | {point.rate:.2f} | {point.ideal:.2f} | {cores} |", flush=True)
    last = points[-1]
    name, used = max(last.cores.items(), key=lambda part: part[1])
    bottleneck = f"Busiest with {last.agents} agents: {name}, at {used / sum(last.cores.values()):.0%} of the CPU time."
    templates = Environment(loader=PackageLoader("bench"), autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    top = 2 * math.ceil(0.75 * max(point.rate for point in points))
    plot.write_text(templates.get_template("throughput.svg").render(points=points, top=top, bottleneck=bottleneck))
    print(f"\n{bottleneck} The plot is in {plot}.")


typer.run(main)
