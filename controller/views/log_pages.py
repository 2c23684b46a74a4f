"""The execution log: filtered, paged, and put into lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice

from blackboard.model.events import Event
from blackboard.store.board import Blackboard
from controller.views.history.task_events import concerns
from controller.views.text.excerpts import assertion_first
from controller.views.text.formatting import colour_of, one_line, paint

BOOKKEEPING = {"UPDATE", "BID", "JOB_QUEUE", "JOB_START", "JOB_END", "BUDGET_RESERVE", "SNAPSHOT", "LOCK", "UNLOCK"}

_PAGE = 500


@dataclass(frozen=True)
class Filter:
    """Selects events of the log. An event must meet every part that is given. Letter case never matters."""

    agent: str = ""  # the start of its name
    types: Sequence[str] = ()  # the start of any one
    task: str = ""
    text: str = ""
    problems: bool = False
    brief: bool = False  # without the controller's bookkeeping

    def keeps(self, board: Blackboard, event: Event) -> bool:
        said = f"{event.agent_id} {event.action_type} {event.target} {event.status} {event.note} {event.error}"
        return (
            event.agent_id.lower().startswith(self.agent.lower())
            and (not self.types or event.action_type.startswith(tuple(name.upper() for name in self.types)))
            and self.text.lower() in said.lower()
            and (not self.problems or is_problem(event))
            and (not self.brief or event.action_type not in BOOKKEEPING or is_problem(event))
            and (not self.task or concerns(board, event, self.task))
        )


def is_problem(event: Event) -> bool:
    return bool(event.error) or colour_of(event.status) == "red"


def forwards(board: Blackboard, after: str = "0") -> Iterator[Event]:
    while page := board.events(after, _PAGE):
        yield from page
        after = page[-1].cursor


def backwards(board: Blackboard, before: str = "") -> Iterator[Event]:
    while page := board.latest_events(_PAGE, before):
        yield from reversed(page)
        before = page[0].cursor


def entries(board: Blackboard, wanted: Filter, tail: int | None = None, follow: bool = False) -> Iterator[Event]:
    """The matching events, oldest first.

    With `follow` it ends only once the run has stopped, and all that it logged has been given.
    """
    cursor = "0"
    if tail is not None:
        newest = board.latest_events(1)
        cursor = newest[0].cursor if newest else cursor
        found = (event for event in chain(newest, backwards(board, cursor)) if wanted.keeps(board, event))
        yield from reversed(list(islice(found, tail)))
    while True:
        last_round = not follow or board.run().state.stopped
        for event in forwards(board, cursor):
            cursor = event.cursor
            if wanted.keeps(board, event):
                yield event
        if last_round:
            return
        board.events(cursor, 1, wait=1)


def latest_cursor(board: Blackboard) -> str:
    return next((event.cursor for event in board.latest_events(1)), "0")


def clock(event: Event) -> str:
    return datetime.fromisoformat(event.timestamp).astimezone().strftime("%H:%M:%S")


def event_line(event: Event) -> str:
    status = "" if event.status == "ok" else paint(one_line(event.status), colour_of(event.status))
    subject = " ".join(filter(None, [one_line(event.target, 100), status]))
    said = ": ".join(filter(None, [subject, one_line(assertion_first(event.error) or event.note)]))
    head = f"{one_line(event.agent_id):<18} {one_line(event.action_type):<16}"
    return f"{paint(clock(event), dim=True)} {head} {said}".rstrip()
