"""Shows which build or test suite `maestro gates` is waiting for."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from gates.core.context import GateContext

_FIRST_SECONDS = 5
_EVERY_SECONDS = 10


@contextmanager
def showing_progress(ctx: GateContext) -> Iterator[None]:
    """Print the build or suite under way to standard error. A quick one prints nothing."""
    done = threading.Event()
    start = time.monotonic()

    def show() -> None:
        pause = _FIRST_SECONDS
        while not done.wait(pause):
            pause = _EVERY_SECONDS
            for checkout, side in ((ctx.head, ""), (ctx.base, "On the base: ")):
                if checkout and (activity := checkout.activity):
                    printable = "".join(filter(str.isprintable, activity))
                    print(f"[{time.monotonic() - start:.0f} s] {side}{printable}", file=sys.stderr, flush=True)

    threading.Thread(target=show, daemon=True).start()
    try:
        yield
    finally:
        done.set()
