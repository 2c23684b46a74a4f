"""Carries out one recipe in the sandbox, and keeps what it made."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from blackboard.errors import UsageError
from blackboard.home import is_open_folder
from harness.egress.network import Log
from harness.environment.dependency_mounts import NODE_CACHES
from harness.environment.host_tools import interpreter_folders
from harness.environment.installers import indexes, lock_files
from harness.environment.installers.install_shell import InstallShell, make_venv
from harness.environment.installers.python import old_build_tools
from harness.environment.installers.python.project import PIP
from harness.environment.installers.recipe import Lock, Recipe
from harness.environment.project_environment import MODULES, VENVS, Environment, LockStatus, import_roots
from harness.environment.runtimes.interpreters import OWN_PYTHON
from harness.environment.runtimes.programs import LentPrograms
from harness.environment.shell import Shell
from harness.git.workspace import Workspace
from harness.sandbox.protocol import Result, Sandbox
from harness.sandbox.settings import SandboxSettings

_LEFTOVERS = ("__pycache__", ".egg-info", ".git")
# The default pytest works only with Maestro's Python.
_WITH_PYTEST = f"python -c 'import pytest' 2>/dev/null || {PIP} pytest"


class Installed(BaseModel):
    """The record of an install: what it left in its tree, by relative path, or why it failed."""

    dependencies: list[str] = []
    generated: list[str] = []
    imports: dict[str, list[str]] = {}
    interpreters: list[Path] = []  # recorded beforehand, as an install script could redirect the venv's links
    locks: dict[str, LockStatus] = {}
    fallback: int = 0  # which of the recipe's fallbacks was needed, from 1
    first_failure: str = ""  # why a fallback was needed
    failure: str = ""
    tried_in: str = ""  # the round of the install; a failure is cached only for that round


@dataclass(frozen=True)
class InstallOrder:
    recipe: Recipe
    on_base: Recipe | None  # the recipe of the user's own commit. Only its download URLs are allowed, never an agent's
    programs: LentPrograms
    node: LentPrograms  # the Node among `programs`
    python: Path | None


@dataclass(frozen=True)
class Installer:
    origin: Path
    sandbox: Sandbox
    settings: SandboxSettings
    log: Log

    def install(self, order: InstallOrder, workspace: Workspace, tree: Path) -> Installed:
        """Copy the workspace to `tree`, run the order's recipe there, and return what it installed."""
        recipe = order.recipe
        shutil.copytree(workspace.root, tree, symlinks=True)
        environment = order.programs.added_to(Environment(self.origin, variables=recipe.variables))
        shell = Shell(self.sandbox, environment, tree, workspace.scratch, workspace.git_folders)
        if recipe.python is None and not shell.which("npm"):
            return Installed(failure="npm is not installed. Install it, or set `tools: [nodejs=24]` in the config.")
        if order.python and (failure := _make_venv(recipe, shell, order.python)):
            return Installed(failure=failure)
        interpreters = interpreter_folders(tree / recipe.folder / ".venv") if order.python else []
        access = self._access(order, shell)
        urls = order.on_base.urls if order.on_base else []
        attempts = _Attempts(order, shell, InstallShell(shell, access, urls, self.settings, self.log), access)
        if failure := attempts.run():
            return Installed(failure=failure)
        git = replace(workspace.git, folder=tree).using(GIT_WORK_TREE=tree)
        ignored = git.paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        kept = _kept(recipe, shell, ignored, interpreters)
        kept.locks = attempts.locks()
        kept.fallback = attempts.fallback
        kept.first_failure = attempts.failure
        return kept

    def _access(self, order: InstallOrder, shell: Shell) -> indexes.Access:
        recipe = order.recipe
        access = indexes.Access()
        if recipe.python is not None:
            pip = indexes.of_pip(with_default=any(each.name == "poetry" for each in recipe.programs))
            access = pip | indexes.of_uv(pip)
        if (recipe.python is None or recipe.tool == "setup") and shell.which("npm"):
            folder = next(filter(is_open_folder, (self.origin / recipe.folder, self.origin)), Path("/"))
            access |= indexes.of_npm(folder, order.node.path)
        return access


