"""The systems that are compared, by name."""

from dataclasses import dataclass
from pathlib import Path

from bench.contract_bench.results import Trial
from blackboard.documents import read_document
from harness.policy.settings import AgentPolicy, Budget, Policy
from knowledge_sources.settings import CRITIC, AgentSettings, Settings

BASELINE = "baseline"  # the agent under whose name a baseline's roles act
AT_LIMIT = 124  # the exit code of a baseline whose meter stopped it
POLICIES = ("strict", "default", "loose")


@dataclass(frozen=True)
class System:
    program: tuple[str, ...]  # a module and its arguments. It is also given a run's id, and carries that run out.
    policy: str = ""  # the one that it always has
    retries: bool = True

    def configure(self, settings: Settings) -> Settings:
        if self.retries:
            return settings
        agents = settings.agents | {CRITIC: AgentSettings(enabled=False)}
        return settings.model_copy(update={"max_retries": 0, "qa_retry_limit": 0, "agents": agents})


SYSTEMS = {
    "maestro": System(("controller", "resume")),
    "single": System(("bench.contract_bench.systems.baseline", "single")),
    "groupchat": System(("bench.contract_bench.systems.baseline", "groupchat")),
    "pipeline": System(("bench.contract_bench.systems.baseline", "pipeline")),
    "no-blackboard": System(("bench.contract_bench.systems.ablations", "no-blackboard")),
    "no-harness": System(("bench.contract_bench.systems.ablations", "no-harness"), policy="loose"),
    "no-loop": System(("bench.contract_bench.systems.ablations", "no-loop"), retries=False),
}


def policy_for(trial: Trial, settings: Settings) -> Policy:
    """A baseline has the default rules. As it is not split into tasks, its budget is the whole trial's."""
    tokens = trial.limits.tokens
    minutes = trial.limits.minutes
    whole = Budget(max_tokens_per_task=tokens, max_steps_per_epoch=tokens, max_wall_time_minutes=minutes)
    system = SYSTEMS[trial.system]
    if "bench.contract_bench.systems.baseline" in system.program:
        return Policy(agents={BASELINE: AgentPolicy(budget=whole)})
    if (name := system.policy or trial.policy) == "default":
        return Policy()
    rules = read_document(Path(__file__).parent.with_name("policies") / f"{name}.yaml", AgentPolicy)
    if "budget" not in rules.model_fields_set:
        rules.budget = whole
    return Policy(agents=dict.fromkeys(settings.executors(Policy()), rules))
