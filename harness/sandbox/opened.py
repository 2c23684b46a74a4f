"""A sandbox wrapper that adds the hosts and variables which the user has allowed for their tests."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from harness.egress.network import Log, Network, unlogged
from harness.egress.rules import EgressRules
from harness.sandbox.protocol import Command, Result, Sandbox


class OpenedSandbox:
    """Every command, unless it is sealed, may reach these hosts and is given these variables."""

    def __init__(
        self, sandbox: Sandbox, hosts: Iterable[str] = (), variables: Mapping[str, str] = {}, log: Log = unlogged
    ) -> None:
        self.name = sandbox.name
        self.confines = sandbox.confines
        self._sandbox = sandbox
        self._network = Network(EgressRules(hosts), log)
        self._variables = dict(variables)

    def run(self, command: Command) -> Result:
        if not command.sealed:
            command = replace(command, env=command.env | self._variables)
        return self._network.run(self._sandbox, command)
