"""What the project's tests may reach when a gate runs them."""

from collections.abc import Sequence

from harness.egress.rules import Rule
from harness.policy.settings import Policy


def hosts_for_gates(policy: Policy, executors: Sequence[str]) -> list[str]:
    """The hosts that gates may reach: those with a port that any execution agent has, and others that all have.

    A gate runs every agent's code, so a host that only some have would be open to the others through their tests.
    """
    lists = [policy.of(agent).network.allow for agent in executors]
    entries = dict.fromkeys(entry for allowed in lists for entry in allowed)
    return [entry for entry in entries if Rule.parse(entry).port or all(entry in allowed for allowed in lists)]