class _Attempts:
    """Installs from the lock as it is. If that fails, it updates the lock and tries again."""

    def __init__(self, order: InstallOrder, shell: Shell, install_shell: InstallShell, access: indexes.Access) -> None:
        self._order = order
        self._recipe = order.recipe
        self._lock = order.recipe.lock
        self._shell = shell
        self._install_shell = install_shell
        self._access = access
        self._committed = self._read_lock()
        self._timed_out = False
        self._build_constraints: set[str] = set()
        self._updated: bytes | None = None  # the lock after an update, or empty if it is stale and the update failed
        self.fallback = 0
        self.failure = ""  # why the recipe's main commands failed, if they did

    def run(self) -> str:
        """Install, and return why that failed, or "" if it worked."""
        if self._lock and (fault := lock_files.fault_in(self._lock.file, self._committed)):
            return f"{fault}. Fix it, or let `setup` in the config install the dependencies."
        before = [self._order.on_base] if self._order.on_base else []
        # A frozen install overlooks some changes, such as a dependency that was removed.
        is_left_behind = any(untouched for _, untouched in lock_files.changed_locks(before, [self._recipe]))
        if not is_left_behind and self._install():
            return ""
        if not self._lock or self._timed_out:
            return self.failure
        if refusal := self._try([self._lock.update]):
            return "" if self._install_stale(self._lock) else self.failure or refusal
        self._updated = self._read_lock()
        if (is_left_behind or self._updated != self._committed) and self._install():
            return ""
        return self.failure

    def locks(self) -> dict[str, LockStatus]:
        if not self._lock:
            return {}
        if self._updated in (None, self._committed):
            return {self._lock.file: LockStatus()}
        known = "\n".join(self._order.on_base.state.values()) if self._order.on_base else ""
        text = lock_files.publishable(self._updated or b"", self._access, known)
        is_same = text.splitlines() == self._committed.decode(errors="replace").splitlines()
        if b"\r\n" in self._committed:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        return {self._lock.file: LockStatus() if is_same else LockStatus(stale=True, updated=text)}

    def _install(self) -> bool:
        """Try the recipe's commands, then each fallback. Returns whether one way worked."""
        for number, commands in enumerate([self._recipe.commands, *self._recipe.fallbacks]):
            self.fallback = number
            failure = self._try([*commands, *self._last_commands()])
            if number == 0:
                self.failure = failure
            if not failure or self._timed_out:
                return not failure
        return False

    def _install_stale(self, lock: Lock) -> bool:
        """Install from a stale lock that cannot be updated, and return whether that worked.

        This is done only for the user's own lock, since what it pins is what they have been working with.
        """
        if not lock.regardless or self._recipe != self._order.on_base or self._timed_out:
            return False
        self.fallback = 0
        self._updated = b""
        self.failure = self._try([lock.regardless, *self._last_commands()])
        return not self.failure

    def _last_commands(self) -> list[str]:
        return [] if self._order.python in (None, OWN_PYTHON) else [_WITH_PYTEST]

    def _try(self, commands: list[str]) -> str:
        """Run the commands in order, and return why one failed, or "" if none did."""
        for command in commands:
            result = self._run(command)
            self._timed_out = bool(result.stopped)
            if not result.ok:
                return f"`{command[:200]}` ended with {result.ending}:\n{result.tail()}"
        return ""

    def _run(self, command: str) -> Result:
        """Run the command, and again for as long as older build tools may help."""
        recipe = self._recipe
        exports = f"export {recipe.exports}\n" if recipe.exports.strip() else ""
        script = exports + old_build_tools.preamble(self._build_constraints) + command
        result = self._install_shell.run(script, recipe.folder, _activated(recipe, self._shell))
        needed = old_build_tools.needed_by(result.output)
        if result.ok or not self._order.python or needed <= self._build_constraints:
            return result
        self._build_constraints |= needed
        return self._run(command)

    def _read_lock(self) -> bytes:
        """The lock file's content. Empty if there is none, or if an install script has put a symlink on its path."""
        path = self._shell.tree / self._lock.file if self._lock else None
        return path.read_bytes() if path and os.path.realpath(path) == str(path) and path.is_file() else b""


def _make_venv(recipe: Recipe, shell: Shell, python: Path) -> str:
    """Make the project's `.venv`, and return why that failed, or "" if it worked."""
    if os.path.lexists(shell.tree / recipe.folder / ".venv"):
        return f"{PurePosixPath(recipe.folder, '.venv')} is committed. Take it out of the repository."
    try:
        make_venv(shell, recipe.folder, python)
    except UsageError as error:
        return str(error)
    return ""


def _activated(recipe: Recipe, shell: Shell) -> dict[str, str]:
    if recipe.python is None:
        return {}
    venv = shell.root / recipe.folder / ".venv"
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}:{shell.search_path(recipe.folder)}"}
    return active | ({"UV_PYTHON": str(venv / "bin" / "python")} if recipe.tool == "uv" else {})


def _kept(recipe: Recipe, shell: Shell, ignored: list[str], interpreters: list[Path]) -> Installed:
    """Sort the git-ignored paths that an install left into dependencies and generated files.

    A folder of build output would go stale, so it is kept only if the `setup` commands made it.
    """
    tree = shell.tree
    kept = Installed(interpreters=interpreters)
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
