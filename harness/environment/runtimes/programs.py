"""Programs that are lent to a project's commands."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from blackboard.errors import InfrastructureError, UsageError
from blackboard.home import home_folder
from blackboard.model.events import digest
from blackboard.programs import fetch_package
from harness.environment.project_environment import Environment


@dataclass(frozen=True)
class LentPrograms:
    path: list[Path] = field(default_factory=list)  # for PATH
    folders: list[Path] = field(default_factory=list)  # to be mounted

    def __add__(self, other: "LentPrograms") -> "LentPrograms":
        return LentPrograms(self.path + other.path, self.folders + other.folders)

    def added_to(self, environment: Environment) -> Environment:
        return replace(
            environment,
            programs=list(dict.fromkeys(environment.programs + self.path)),
            interpreters=list(dict.fromkeys(environment.interpreters + self.folders)),
        )


def linked(programs: dict[str, Path], folders: Iterable[Path]) -> LentPrograms:
    """Put only these programs on PATH, through a folder of symlinks.

    Adding their own `bin` folder would let its other programs, such as a Python, shadow the project's.
    """
    links = home_folder("programs", "links").resolve() / digest(repr(sorted(programs.items())))
    if not links.exists():
        draft = Path(tempfile.mkdtemp(dir=links.parent))
        draft.chmod(0o755)
        for name, program in programs.items():
            (draft / name).symlink_to(program)
        with suppress(OSError):  # another process was first
            draft.rename(links)
        shutil.rmtree(draft, ignore_errors=True)
    return LentPrograms([links], [links, *folders])


def fetched(package: str, needed_by: str) -> Path:
    """The installation folder of a conda-forge package.

    A failure to fetch it raises UsageError, since the user must act and a retry would not help.
    """
    try:
        return fetch_package(package)
    except InfrastructureError as error:
        raise UsageError(f"{error} It is asked for by {needed_by}; `tools` in the config overrides that.") from error


def on_machine(name: str) -> tuple[Path, str] | None:
    """The program of this name on the user's PATH, and its version."""
    return _probed(name, os.environ.get("PATH", ""))


@cache
def _probed(name: str, path: str) -> tuple[Path, str] | None:
    found = shutil.which(name, path=path)
    # A Corepack shim would download the real program when run.
    if not found or "corepack" in str(Path(found).resolve()):
        return None
    with suppress(OSError, subprocess.SubprocessError):
        ran = subprocess.run([found, "--version"], capture_output=True, text=True, cwd="/", timeout=30, check=True)
        if version := re.search(r"\d+\.\d+(\.\d+)?", ran.stdout + ran.stderr):
            return Path(found), version[0]
    return None
