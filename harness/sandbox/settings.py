"""The config's keys for what runs in a sandbox."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from blackboard.documents import Document
from harness.egress.rules import HostPattern

Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*(=[^\x00]*)?$")]
"""NAME passes the worker's own value on, and NAME=value sets one."""


def _tool_spec(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9_][\w.+-]*([=<>!][\w.*=<>!,|]+)?", text):
        raise ValueError(f"{text!r} is no conda-forge package. Give a name, perhaps with a version, as in nodejs=24")
    return text


def _as_written(value: Any) -> Any:
    """YAML reads `true` as a boolean, and a variable wants the word."""
    return str(value).lower() if isinstance(value, bool) else value


def _local_url(url: str) -> str:
    found = re.fullmatch(r"http://(?:localhost|127\.0\.0\.1|\[::1\])(?::(\d{1,5}))?(/[!-~]*)?", url)
    if url and not (found and 0 < int(found[1] or 80) < 2**16):
        raise ValueError(f"{url!r} is no address in the app's sandbox. Give one such as http://localhost:8000")
    return url


LocalUrl = Annotated[str, AfterValidator(_local_url)]
ToolSpec = Annotated[str, AfterValidator(_tool_spec)]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
VariableValue = Annotated[str, Field(pattern=r"^[^\x00]*$"), BeforeValidator(_as_written)]


class Limits(Document):
    """For one command, with all that it starts."""

    model_config = ConfigDict(frozen=True)

    memory_mb: int = Field(default=8192, ge=32)
    processes: int = Field(default=2048, ge=16)  # threads count too
    output_mb: int = Field(default=64, ge=1)

    def past(self, limit: str) -> str:
        """Why a command was stopped."""
        unit = {"memory_mb": "MiB of memory", "processes": "processes and threads", "output_mb": "MiB of output"}
        return f"stopped at {getattr(self, limit)} {unit[limit]} (limits.{limit})"


class ServiceSettings(Document):
    """A database or cache for the project's commands. `postgresql=16` is short for a block with a name and version."""

    model_config = ConfigDict(frozen=True)

    name: str
    version: str = ""
    port: int | None = Field(default=None, ge=1, le=65535)  # by default the service's usual one
    user: str = ""
    password: str = ""
    database: str = ""
    aliases: list[Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]*$")]] = []  # its host names beside localhost

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        name, _, version = data.partition("=")
        return {"name": name, "version": version}


class AppSettings(Document):
    """How the project's app is started. Without `start`, that is detected."""

    enabled: bool = True
    start: str | list[str] = []  # a shell command, or one for each of several processes
    url: LocalUrl = ""  # where a browser opens it
    api: LocalUrl = ""  # where its back end answers
    timeout: float = Field(default=90, gt=0, le=3600)  # seconds, for it to answer
    step_timeout: float = Field(default=5, gt=0, le=600)  # seconds that a step waits on a page that loads nothing

    @model_validator(mode="after")
    def _startable(self) -> Self:
        if self.start and not self.url:
            raise ValueError("`start` needs a `url`, such as http://localhost:8000, at which the app then answers")
        if isinstance(self.start, list) and not all(command.strip() for command in self.start):
            raise ValueError("a command under `start` is empty")
        return self


class SandboxSettings(Document):
    """At the top level."""

    sandbox: str = "auto"
    limits: Limits = Limits()
    command_timeout: float = Field(default=120, gt=0)
    tools: list[ToolSpec] = []  # conda-forge packages, such as `nodejs=24`
    services: list[ServiceSettings] | None = None  # detected if absent
    env: dict[VariableName, VariableValue] = {}  # for the project's commands
    app: AppSettings = AppSettings()
    install: bool = True  # whether dependencies are detected and installed
    setup: list[str] = []  # commands that install them instead
    setup_hosts: list[HostPattern] = []  # beside the package index
    setup_env: list[Variable] = []
    setup_timeout: float = Field(default=1200, gt=0)


class ProgramSettings(Document):
    """In an agent's block."""

    command: list[str] = []  # an outside program that does the work instead of a model
    env: list[Variable] = []
    hosts: list[HostPattern] = []
    mounts: list[Annotated[str, Field(pattern=r"^[/~]")]] = []  # files and folders that it may read
