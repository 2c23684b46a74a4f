"""The tools that a project's commands see: its own dependencies, and this machine's toolchains."""

import os
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Self

from harness.sandbox.toolbox import toolbox

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
VENVS = (".venv", "venv")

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


@dataclass(frozen=True)
class Environment:
    origin: Path  # the user's repository. In a sandbox a workspace takes its place, so editable installs work.
    dependencies: dict[str, Path] = field(default_factory=dict)  # each .venv and node_modules, by place in the tree
    sources: list[str] = field(default_factory=list)  # the `src` folders of Python projects

    @classmethod
    def discover(cls, origin: Path, files: Iterable[str]) -> Self:
        paths = [PurePosixPath(file) for file in files]
        python = {PurePosixPath(), *(path.parent for path in paths if path.name in PYTHON_MANIFESTS)}
        node = {PurePosixPath(), *(path.parent for path in paths if path.name == "package.json")}
        venvs = [
            folder / name for folder in python for name in VENVS if (origin / folder / name / "pyvenv.cfg").exists()
        ]
        modules = [folder / "node_modules" for folder in node if (origin / folder / "node_modules").is_dir()]
        packages = {path.parent for path in paths if path.name == "__init__.py"}
        return cls(
            origin,
            {str(place): origin / place for place in sorted(venvs + modules)},
            sorted(str(folder / "src") for folder in python if folder / "src" not in packages),
        )

    def nearest(self, cwd: str, names: Iterable[str]) -> list[str]:
        """The dependency folders of these names that serve `cwd`, nearest first."""
        here = PurePosixPath(cwd)
        places = [str(folder / name) for folder in (here, *here.parents) for name in names]
        return [place for place in places if place in self.dependencies]
