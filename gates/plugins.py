"""Gates from other packages, in the entry-point group `maestro.gates`."""

import asyncio
import multiprocessing
import os
import signal
import sys
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from multiprocessing.connection import Connection

from gates.core.context import Gate, GateContext, attempt
from gates.core.result import GateResult, Stopped
from harness.environment.shell import DiskFull

GROUP = "maestro.gates"


@dataclass
class Plugin:
    name: str
    gate: Gate

    async def run(self, ctx: GateContext) -> GateResult:
        return GateResult.model_validate(await self.gate.run(ctx), from_attributes=True)

    def run_apart(self, ctx: GateContext) -> GateResult:
        """Run the plugin in a process group of its own, so that a time-out can end it and all that it started."""
        _ = ctx.cwd  # create the workspace before forking, so that this process removes it
        forking = multiprocessing.get_context("fork")
        timeout = ctx.settings.timeout_of(self.name)
        receiver, sender = forking.Pipe(duplex=False)
        child = forking.Process(target=self._report, args=(ctx, sender))
        child.start()
        sender.close()
        try:
            if not receiver.poll(timeout):
                raise Stopped(f"the plugin timed out after {timeout:.3g} s (see qa_gates.timeouts)")
            reply = receiver.recv()
        except EOFError:
            reply = "it ended its process with no result"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(child.pid or 0, signal.SIGKILL)
            child.kill()
            child.join()
            receiver.close()
        if not isinstance(reply, GateResult):
            raise reply if isinstance(reply, DiskFull) else RuntimeError(reply)
        return reply

    def _report(self, ctx: GateContext, sender: Connection) -> None:
        os.setsid()
        os.dup2(2, 1)  # what a plugin prints must not spoil --json
        try:
            sender.send(attempt(ctx, self.name, lambda: asyncio.run(self.run(ctx))))
        except Exception as error:
            sender.send(error if isinstance(error, DiskFull) else f"{type(error).__name__}: {error}")


@cache
def plugins(taken: frozenset[str]) -> list[Plugin]:
    """Load the installed gate plugins. One that fails to load, or whose name is `taken`, is skipped with a warning.

    An entry point names a gate, or a class that makes one.
    """
    loaded: dict[str, Plugin] = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            with redirect_stdout(sys.stderr):
                found = entry.load()
                gate = found() if isinstance(found, type) else found
            if not isinstance(gate.name, str) or not callable(gate.run):
                raise TypeError("a gate needs a `name` and `async def run(ctx)`")
            if gate.name in taken or gate.name in loaded:
                raise ValueError(f"there is a gate called {gate.name} already")
            loaded[gate.name] = Plugin(gate.name, gate)
        except (Exception, SystemExit) as error:
            print(f"Warning: the gate plugin {entry.name} ({entry.value}) is skipped: {error!r}", file=sys.stderr)
    return list(loaded.values())
