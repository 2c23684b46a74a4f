"""The knowledge sources of a run, by name."""

from blackboard.model.run import Run
from knowledge_sources.plugins import plugin_sources
from knowledge_sources.roles.contract_validator import ContractValidator
from knowledge_sources.roles.critic import Critic
from knowledge_sources.roles.executor import Executor
from knowledge_sources.roles.gatekeeper import Gatekeeper
from knowledge_sources.roles.planner import Planner
from knowledge_sources.roles.preflight import Preflight
from knowledge_sources.roles.reviewer import Reviewer
from knowledge_sources.settings import policy_of, settings_of
from knowledge_sources.source import KnowledgeSource
from knowledge_sources.verification.rulings.questions import has_critic


def sources_of(run: Run) -> dict[str, KnowledgeSource]:
    settings = settings_of(run)
    policy = policy_of(run)
    sources: list[KnowledgeSource] = [
        Preflight(),
        Planner(),
        *(Executor(name, policy) for name in settings.executors(policy)),
        Gatekeeper(),
        ContractValidator(),
        *([Reviewer()] if settings.agent(Reviewer.name).enabled else []),
        *([Critic()] if has_critic(settings) else []),
        *plugin_sources(),
    ]
    return {source.name: source for source in sources}
