"""Live progress: the story of a run as it happens, and on a terminal a panel beneath it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from blackboard.store.board import Blackboard
from controller.views.event_sentences import SENTENCE_AT, told
from controller.views.log_pages import latest_cursor
from controller.views.run_status import headline, is_at_rest, summarise, task_table
from controller.views.text.formatting import one_line, paint, spending
from harness.budget import usage_of


@contextmanager
def progress(board: Blackboard, stream: TextIO) -> Iterator[Callable[[float], None]]:
    """Yields a function that shows what is new, waiting up to some seconds for it."""
    cursor = latest_cursor(board)

    def news(wait: float, with_spending: bool) -> Iterator[str]:
        nonlocal cursor
        for event in board.events(cursor, wait=wait):
            cursor = event.cursor
            if line := told(event):
                spent = with_spending and event.action_type == "PHASE"
                yield f"{line} ({spending(usage_of(board).model_dump())})" if spent else line

    def print_lines(wait: float) -> None:
        for line in news(wait, with_spending=True):
            print(line, file=stream, flush=True)

    console = Console(file=stream)
    if not stream.isatty() or console.is_dumb_terminal:
        yield print_lines
        return
    spinner = Spinner("dots", style="cyan")
    with Live(console=console, transient=True, refresh_per_second=8) as live:

        def redraw(wait: float) -> None:
            for line in news(wait, with_spending=False):
                console.print(_hanging(line, console))
            summary = summarise(board)
            spinner.update(text=_unwrapped(headline(summary)))
            live.update(Group(Text(), spinner, *map(_unwrapped, _panel(summary, max(3, console.height // 2)))))

        redraw(0)
        yield redraw


def follow(board: Blackboard, stream: TextIO) -> None:
    """Show progress until the run stops."""
    if is_at_rest(board):
        return
    with progress(board, stream) as watch:
        while not is_at_rest(board):
            watch(0.5)
        watch(0)


def _panel(summary: dict[str, Any], height: int) -> list[str]:
    asks = [
        f"  Needs you: {one_line(each['question'])} (maestro approve {each['id']})" for each in summary["approvals"]
    ]
    if summary["stalled"]:
        asks.append("  No controller is driving this run.")
    return [*task_table(summary["tasks"], height), *(paint(line, "yellow") for line in asks[:3])]


def _hanging(line: str, console: Console) -> Text:
    """Wrap a line beneath its sentence, so that the time and the name stay columns."""
    head, sentence = Text.from_ansi(line).divide([SENTENCE_AT])
    return head + Text("\n" + " " * SENTENCE_AT).join(sentence.wrap(console, max(console.width - SENTENCE_AT, 20)))


def _unwrapped(line: str) -> Text:
    return Text.from_ansi(line, no_wrap=True, overflow="ellipsis")
