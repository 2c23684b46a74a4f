"""Ends the commands of a job that was cancelled or taken over. Its thread cannot be killed, but they can."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from blackboard.errors import LeaseLost as LeaseLost

_current: ContextVar["Cancellation | None"] = ContextVar("cancellation", default=None)


class Cancellation:
    """Call it, from any thread, to end every command that was started in its scope."""

    def __init__(self) -> None:
        self.called = threading.Event()
        self.stops: list[Callable[[], object]] = []

    def __call__(self) -> None:
        self.called.set()
        for stop in self.stops.copy():
            stop()

    @contextmanager
    def scope(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


@contextmanager
def on_cancel(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` if the job is cancelled during the block, which waits for a command.

    The block then raises LeaseLost, so that a killed command is never taken for a failed one.
    """
    cancellation = _current.get() or Cancellation()
    cancellation.stops.append(stop)
    try:
        if cancellation.called.is_set():
            stop()
        yield
    finally:
        cancellation.stops.remove(stop)
    if cancellation.called.is_set():
        raise LeaseLost("The job was cancelled, or taken over.")
