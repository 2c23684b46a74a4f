"""A project's own dependencies, as its commands see them."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Self
from urllib.parse import unquote

from blackboard.home import is_open_folder
from harness.environment.declared.description import DeclaredEnvironment
from harness.environment.host_tools import interpreter_folders

PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
VENVS = (".venv", "venv")
MODULES = "node_modules"


@dataclass(frozen=True)
class LockStatus:
    """Whether a lock file matches its manifest, as the project's package manager found during an install."""

    stale: bool = False
    updated: str = ""  # the new text, if the lock is stale and that text can be committed


@dataclass(frozen=True)
class Environment:
    origin: Path  # the user's repository. In a sandbox a workspace takes its place, so editable installs work.
    dependencies: dict[str, Path] = field(default_factory=dict)  # each .venv and node_modules, by place in the tree
    sources: list[str] = field(default_factory=list)  # the `src` folders of Python projects
    imports: dict[str, list[str]] = field(default_factory=dict)  # for each venv, where its own project's code lies
    interpreters: list[Path] = field(default_factory=list)  # installations that the venvs and programs need
    generated: dict[str, Path] = field(default_factory=dict)  # what else an install made, such as `_version.py`
    programs: list[Path] = field(default_factory=list)  # folders for PATH, with runtimes and package managers
    variables: dict[str, str] = field(default_factory=dict)  # environment variables that these programs need
    declared: DeclaredEnvironment = field(default_factory=DeclaredEnvironment)
    locks: dict[str, LockStatus] = field(default_factory=dict)  # those that an install has checked, by file
    problem: str = ""  # why the dependencies that this tree asks for could not be installed

    @classmethod
    def discover(cls, origin: Path, files: Iterable[str]) -> Self:
        """The environment made of the virtual environments and node_modules that are in the user's repository."""
        wanted = (*PYTHON_MANIFESTS, "package.json", "src/__init__.py")
        paths = [PurePosixPath(file) for file in files if file.endswith(wanted)]
        python = {PurePosixPath(), *(path.parent for path in paths if path.name in PYTHON_MANIFESTS)}
        node = {PurePosixPath(), *(path.parent for path in paths if path.name == "package.json")}
        venvs = [
            folder / name
            for folder in python
            for name in VENVS
            if os.access(origin / folder / name / "pyvenv.cfg", os.R_OK)
        ]
        modules = [folder / MODULES for folder in node if is_open_folder(origin / folder / MODULES)]
        packages = {path.parent for path in paths if path.name == "__init__.py"}
        return cls(
            origin,
            {str(place): origin / place for place in sorted(venvs + modules)},
            sorted(str(folder / "src") for folder in python if folder / "src" not in packages),
            {str(place): import_roots(origin / place, origin) for place in venvs},
            [folder for place in sorted(venvs) for folder in interpreter_folders(origin / place)],
        )

    def dependency_folders(self) -> list[Path]:
        """The folders whose modification time changes when a package is installed or removed."""
        return [place for each in self.dependencies.values() for place in (each, *each.glob("lib/*/site-packages"))]

    def nearest(self, cwd: str, names: Iterable[str]) -> list[str]:
        """The dependency folders of these names that serve `cwd`, nearest first."""
        here = PurePosixPath(cwd)
        places = [str(folder / name) for folder in (here, *here.parents) for name in names]
        return [place for place in places if place in self.dependencies]


def is_plain_module(path: str, read: Callable[[str], bytes | None]) -> bool:
    """Whether `path` is a `setup.py` inside a package, and so an ordinary module and not a manifest."""
    folder, _, name = path.rpartition("/")
    return name == "setup.py" and bool(folder) and read(f"{folder}/__init__.py") is not None


def import_roots(venv: Path, root: Path) -> list[str]:
    """The folders under `root` whose code the venv has installed, as a link or as a copy.

    They go first on a command's path, so that a workspace's code is imported and never an older state of it.
    """
    paths = [Path(os.path.realpath(path)) for path in _installed_from(venv) if path.is_absolute()]
    inside = [path.relative_to(root) for path in paths if path.is_relative_to(root)]
    return sorted({str(path) for path in inside if "site-packages" not in path.parts})


def _installed_from(venv: Path) -> Iterator[Path]:
    def read(pattern: str) -> Iterator[str]:
        files = venv.glob(f"lib/*/site-packages/{pattern}")
        return (file.read_text(errors="replace").replace("\0", "") for file in files if file.is_file())

    for text in read("*.pth"):
        yield from map(Path, text.splitlines())
    for text in read("__editable__*finder.py"):  # from setuptools, which maps each package to its folder
        yield from (Path(path).parent for name, path in re.findall(r"'(\w+)': '([^']+)'", text) if path.endswith(name))
    for text in read("*.dist-info/direct_url.json"):
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            if not (record := json.loads(text))["dir_info"].get("editable"):
                folder = Path(unquote(record["url"].removeprefix("file://")))
                yield from (folder / "src", folder)
