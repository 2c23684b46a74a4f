"""Live progress: a panel on a terminal, plain lines anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from blackboard.board import Blackboard
from blackboard.events import Event
from controller.views.summary import spending, summarise
from controller.views.text import event_line, inert
from harness.budget import usage_of

_QUIET = {"UPDATE", "BID", "JOB_QUEUE", "JOB_START", "JOB_END", "BUDGET_RESERVE", "MEMORY_WRITE", "RUN_START"}
_DETAIL = {"MODEL_CALL", "CODE_READ", "TREE_READ", "CONTRACT_READ"}
_COLOURS = {"DONE": "green", "FAILED": "red", "BLOCKED": "red", "IN_PROGRESS": "cyan", "REVIEW": "yellow"}


@contextmanager
def progress(board: Blackboard, stream: TextIO) -> Iterator[Callable[[float], None]]:
    """Yields a function that shows what is new, waiting up to some seconds for it."""
    cursor = next((event.cursor for event in board.latest_events(1)), "0")

    def news(wait: float) -> list[Event]:
        nonlocal cursor
        events = board.events(cursor, wait=wait)
        cursor = events[-1].cursor if events else cursor
        # The last message gives the reason for stopping, once.
        return [
            e for e in events if e.action_type not in _QUIET | _DETAIL and e.target not in ("FAIL", "DONE", "WAITING")
        ]

    def print_lines(wait: float) -> None:
        for event in news(wait):
            spent = f", {spending(usage_of(board).model_dump())}" if event.action_type == "PHASE" else ""
            print(event_line(event) + spent, file=stream, flush=True)

    if not stream.isatty():
        yield print_lines
        return
    with Live(console=Console(file=stream), transient=True, refresh_per_second=8) as live:

        def redraw(wait: float) -> None:
            for event in news(wait):
                style = "red" if event.error else "" if event.action_type != "PHASE" else "bold"
                live.console.print(Text(event_line(event), style), no_wrap=True, overflow="ellipsis")
            live.update(panel(summarise(board)))

        yield redraw


def panel(summary: dict[str, Any]) -> Group:
    table = Table("task", "status", "agent", "attempts", "", box=None, header_style="dim")
    for task in summary["tasks"][:30]:
        status = Text(task["status"], _COLOURS.get(task["status"], ""))
        table.add_row(
            Text(task["id"]), status, Text(task["assignee"]), str(task["attempts"]), Text(inert(task["title"]))
        )
    heading = Text.assemble(
        "\n", (f" {summary['state']} ", "reverse"), f" epoch {summary['epochs']}, {spending(summary['usage'])}"
    )
    return Group(heading, table)
