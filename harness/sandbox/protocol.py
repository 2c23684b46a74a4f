"""What every sandbox takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False


@dataclass(frozen=True)
class Command:
    argv: list[str]
    cwd: Path
    env: dict[str, str]  # the whole environment
    mounts: list[Mount]  # beside the system's own programs and libraries
    timeout: float
    on_output: Callable[[bytes], None] | None = None  # given each piece as it comes, in another thread
    sealed: bool = False  # it gets none of the ports and variables that the user has opened or passed

    @property
    def overdue(self) -> str:
        return f"timed out after {round(self.timeout, 1):g} s"


@dataclass(frozen=True)
class Result:
    exit_code: int
    output: str  # standard output and error, cut in the middle if long
    stopped: str = ""  # why Maestro ended it, if it did

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.stopped

    @property
    def ending(self) -> str:
        return self.stopped or f"exit code {self.exit_code}"

    def tail(self, characters: int = 1500) -> str:
        text = self.output.strip()
        return text if len(text) <= characters else "..." + text[-characters:]


class Sandbox(Protocol):
    name: str
    confines: bool  # False for the `none` sandbox, which ignores mounts

    def run(self, command: Command) -> Result:
        """Run it with no input, and leave no process behind."""
