"""How long a project's build and tests may take, where the user has set no limit."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from gates.core.cache import Cache
from gates.core.result import Stopped
from harness.sandbox.cancellation import Cancellation, LeaseLost, on_cancel

GENEROUS = 1800  # seconds; the limit until a build or suite has been timed once
_MULTIPLE = 5
_MARGIN = 120  # seconds, for new tests and a busy machine
_POLL_SECONDS = 1


class _Timing(BaseModel):
    seconds: float
    lasting: bool = True


def limit(cache: Cache, what: str) -> float:
    seconds = longest(cache, what)
    return GENEROUS if seconds is None else round(_MARGIN + _MULTIPLE * seconds)


@contextmanager
def limit_once_known(cache: Cache, what: str) -> Iterator[None]:
    """Stop the block's commands at their usual limit, if another job times them meanwhile.

    A quick agent's tests start before the base's have ended, and one that hangs would otherwise get the generous limit.
    """
    started = time.monotonic()
    cancellation = Cancellation()
    ended = threading.Event()
    overdue = threading.Event()

    def watch() -> None:
        while not ended.wait(_POLL_SECONDS):
            if longest(cache, what) is not None and time.monotonic() - started > limit(cache, what):
                overdue.set()
                cancellation()
                return

    if longest(cache, what) is None:
        threading.Thread(target=watch, daemon=True).start()
    try:
        with on_cancel(cancellation), cancellation.scope():
            yield
    except LeaseLost:
        if not overdue.is_set():
            raise
        said = f"The tests timed out after {limit(cache, what):g} s (see qa_gates.timeouts.test_runner)."
        raise Stopped(said, timed_out=True) from None
    finally:
        ended.set()


def record(cache: Cache, what: str, seconds: float) -> None:
    """Store the time of a build or a whole suite, if it is the longest so far.

    Call this only for one that worked, as an early failure says nothing about the time needed.
    """
    if seconds > (longest(cache, what) or 0):
        cache[f"seconds {what}"] = _Timing(seconds=seconds).model_dump_json()


def longest(cache: Cache, what: str) -> float | None:
    stored = cache.get(f"seconds {what}")
    return _Timing.model_validate_json(stored).seconds if stored else None
