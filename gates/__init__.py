"""Checks on a tree and its diff. They need no Redis and no model. A plugin needs only the names below."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gates.core.context import Gate, GateContext
    from gates.core.result import Finding, GateResult

__all__ = ["Finding", "Gate", "GateContext", "GateResult"]


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that reading the settings does not load git and the toolchains."""
    if name not in __all__:
        raise AttributeError(f"module 'gates' has no attribute {name!r}")
    module = "context" if name in ("Gate", "GateContext") else "result"
    return getattr(import_module(f"gates.core.{module}"), name)
