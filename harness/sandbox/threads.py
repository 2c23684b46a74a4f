"""Runs a job's steps in other threads, such that cancelling the job still ends their commands."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from harness.sandbox.cancellation import Cancellation, on_cancel

T = TypeVar("T")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def side_by_side(steps: Sequence[Callable[[], T]], at_once: int) -> list[T]:
    """The steps' results, in order. Of their errors, the first in that order is raised."""
    with ThreadPoolExecutor(at_once) as threads:
        contexts = [copy_context() for _ in steps]
        return list(threads.map(lambda context, step: context.run(step), contexts, steps))


@contextmanager
def meanwhile(step: Callable[[], object]) -> Iterator[None]:
    """Run `step` during the block. Then wait for it, and raise what it raised.

    If the block raises, the step's commands are ended and it is not waited for.
    """
    own = Cancellation()
    with own.scope():
        context = copy_context()
    thread = ThreadPoolExecutor(1)
    with on_cancel(own):
        running = thread.submit(context.run, step)
        thread.shutdown(wait=False)
        try:
            yield
        except BaseException:
            own()
            raise
        running.result()
