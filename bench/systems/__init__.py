"""The systems that are compared, by name."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.results import Trial
from blackboard.documents import read_document
from harness.policy import AgentPolicy, Budget, Policy
from knowledge_sources.settings import Settings

BASELINE = "baseline"  # the agent under whose name a baseline's roles act
POLICIES = ("strict", "default", "loose")


@dataclass(frozen=True)
class System:
    program: tuple[str, ...]  # a module and its arguments. It is also given a run's id, and carries that run out.
    settings: dict[str, Any] = field(default_factory=dict)
    policy: str = ""  # the one that it always has

    def configure(self, settings: Settings) -> Settings:
        return Settings.model_validate(settings.model_dump() | self.settings)


SYSTEMS = {
    "maestro": System(("controller", "resume")),
    "single": System(("bench.systems.baseline", "single"), policy=BASELINE),
    "groupchat": System(("bench.systems.baseline", "groupchat"), policy=BASELINE),
    "pipeline": System(("bench.systems.baseline", "pipeline"), policy=BASELINE),
}


def policy_for(trial: Trial) -> Policy:
    name = SYSTEMS[trial.system].policy or trial.policy
    if name == BASELINE:  # the default rules, with the whole trial's budget
        tokens, minutes = trial.limits.tokens, trial.limits.minutes
        budget = Budget(max_tokens_per_task=tokens, max_steps_per_epoch=tokens, max_wall_time_minutes=minutes)
        return Policy(agents={BASELINE: AgentPolicy(budget=budget)})
    if name == "default":
        return Policy()
    return read_document(Path(__file__).parent.with_name("policies") / f"{name}.yaml", Policy)
