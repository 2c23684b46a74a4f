"""The sandboxes by name."""

from collections.abc import Callable
from functools import cache

from blackboard.errors import UsageError, suggestion
from harness.sandbox.bubblewrap import Bubblewrap
from harness.sandbox.protocol import Sandbox
from harness.sandbox.unconfined import Unconfined

SANDBOXES: dict[str, Callable[[], Sandbox]] = {"auto": Bubblewrap, "bwrap": Bubblewrap, "none": Unconfined}


@cache
def open_sandbox(kind: str) -> Sandbox:
    """A sandbox that has been seen to work here. `auto` never falls back to none."""
    if kind not in SANDBOXES:
        raise UsageError(f"There is no sandbox {kind!r}. {suggestion(kind, SANDBOXES)}")
    return SANDBOXES[kind]()
