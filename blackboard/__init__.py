"""The single source of truth of a run: typed domains on Redis, written in transactions.

The names in `__all__` are public; docs/redis.md has an example. Each loads on first use, as `maestro --help`
imports this package and must not wait for redis and pydantic.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from blackboard.agenda import Agenda
    from blackboard.board import Blackboard
    from blackboard.connection import connect
    from blackboard.contracts import Contract
    from blackboard.entity import Entity
    from blackboard.errors import Conflict, LeaseLost, MaestroError
    from blackboard.leases import lease
    from blackboard.locks import locked
    from blackboard.memory import Memory
    from blackboard.requirements import Requirement, Status
    from blackboard.subscription import Subscription
    from blackboard.transaction import Transaction

__all__ = [
    "Agenda",
    "Blackboard",
    "Conflict",
    "Contract",
    "Entity",
    "LeaseLost",
    "MaestroError",
    "Memory",
    "Requirement",
    "Status",
    "Subscription",
    "Transaction",
    "connect",
    "lease",
    "locked",
]

_MODULES = ("errors", "agenda", "connection", "contracts", "leases", "locks", "memory", "requirements")


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
