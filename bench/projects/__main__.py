"""`python -m bench.projects [NAME...] [--clones DIR] [--once]`. Exits 1 if a target is missed."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from bench.projects.manifest import ListedProject, listed_projects
from bench.projects.measure import DoctorRun, checked_out, run_doctor, time_by_hand
from blackboard.errors import MaestroError, suggestion
from blackboard.home import home

SHARE = 0.9  # of the projects must come up
RATIO = 1.2  # a second run's test gate may take this many times the suite by hand,
ALLOWANCE = 3  # and these seconds


@dataclass
class Row:
    project: ListedProject
    first: DoctorRun
    second: DoctorRun | None = None
    by_hand_seconds: float = 0

    @property
    def came_up(self) -> bool:
        return self.project.is_met_by(self.first.passed)

    @property
    def is_quick(self) -> bool:
        return bool(self.second and self.second.seconds <= RATIO * self.by_hand_seconds + ALLOWANCE)

    def __str__(self) -> str:
        project = self.project
        wanted = project.by_hand.passed if project.by_hand else "?"
        counts = [_count(project, project.first_try), _count(project, self.first.passed)]
        cells = [f"{project.repository} {project.commit[:7]}", project.shape, str(wanted), *counts, "", ""]
        if self.second:
            times = f"{self.second.seconds:.1f} s, {self.by_hand_seconds:.1f} s"
            cells[-2:] = [", ".join(self.second.installed) or "nothing", times if self.is_quick else f"**{times}**"]
        return f"| {' | '.join(cells)} |"


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Repositories, without the owner. Default: all.")] = None,
    clones: Annotated[Path | None, typer.Option(help="Where the clones are, or are to be made.")] = None,
    once: Annotated[bool, typer.Option("--once", help="Make no second run.")] = False,
) -> None:
    known = {project.name: project for project in listed_projects()}
    if unknown := [name for name in names or [] if name not in known]:
        raise typer.BadParameter(f"There is no project {unknown[0]!r}. {suggestion(unknown[0], known)}")
    print("| Project | Shape | By hand | First try | Now | Second run installs | Its gate, and by hand |")
    print("|---|---|---|---|---|---|---|")
    rows = []
    for name in names or known:
        rows.append(_measured(known[name], clones or home() / "bench" / "projects", once))
        print(rows[-1], flush=True)
    raise typer.Exit(0 if _summary(rows) else 1)


def _measured(project: ListedProject, clones: Path, once: bool) -> Row:
    try:
        folder = checked_out(project, clones)
    except MaestroError as error:
        row = Row(project, DoctorRun(said=str(error)))
    else:
        row = Row(project, run_doctor(folder))
        if row.came_up and project.by_hand and not once:
            row.second = run_doctor(folder)
            row.by_hand_seconds = time_by_hand(folder, project.by_hand)
    if not row.came_up:
        print(f"{project.name}: {row.first.said}", file=sys.stderr)
    return row


def _count(project: ListedProject, passed: int | None) -> str:
    if passed is None:
        return "?"
    return str(passed) if project.is_met_by(passed) else f"**{passed}**"


def _summary(rows: list[Row]) -> bool:
    """Print the totals, and return whether the targets are met. Bold in the table marks a miss."""
    up = sum(row.came_up for row in rows)
    at_first = sum(row.project.is_met_by(row.project.first_try) for row in rows)
    print(f"\n{up} of {len(rows)} pass 95% of the by-hand count (target: {SHARE:.0%}). At the first try: {at_first}.")
    twice = [row for row in rows if row.second]
    idle = sum(not row.second.installed for row in twice if row.second)
    quick = sum(row.is_quick for row in twice)
    if twice:
        print(
            f"Of {len(twice)} second runs, {idle} installed nothing, and {quick} kept to {RATIO} times + {ALLOWANCE} s."
        )
    return up >= SHARE * len(rows) and idle == quick == len(twice)


typer.run(main)
