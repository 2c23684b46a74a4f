"""Knowledge sources from other packages."""

from importlib.metadata import entry_points

from knowledge_sources.source import KnowledgeSource


def plugin_sources() -> list[KnowledgeSource]:
    return [entry.load()() for entry in entry_points(group="maestro.sources")]
