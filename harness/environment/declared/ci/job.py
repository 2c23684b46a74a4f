"""One job of any CI system, with one choice made from its matrix."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from harness.environment.declared.description import DeclaredService


@dataclass(frozen=True)
class Step:
    script: str
    folder: str = "."
    env: dict[str, str] = field(default_factory=dict)


@dataclass
class Job:
    source: str  # the CI file that defines it
    name: str
    steps: list[Step] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    services: list[DeclaredService] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)  # by tool, the range of versions that the job runs on
    routine: bool = True  # whether it runs for each push or pull request
    tests_artifact: bool = False  # whether it tests what another job has built

    @property
    def title(self) -> str:
        return f"{PurePosixPath(self.source).stem} {self.name}"
