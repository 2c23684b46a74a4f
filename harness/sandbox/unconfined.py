"""No sandbox. Commands get a clean environment and the usual limits, and can reach all that the user can."""

from dataclasses import replace
from uuid import uuid4

from harness.sandbox.process import run_process
from harness.sandbox.protocol import Command, Result
from harness.sandbox.settings import Limits


class Unconfined:
    name = "none"
    confines = False

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def run(self, command: Command) -> Result:
        name, value = "SANDBOX_COMMAND", uuid4().hex
        return run_process(replace(command, env=command.env | {name: value}), self._limits, mark=f"{name}={value}")
