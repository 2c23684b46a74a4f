"""What each agent may do, as `.maestro/policy.yaml` states it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from blackboard.documents import Document
from blackboard.model.entity import Name
from harness.egress.rules import HostPattern
from harness.git.patterns import valid_pattern
from harness.policy.commands.rules import valid_rule
from harness.policy.human_gates import HumanGate

Pattern = Annotated[str, AfterValidator(valid_pattern)]
CommandRule = Annotated[str, AfterValidator(valid_rule)]

_SECRET_FILES = ["*.env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "!.env.dist", "!.env.test"]
_RISKY_COMMANDS = [
    *("sudo", "su", "doas", "chroot", "nsenter", "docker", "podman"),  # privileges
    *("curl", "wget", "ssh", "scp", "sftp", "nc", "ncat", "netcat", "socat", "telnet"),  # other machines
    *("git push", "npm publish", "pnpm publish", "yarn publish", "cargo publish", "uv publish", "twine upload"),
    *("mount", "umount", "mkfs*", "fdisk", "dd of=/dev/[!n]*"),  # disks
    *("shutdown", "reboot", "poweroff", "systemctl", "crontab"),
    *(f"rm -r {place}" for place in ("/", "/[*]", "~", "~/[*]", ".", "..", ".git")),
]
_DELETION_LIMIT = HumanGate(action_pattern="DELETE > 500 lines")


class PathRules(Document):
    allow: list[Pattern] = []
    deny: list[Pattern] = []


class CommandRules(Document):
    allow: list[CommandRule] = []
    deny: list[CommandRule] = []


class NetworkRules(Document):
    allow: list[HostPattern] = []


class Budget(Document):
    max_tokens_per_task: int = Field(default=3_000_000, gt=0)
    max_steps_per_epoch: int = Field(default=100, gt=0)
    max_wall_time_minutes: float = Field(default=60, gt=0, le=1e6)


class AgentPolicy(Document):
    """An absent block takes the default. Within a block, what no allow rule matches is denied."""

    filesystem: PathRules = PathRules(allow=["**"], deny=_SECRET_FILES)
    commands: CommandRules = CommandRules(allow=["*"], deny=_RISKY_COMMANDS)
    network: NetworkRules = NetworkRules()
    budget: Budget = Budget()
    rollback: bool = False  # if not, a task that is sent back to a later epoch keeps its files
    human_gate: list[HumanGate] = []
    dangerous_code: Literal["refuse", "ask", "allow"] = "refuse"

    @property
    def gates(self) -> list[HumanGate]:
        """The human gates in force. The default limit on deletions holds until the policy states one of its own."""
        stated = any(gate.line_limit is not None for gate in self.human_gate)
        own = [gate for gate in self.human_gate if gate.requires_approval]
        return own if stated else [*own, _DELETION_LIMIT]


class Policy(Document):
    agents: dict[Name, AgentPolicy] = {}

    def of(self, agent: str) -> AgentPolicy:
        return self.agents.get(agent) or AgentPolicy()

    def scope_of(self, agent: str, scope: list[str]) -> list[str]:
        """The scope of a task: its own, or its agent's allow list if it has none."""
        return scope or self.of(agent).filesystem.allow
