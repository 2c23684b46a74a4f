"""What each agent may do, as `.maestro/policy.yaml` states it."""

from typing import Annotated

from pydantic import AfterValidator, Field

from blackboard.documents import Document
from blackboard.entity import Name
from harness.git.patterns import valid_pattern

Pattern = Annotated[str, AfterValidator(valid_pattern)]


class PathRules(Document):
    allow: list[Pattern] = []
    deny: list[Pattern] = []


class CommandRules(Document):
    allow: list[str] = []
    deny: list[str] = []


class NetworkRules(Document):
    allow: list[str] = []


class Budget(Document):
    max_tokens_per_task: int = Field(default=3_000_000, gt=0)
    max_steps_per_epoch: int = Field(default=100, gt=0)
    max_wall_time_minutes: float = Field(default=60, gt=0)


class HumanGate(Document):
    action_pattern: str
    requires_approval: bool = True


class AgentPolicy(Document):
    """An absent block takes the default. Within a block, what no allow rule matches is denied."""

    filesystem: PathRules = PathRules(allow=["**"], deny=["*.env", ".env.local"])
    commands: CommandRules = CommandRules(allow=["*"])
    network: NetworkRules = NetworkRules()
    budget: Budget = Budget()
    rollback: bool = True
    human_gate: list[HumanGate] = []


class Policy(Document):
    agents: dict[Name, AgentPolicy] = {}

    def of(self, agent: str) -> AgentPolicy:
        return self.agents.get(agent) or AgentPolicy()

    def scope_of(self, agent: str, scope: list[str]) -> list[str]:
        """A task with no scope takes its agent's allow list."""
        return scope or self.of(agent).filesystem.allow
