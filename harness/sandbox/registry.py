"""The sandboxes by name."""

from collections.abc import Callable
from functools import cache

from blackboard.errors import MaestroError, UsageError, suggestion
from harness.sandbox.bubblewrap import Bubblewrap
from harness.sandbox.docker import Docker
from harness.sandbox.protocol import Sandbox
from harness.sandbox.settings import Limits
from harness.sandbox.unconfined import Unconfined

_DEFAULT_LIMITS = Limits()
_ENGINES: dict[str, Callable[[Limits], Sandbox]] = {"bwrap": Bubblewrap, "docker": Docker}


def _first_that_works(limits: Limits) -> Sandbox:
    problems = []
    for kind in _ENGINES:
        try:
            return open_sandbox(kind, limits)
        except MaestroError as error:
            problems.append(f"- {error}")
    last_resort = "`--sandbox none` runs agents' commands with no confinement."
    raise UsageError("\n".join(["No sandbox works here. Fix one of these:", *problems, last_resort]))


SANDBOXES: dict[str, Callable[[Limits], Sandbox]] = {"auto": _first_that_works, **_ENGINES, "none": Unconfined}


@cache
def open_sandbox(kind: str, limits: Limits = _DEFAULT_LIMITS) -> Sandbox:
    """Open a sandbox of this kind, after checking that it works here. `auto` never falls back to `none`."""
    if kind not in SANDBOXES:
        raise UsageError(f"There is no sandbox {kind!r}. {suggestion(kind, SANDBOXES)}")
    return SANDBOXES[kind](limits)


def probe() -> dict[str, str]:
    """For each engine, why it does not work here and how to fix that. Empty for one that ran a command."""
    problems = dict.fromkeys(_ENGINES, "")
    for kind, engine in _ENGINES.items():
        try:
            engine(_DEFAULT_LIMITS)
        except MaestroError as error:
            problems[kind] = str(error)
    return problems
