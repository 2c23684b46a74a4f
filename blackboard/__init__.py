"""The single source of truth of a run: typed domains on Redis, written in transactions.

The names in `__all__` are public; docs/redis.md has an example. Each loads on first use, as `maestro --help`
imports this package and must not wait for redis and pydantic.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from blackboard.coordination.agenda import Agenda
    from blackboard.coordination.leases import lease
    from blackboard.coordination.locks import locked
    from blackboard.coordination.subscription import Subscription
    from blackboard.errors import Conflict, LeaseLost, MaestroError
    from blackboard.model.contracts import Contract
    from blackboard.model.entity import Entity
    from blackboard.model.memory import Memory
    from blackboard.model.requirements import Requirement, Status
    from blackboard.server.connection import connect
    from blackboard.store.board import Blackboard
    from blackboard.store.transaction import Transaction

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

_MODULES = (
    "errors",
    "coordination.agenda",
    "coordination.leases",
    "coordination.locks",
    "model.contracts",
    "model.memory",
    "model.requirements",
    "server.connection",
)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
