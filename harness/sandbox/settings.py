"""The config's keys for what runs in a sandbox."""

from pydantic import Field

from blackboard.documents import Document


class SandboxSettings(Document):
    """At the top level."""

    sandbox: str = "auto"
    command_timeout: float = Field(default=120, gt=0)
    setup: list[str] = []


class ProgramSettings(Document):
    """In an agent's block."""

    command: list[str] = []  # an outside program that does the work instead of a model
