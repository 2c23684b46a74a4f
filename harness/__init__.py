"""Policy, action validator, sandboxes, budgets and git workspaces: all that stands between an agent and the machine.

The names in `__all__` are public; docs/policy.md has an example. Each loads on first use, as the gates import this
package for its git and sandbox modules alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.actions.harness import Harness
    from harness.library import open_harness, read_policy
    from harness.policy.settings import AgentPolicy, Policy
    from harness.policy.validator import Refused

__all__ = ["AgentPolicy", "Harness", "Policy", "Refused", "open_harness", "read_policy"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'policy.validator' if name == 'Refused' else 'library'}"), name)
