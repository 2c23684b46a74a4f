"""Knowledge sources from other packages."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from pydantic import TypeAdapter

from blackboard.errors import UsageError
from blackboard.model.entity import Name
from knowledge_sources.settings import BUILT_IN_EXECUTORS, CRITIC, MODEL_FREE_SOURCES, PLANNER, REVIEWER, SETUP
from knowledge_sources.source import AGENT_QUEUE, GATE_QUEUE, KnowledgeSource

GROUP = "maestro.sources"

_MEMBERS = ("name", "queue", "watches", "precondition", "act")
_BUILT_IN = (*BUILT_IN_EXECUTORS, PLANNER, REVIEWER, CRITIC, SETUP, *MODEL_FREE_SOURCES)


@cache
def plugin_sources() -> tuple[KnowledgeSource, ...]:
    """Raises UsageError for one that cannot be used: a run without it would not be the run that the user set up."""
    sources: dict[str, KnowledgeSource] = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            source = _loaded(entry)
            if source.name in (*_BUILT_IN, *sources):
                raise ValueError(f"the name {source.name!r} is taken")
        except Exception as error:
            raise UsageError(
                f"The knowledge source {entry.value} ({GROUP}) cannot be used: {error}. Fix or uninstall its package."
            ) from error
        sources[source.name] = source
    return tuple(sources.values())


def plugin_judges() -> list[str]:
    """The names of the plugins that judge the merged tree."""
    return [source.name for source in plugin_sources() if getattr(source, "judges", False)]


def _loaded(entry: EntryPoint) -> KnowledgeSource:
    source: KnowledgeSource = entry.load()()
    if missing := [member for member in _MEMBERS if not hasattr(source, member)]:
        raise ValueError(f"it has no {', '.join(missing)}")
    if source.queue not in (AGENT_QUEUE, GATE_QUEUE):
        raise ValueError(f"its queue is neither {AGENT_QUEUE!r} nor {GATE_QUEUE!r}")
    TypeAdapter(Name).validate_python(source.name)
    return source
