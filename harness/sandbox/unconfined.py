"""No sandbox. Commands get a clean environment and the usual limits, and can reach all that the user can."""

from harness.sandbox.process import run_process
from harness.sandbox.protocol import Command, Result


class Unconfined:
    name = "none"
    confines = False

    def run(self, command: Command) -> Result:
        return run_process(command.argv, command.cwd, command.env, command.timeout)
