"""The roles, their tools and prompts, the model client and the worker.

The names in `__all__` are public, for plugins; docs/extending.md has examples. Each loads on first use, as
`maestro status` imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knowledge_sources.judge import Judge
    from knowledge_sources.runtime.work import Work
    from knowledge_sources.source import AGENT_QUEUE, GATE_QUEUE, Bid, KnowledgeSource

__all__ = ["AGENT_QUEUE", "GATE_QUEUE", "Bid", "Judge", "KnowledgeSource", "Work"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'judge' if name == 'Judge' else 'source'}"), name)
