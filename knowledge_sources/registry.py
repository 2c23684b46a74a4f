"""The knowledge sources of a run, by name."""

from blackboard.errors import UsageError
from blackboard.model.run import Run
from harness.policy.settings import Policy
from knowledge_sources.plugins import plugin_sources
from knowledge_sources.roles.contract_validator import ContractValidator
from knowledge_sources.roles.critic import Critic
from knowledge_sources.roles.executor import Executor
from knowledge_sources.roles.gatekeeper import Gatekeeper
from knowledge_sources.roles.planner import Planner
from knowledge_sources.roles.preflight import Preflight
from knowledge_sources.roles.reviewer import Reviewer
from knowledge_sources.settings import Settings, policy_of, settings_of
from knowledge_sources.source import KnowledgeSource
from knowledge_sources.verification.rulings.questions import has_critic


def sources_for(settings: Settings, policy: Policy) -> list[KnowledgeSource]:
    return [
        Preflight(),
        Planner(),
        *(Executor(name, policy) for name in settings.executors(policy)),
        Gatekeeper(),
        ContractValidator(),
        *([Reviewer()] if settings.agent(Reviewer.name).enabled else []),
        *([Critic()] if has_critic(settings) else []),
        *plugin_sources(),
    ]


def sources_of(run: Run) -> dict[str, KnowledgeSource]:
    return {source.name: source for source in sources_for(settings_of(run), policy_of(run))}


def check_names(settings: Settings, policy: Policy) -> None:
    """Raise UsageError if two sources share a name, since one of them would never be given a job."""
    names = [source.name for source in sources_for(settings, policy)]
    if shared := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"An agent cannot be named {shared[0]}, as a knowledge source is. Give it another name.")
