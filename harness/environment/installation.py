"""Carries out one recipe in the sandbox, and keeps what it made."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from pathlib import Path, PurePosixPath

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import BaseModel

from blackboard.errors import InfrastructureError
from blackboard.home import is_open_folder
from blackboard.programs import find_program
from harness.egress.network import Log, Network
from harness.egress.rules import EgressRules, Rule
from harness.environment.dependency_mounts import NODE_CACHES
from harness.environment.host_tools import interpreter_folders
from harness.environment.installers import indexes
from harness.environment.installers.recipe import Recipe
from harness.environment.project_environment import MODULES, VENVS, Environment, import_roots
from harness.environment.shell import Shell
from harness.environment.variables import Variables
from harness.git.workspace import Workspace
from harness.sandbox.protocol import Sandbox
from harness.sandbox.settings import SandboxSettings

_PIP_SCRIPT = '#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n'
_LEFTOVERS = ("__pycache__", ".egg-info", ".git")


class Installed(BaseModel):
    """What an install left in its tree, by place."""

    dependencies: list[str] = []
    generated: list[str] = []
    imports: dict[str, list[str]] = {}
    interpreters: list[Path] = []  # noted before the install ran: it can point the venv's links anywhere
    failure: str = ""
    tried_in: str = ""  # a failure stands for this round only


@dataclass(frozen=True)
class Installer:
    origin: Path
    sandbox: Sandbox
    settings: SandboxSettings
    log: Log

    def install(self, recipe: Recipe, urls: list[str], workspace: Workspace, tree: Path) -> Installed:
        """Works on a copy of the workspace at `tree`. `urls` are those that the user's own commit names."""
        shutil.copytree(workspace.root, tree, symlinks=True)
        shell = Shell(self.sandbox, Environment(self.origin), tree, workspace.scratch, workspace.git_folders)
        if recipe.tool in ("npm", "pnpm") and not shell.which("npm"):
            return Installed(failure="npm is not installed. Install Node.js 20 or newer.")
        access = self._access(recipe, shell)
        own = Variables.named(self.settings.setup_env, "setup_env")
        passwords = {f"password {number}": each for number, each in enumerate(indexes.passwords(access.urls), 1)}
        variables = Variables(access.env | own.values, own.secrets | passwords)
        if recipe.python is not None and (failure := self._make_venv(recipe, shell)):
            return Installed(failure=failure)
        shell.visible += access.paths
        rules = EgressRules([*Rule.of_urls([*access.urls, *urls]), *self.settings.setup_hosts])
        shell.network = Network(rules, self.log, "setup_hosts in the config")
        for command in recipe.commands:
            timeout = self.settings.setup_timeout
            env = _activated(recipe, shell) | variables.values
            result = variables.redact(shell.run(command, cwd=recipe.folder, timeout=timeout, env=env))
            if not result.ok:
                return Installed(failure=f"`{command[:200]}` ended with {result.ending}:\n{result.tail()}")
        git = replace(workspace.git, folder=tree).using(GIT_WORK_TREE=tree)
        ignored = git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        return _kept(recipe, shell, ignored)

    def _access(self, recipe: Recipe, shell: Shell) -> indexes.Access:
        access = indexes.Access()
        if recipe.python is not None:
            access = (pip := indexes.of_pip()) | indexes.of_uv(pip)
        if any("uv" in command.split() for command in recipe.commands):
            uv = find_program("uv", package="uv").resolve()
            shell.visible.append(uv)
            shell.add_program("uv", [str(uv)])
        if recipe.tool not in ("pip", "uv") and shell.which("npm"):
            folder = self.origin / recipe.folder
            access |= indexes.of_npm(next(filter(is_open_folder, (folder, self.origin)), Path("/")))
        return access

    def _make_venv(self, recipe: Recipe, shell: Shell) -> str:
        """With Maestro's own pip in it, which spares a download and works where `ensurepip` is left out."""
        venv = shell.tree / recipe.folder / ".venv"
        if os.path.lexists(venv):
            return f"{PurePosixPath(recipe.folder, '.venv')} is committed. Take it out of the repository."
        try:
            make = [_python(recipe.python or ""), "-I", "-m", "venv", "--without-pip", str(venv)]
            subprocess.run(make, check=True, capture_output=True, text=True, cwd="/")
        except (InvalidSpecifier, InfrastructureError, subprocess.CalledProcessError) as error:
            return f"No Python {recipe.python} can be had: {getattr(error, 'stderr', '') or error}"
        for script in (venv / "bin").glob("activate*"):
            script.write_text(script.read_text().replace(str(shell.tree), str(shell.root)))
        pip = Path(str(distribution("pip").locate_file("pip")))
        shutil.copytree(pip, next(venv.glob("lib/*/site-packages")) / "pip")
        for name in ("pip", "pip3"):
            (venv / "bin" / name).write_text(_PIP_SCRIPT)
            (venv / "bin" / name).chmod(0o755)
        shell.environment = replace(shell.environment, interpreters=interpreter_folders(venv))
        return ""


def _activated(recipe: Recipe, shell: Shell) -> dict[str, str]:
    if recipe.python is None:
        return {}
    venv = shell.root / recipe.folder / ".venv"
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}:{shell.search_path(recipe.folder)}"}
    return active | ({"UV_PYTHON": str(venv / "bin" / "python")} if recipe.tool == "uv" else {})


def _python(versions: str) -> str:
    """Maestro's own if the project allows it, or else the nearest that it does."""
    allowed = SpecifierSet(versions)
    own = sys.version_info
    if allowed.contains(f"3.{own.minor}.{own.micro}"):
        return sys.executable
    for minor in sorted(range(9, 30), key=lambda minor: abs(minor - own.minor - 0.1)):
        if any(allowed.filter(f"3.{minor}.{patch}" for patch in range(40))):
            return str(find_program(f"python3.{minor}", package=f"python=3.{minor}"))
    raise InfrastructureError("Maestro installs for Python 3.9 and newer. Make a .venv in the project yourself.")


def _kept(recipe: Recipe, shell: Shell, ignored: list[str]) -> Installed:
    """A folder of build output would go stale, so only `setup` keeps one."""
    tree = shell.tree
    kept = Installed(interpreters=shell.environment.interpreters)
    places = [entry.rstrip("/") for entry in ignored]
    for place in places:
        full = tree / place
        path = PurePosixPath(place)
        if os.path.realpath(full) != str(full) or any(str(parent) in places for parent in path.parents):
            continue  # a mount would follow a link to anywhere
        if path.name == MODULES and full.is_dir():
            for cache in (full / name for name in NODE_CACHES if not os.path.lexists(full / name)):
                cache.mkdir()
            kept.dependencies.append(place)
        elif path.name in VENVS and (full / "pyvenv.cfg").is_file():
            if recipe.tool != "setup" or any(each.name != "pip" for each in full.glob("lib/*/site-packages/*")):
                kept.dependencies.append(place)
                kept.imports[place] = import_roots(full, shell.root)
        elif not path.name.endswith(_LEFTOVERS) and (full.is_file() or (full.is_dir() and recipe.tool == "setup")):
            kept.generated.append(place)
    return kept
