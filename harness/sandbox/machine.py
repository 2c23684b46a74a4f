"""This machine's toolchains, as a sandbox is given them."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.sandbox.toolbox import toolbox

_SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]
_TOOLCHAINS = ("node",)  # each is mounted from where it is installed, such as a version switcher's folder


@dataclass(frozen=True)
class Machine:
    folders: list[Path]  # mounted read-only
    path: list[str]
    env: dict[str, str]
    toolbox: Path


@cache
def machine() -> Machine:
    lent = toolbox()
    programs = [Path(found).resolve() for name in _TOOLCHAINS if (found := shutil.which(name))]
    folders = [lent, *interpreter_folders(lent), Path(sys.base_prefix), *(_prefix(program) for program in programs)]
    path = [str(lent / "bin"), *(str(program.parent) for program in programs), *_SYSTEM_PATH]
    return Machine(folders, path, {}, lent)


def interpreter_folders(venv: Path) -> list[Path]:
    """The Python installation that a virtual environment links to, by each name on the way to it."""
    folders: list[Path] = []
    link = venv / "bin" / "python"
    while link.is_symlink() and len(folders) < 10:
        link = Path(os.path.normpath(link.parent / link.readlink()))
        folders.append(_prefix(link))
    return [folder for folder in folders if folder.exists() and not folder.is_relative_to(venv)]


def _prefix(program: Path) -> Path:
    """The installation that holds a program. A folder that holds much else stays hidden."""
    prefix = program.parent.parent
    shared = Path.home().is_relative_to(prefix) or prefix == Path.home() / ".local"
    return program if shared or program.parent.name != "bin" else prefix
