"""No sandbox. Commands get a clean environment and the usual limits, and can reach all that the user can."""

from dataclasses import replace
from uuid import uuid4

from harness.sandbox.parent_watchdog import first_process
from harness.sandbox.process import run_process
from harness.sandbox.protocol import Command, Result
from harness.sandbox.settings import Limits


class Unconfined:
    name = "none"
    confines = False

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def run(self, command: Command) -> Result:
        mark = f"SANDBOX_COMMAND={uuid4().hex}"
        # /proc shows only the variables that a process started with, so the watching shell, which exports the mark
        # later, does not find itself here.
        marked = f"$(command -p grep -lszxF {mark} /proc/[0-9]*/environ | command -p cut -d/ -f3)"
        # The command's death brings TERM, which must not spare the rest of the list.
        first = first_process(f"trap '' TERM; kill -9 {marked} 0", setup=f"export {mark}")
        return run_process(replace(command, argv=[*first, *command.argv]), self._limits, mark=mark)
