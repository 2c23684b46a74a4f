"""The list of runs, with its search."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import Any

from redis import Redis

from blackboard.errors import UsageError, suggestion
from blackboard.model.run import Run
from blackboard.store.board import Blackboard, run_ids
from controller.views.run_status import standing, summarise
from controller.views.text.excerpts import title_of, titles_apart
from controller.views.text.formatting import duration, one_line, spending, table

Json = dict[str, Any]

_SHOWN = ("run_id", "state", "cancelled", "stalled", "repo", "created", "seconds", "usage", "requirement")
_STATES = ("working", "waiting", "done", "undelivered", "failed", "cancelled", "stalled")
_STATE_OF = {"FAIL": "failed"} | {state.upper(): state for state in _STATES}


@dataclass(frozen=True)
class Search:
    """Selects runs. A run must meet every part that is given."""

    text: str = ""  # words, in any order and letter case
    state: str = ""
    repo: str = ""

    def __post_init__(self) -> None:
        if self.state and self.state.upper() not in _STATE_OF:
            raise UsageError(f"There is no state {self.state!r}. {suggestion(self.state.lower(), _STATES)}")

    def finds(self, run: Run) -> bool:
        said = f"{run.id} {run.branch} {run.repo.rpartition('/')[2]} {run.requirement}".casefold()
        return self.repo in ("", run.repo) and all(word in said for word in self.text.casefold().split())

    def keeps(self, row: Json) -> bool:
        state = "waiting" if row["approvals"] else _STATE_OF.get(row["standing"], "working")
        return not self.state or state == _STATE_OF[self.state.upper()]


def recent_runs(redis: Redis, limit: int, search: Search) -> list[Json]:
    """The latest runs that the search finds, newest first."""
    found = (_row(Blackboard(redis, id), search) for id in reversed(run_ids(redis)))
    rows = list(islice(filter(None, found), limit))
    alike = defaultdict(list)
    for row in rows:
        if "error" not in row:
            alike[title_of(row["requirement"])].append(row)
    for group in alike.values():
        titles = titles_apart([row.pop("requirement") for row in group])
        for row, title in zip(group, titles, strict=True):
            row["title"] = title
    return rows


def _row(board: Blackboard, search: Search) -> Json | None:
    """A run's row in the list.

    None if the search leaves it out. One that cannot be read, such as a later format's, does not hide the others.
    """
    try:
        if not search.finds(board.run()):
            return None
        summary = summarise(board)
    except UsageError as error:
        return {"run_id": board.run_id, "error": str(error)} if search == Search() else None
    row = {name: summary[name] for name in _SHOWN} | {
        "standing": standing(summary),
        "tasks_done": sum(task["status"] == "DONE" for task in summary["tasks"]),
        "tasks_total": len(summary["tasks"]),
        "approvals": len(summary["approvals"]),
    }
    return row if search.keeps(row) else None


def repositories(redis: Redis) -> list[str]:
    """Every repository that has a run."""
    with redis.pipeline(transaction=False) as pipe:
        for id in run_ids(redis):
            pipe.hget(Blackboard(redis, id).key(Run.kind), "repo")
        return sorted({repo.decode() for repo in pipe.execute() if repo})


def runs_table(runs: list[Json], search: Search) -> str:
    if not runs and search != Search():
        return "No run matches."
    if not runs:
        return 'There are no runs yet. Start one with: maestro run "your requirement", or try: maestro demo'
    rows = [
        [run["run_id"], "ERROR", "", "", "", run["error"]]
        if "error" in run
        else [
            run["run_id"],
            run["standing"],
            f"{run['tasks_done']}/{run['tasks_total']}",
            duration(run["seconds"]),
            spending(run["usage"]),
            ("(needs you) " if run["approvals"] else "") + one_line(run["title"], 90),
        ]
        for run in runs
    ]
    return "\n".join(table([["run", "state", "tasks", "time", "spent", "requirement"], *rows], status=1))
