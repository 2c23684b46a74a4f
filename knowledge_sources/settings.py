"""A run's settings, as `.maestro/config.yaml` states them. They are stored with the run, so they hold no key."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from blackboard.documents import Document
from blackboard.model.entity import Name
from blackboard.model.run import Run
from gates.core.settings import GateSettings
from harness.budget import Price
from harness.policy.settings import Policy
from harness.sandbox.settings import ProgramSettings, SandboxSettings
from knowledge_sources.model_options import Options, inherited
from knowledge_sources.presets import PresetName

PLANNER = "planning_agent"
REVIEWER = "review_agent"
CRITIC = "critic_agent"
TESTER = "test_agent"
SETUP = "setup_agent"
BUILT_IN_EXECUTORS = ("backend_agent", "frontend_agent", TESTER)

BASE_JOB = "base"  # the gatekeeper's, which examines the base while the agents work
PREFLIGHT = "preflight"
GATEKEEPER = "gatekeeper"
VALIDATOR = "contract_validator"
MODEL_FREE_SOURCES = (PREFLIGHT, GATEKEEPER, VALIDATOR)

ToolProtocol = Literal["auto", "native", "text"]
WorkingTool = Literal["write_file", "edit_file", "delete_file", "move_file", "run", "browse", "write_note", "ask_user"]

_INHERITED = ("preset", "model", "api_base", "protocol", "fallback_models", "context_tokens", "small_model")
_LOCAL_PROVIDERS = ("ollama/", "ollama_chat/", "lm_studio/", "llamafile/")


class ModelEndpoint(Document):
    """A model and its server. A bare name stands for a model at its provider's own address."""

    model: str = Field(min_length=1)
    api_base: str = ""
    options: Options = {}

    @property
    def identity(self) -> str:
        """The model together with its server. The same model on another server cannot read this one's reasoning."""
        return f"{self.model} {self.api_base}".strip()

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"model": data} if isinstance(data, str) else data


class AgentSettings(ProgramSettings):
    enabled: bool = True
    preset: PresetName = ""  # a known outside program; `command` overrides it
    model: str = ""
    api_base: str = ""
    options: Options = {}
    protocol: ToolProtocol | None = None
    fallback_models: list[ModelEndpoint] = []
    context_tokens: int | None = Field(default=None, ge=2000)
    small_model: bool | None = None
    description: str = ""  # what it is for, which the planner and the scheduler go by
    instructions: str = ""  # added to its system prompt
    without_tools: list[WorkingTool] = []

    @property
    def is_program(self) -> bool:
        return bool(self.command or self.preset)

    @property
    def can_work(self) -> bool:
        """Whether it is on, and has a model or a program."""
        return self.enabled and (bool(self.model) or self.is_program)

    @property
    def is_small(self) -> bool:
        return self.model.startswith(_LOCAL_PROVIDERS) if self.small_model is None else self.small_model

    @property
    def endpoints(self) -> list[ModelEndpoint]:
        """The model and its fallbacks, in the order in which they are tried."""
        endpoints = [ModelEndpoint(model=self.model, api_base=self.api_base, options=self.options)]
        for fallback in self.fallback_models:
            options = inherited(self.options, self.model, fallback.model) | fallback.options
            endpoints.append(fallback.model_copy(update={"options": options}))
        return endpoints


class GateBlock(Document, GateSettings):
    pass


class Notify(Document):
    """The command and the webhook that are called when a run ends or needs a person."""

    command: list[str] = []
    webhook: str = ""


class Settings(SandboxSettings):
    preset: PresetName = ""  # the outside program in every role, as `--agent` sets it
    model: str = ""
    api_base: str = ""
    options: Options = {}  # passed to litellm
    protocol: ToolProtocol = "auto"
    fallback_models: list[ModelEndpoint] = []
    context_tokens: int | None = Field(default=None, ge=2000)
    small_model: bool | None = None  # by default, true of a local model
    model_retries: int | None = Field(default=None, ge=0)  # by default, by the kind of failure
    model_outage_wait: float = Field(default=900, ge=0)
    model_timeout: float = Field(default=1200, gt=0)
    model_idle_timeout: float = Field(default=300, gt=0)
    max_reply_tokens: int | None = Field(default=None, gt=0)  # by default, by the model
    prices: dict[str, Price] = {}
    max_cost: float | None = Field(default=None, ge=0)
    workers: int = Field(default=8, ge=1, le=256)
    max_epochs: int = Field(default=12, ge=1)
    max_retries: int = Field(default=3, ge=0)
    qa_retry_limit: int = Field(default=3, ge=0)
    agents: dict[Name, AgentSettings] = {}
    qa_gates: GateBlock = GateBlock()
    notify: Notify = Notify()

    @model_validator(mode="after")
    def _cap_can_be_kept(self) -> Self:
        used = [self.preset, *(agent.preset for agent in self.agents.values() if agent.enabled)]
        if self.max_cost is not None and (program := next(filter(None, used), "")):
            raise ValueError(
                f"--max-cost cannot be enforced with --agent {program}, which makes its own model calls. "
                "Leave out --max-cost and `max_cost`, and set a spend limit with the program's provider"
            )
        return self

    def agent(self, name: str) -> AgentSettings:
        """An agent's settings, with the run's defaults filled in."""
        own = self.agents.get(name) or AgentSettings()
        defaults = {field: getattr(self, field) for field in _INHERITED if getattr(own, field) in (None, "", [])}
        defaults["options"] = inherited(self.options, self.model, own.model or self.model) | own.options
        return own.model_copy(update=defaults)

    def executors(self, policy: Policy) -> list[str]:
        """The agents that can be given a task: the built-in ones, and any that the config or policy names."""
        names = dict.fromkeys([*BUILT_IN_EXECUTORS, *self.agents, *policy.agents])
        return [name for name in names if name not in (PLANNER, REVIEWER, CRITIC, SETUP) and self.agent(name).enabled]


def settings_of(run: Run) -> Settings:
    """The run stores them as plain data, because the blackboard lies below the packages that define them."""
    return Settings.model_validate(run.settings)


def policy_of(run: Run) -> Policy:
    return Policy.model_validate(run.policy)
