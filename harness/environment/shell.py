"""Runs commands on one tree, in a sandbox, with the project's own environment."""

import os
import re
import shlex
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from blackboard.errors import DiskFull as DiskFull
from blackboard.home import need_room
from harness.egress.network import Network
from harness.environment.default_python import site_packages
from harness.environment.dependency_mounts import DependencyMounts
from harness.environment.host_tools import host_tools
from harness.environment.project_environment import MODULES, VENVS, Environment
from harness.environment.services.shell_services import ShellServices
from harness.git.workspace import Workspace
from harness.sandbox.protocol import Command, Mount, Result, Sandbox

_MAX_REPORT_BYTES = 64 * 2**20
_CD = re.compile(r"""[\s(]*cd +["']?([^"'&;\n]+?)["']? *(&&|;|\n)""")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # removed afterwards: setting NO_COLOR would fail a project's tests of colour


class Shell:
    def __init__(
        self, sandbox: Sandbox, environment: Environment, tree: Path, scratch: Path, visible: Sequence[Path] = ()
    ) -> None:
        """`tree` and `scratch` are writable, `visible` folders read-only. `root` is the tree as commands see it."""
        self.sandbox = sandbox
        self.environment = environment
        self.tree = tree
        self.scratch = scratch
        self.root = environment.origin if sandbox.confines else tree
        self.visible = list(visible)
        self.network = Network()
        # Gives the current environment of a tree that an agent is changing.
        self.renew: Callable[[], Environment] | None = None
        self.services_at_once = False  # whether they are up before a command starts, or start at its first connection
        self.before_next_command: Callable[[], str] | None = None  # returns a note for that command's output
        self._migration: Result | None = None
        self._added = scratch / "programs"
        self._dependency_mounts = DependencyMounts(tree, self.root)
        self._lending = threading.Lock()

    @classmethod
    def on(cls, workspace: Workspace, sandbox: Sandbox, environment: Environment) -> Self:
        return cls(sandbox, environment, workspace.root, workspace.scratch, workspace.git_folders)

    @cached_property
    def services(self) -> ShellServices:
        return ShellServices(self.environment.declared.services, self.sandbox, self.scratch)

    def run(
        self,
        command: str | Sequence[str],
        *,
        timeout: float,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        on_output: Callable[[bytes], None] | None = None,
        sealed: bool = False,
    ) -> Result:
        """Run a command: a string through a shell, or a list as a program and its arguments.

        A `sealed` command gets none of the ports and variables that the user has opened or passed. Raises DiskFull if
        the disk is full afterwards.
        """
        prepare = self.before_next_command
        self.before_next_command = None
        note = prepare() if prepare else ""
        result = self._run(command, timeout, cwd, env or {}, on_output, sealed)
        return replace(result, output=f"[{note}]\n{result.output}") if note else result

    def migrate(self, timeout: float) -> Result:
        """Run the project's migration step, once. From then on the services are up before each command starts.

        The step reaches only the services that Maestro started: it gets no port and no variable of the user's.
        """
        self.services_at_once = True
        if self._migration is None:
            self._migration = self._migrate(timeout)
        return self._migration

    def _migrate(self, timeout: float) -> Result:
        for step in self.environment.declared.migrations if self.services.supplied else ():
            result = self._run(step.command, timeout, step.folder, {}, sealed=True)
            if not result.ok:
                heading = f"The migration step `{step.command}` ({step.source}) ended with {result.ending}:"
                return replace(result, output=f"{heading}\n{result.tail(1200)}")
        return Result(0, "")

    def _run(
        self,
        command: str | Sequence[str],
        timeout: float,
        cwd: str,
        env: Mapping[str, str],
        on_output: Callable[[bytes], None] | None = None,
        sealed: bool = False,
    ) -> Result:
        if self.renew:
            self.environment = self.renew()
        elif self.environment.problem:
            # A check must not pass with dependencies other than those that the tree asks for.
            return Result(1, "", stopped=f"was not run. {self.environment.problem}")
        argv = [self.which("bash") or "sh", "-c", command] if isinstance(command, str) else list(command)
        variables = self._variables(self._entered(command, cwd)) | dict(env)
        plain = Command(argv, self.root / cwd, variables, self._mounts(), timeout, on_output, sealed)
        with self.services.around(plain, self.services_at_once) as served:
            result = self.network.run(self.sandbox, served)
        need_room(self.scratch.parent)
        problem = f"\n[{self.environment.problem}]" if self.environment.problem else ""
        return replace(result, output=_COLOUR.sub("", result.output) + problem)

    def launch_of(self, command: str, cwd: str) -> dict[str, Any]:
        """The `argv`, `cwd` and `env` with which a program inside the sandbox can start a command as `run` would."""
        argv = [self.which("bash") or "sh", "-c", command]
        return {"argv": argv, "cwd": str(self.root / cwd), "env": self._variables(self._entered(command, cwd))}

    def which(self, program: str, cwd: str = ".") -> str | None:
        """The program as a command in `cwd` would find it."""
        for outside, inside in self._path(cwd):
            if shutil.which(program, path=outside):
                return f"{inside}/{program}"
        return None

    def add_program(self, name: str, argv: Sequence[str]) -> None:
        """Add a program `name`, which runs `argv`, at the end of PATH."""
        if self._added.is_symlink():  # A command may have left one.
            self._added.unlink()
        self._added.mkdir(exist_ok=True)
        self.give(f"{self._added.name}/{name}", f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n').chmod(0o755)

    def search_path(self, cwd: str = ".") -> str:
        return os.pathsep.join(inside for _, inside in self._path(cwd))

    def relative(self, path: str, cwd: str = ".") -> str:
        """A path that a command in `cwd` printed, relative to the tree if it lies there."""
        full = Path(os.path.normpath(self.root / cwd / path))
        return full.relative_to(self.root).as_posix() if full.is_relative_to(self.root) else str(full)

    def give(self, name: str, content: str) -> Path:
        """Put a file in the scratch folder, where commands see it at the same path."""
        path = self.scratch / name
        path.unlink(missing_ok=True)  # a command may have left a link there
        with path.open("x", errors="replace") as file:
            file.write(content)
        return path

    def collect(self, path: Path) -> bytes | None:
        """Read and remove a file that a command wrote in the scratch folder."""
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_REPORT_BYTES:
            return None
        content = path.read_bytes()
        path.unlink()
        return content

    def _entered(self, command: str | Sequence[str], cwd: str) -> str:
        """The folder whose environment the command gets: `api` for `cd api && pytest`, and otherwise `cwd`."""
        match = _CD.match(command) if isinstance(command, str) else None
        folder = self.relative(match[1], cwd) if match else cwd
        return folder if self.environment.nearest(folder, VENVS) else cwd

    def _venv(self, cwd: str) -> str | None:
        """The virtual environment nearest to `cwd`.

        If the root has none and the tree has just one, the root uses that, as commands there often start with `cd`.
        """
        every = [place for place in self.environment.dependencies if PurePosixPath(place).name in VENVS]
        return next(
            iter(self.environment.nearest(cwd, VENVS) or (every if cwd == "." and len(every) == 1 else [])), None
        )

    def _venv_as_seen(self, venv: str) -> Path:
        return self.root / venv if self.sandbox.confines else self.environment.dependencies[venv]

    def _path(self, cwd: str) -> list[tuple[str, str]]:
        """Each folder of PATH, as it is seen outside the sandbox and inside."""
        lent = self.environment.dependencies
        own = [(lent[place] / ".bin", self.root / place / ".bin") for place in self.environment.nearest(cwd, [MODULES])]
        if venv := self._venv(cwd):
            own.append((lent[venv] / "bin", self._venv_as_seen(venv) / "bin"))
        rest = [*map(str, self.environment.programs), *self.services.client_folders, *host_tools().path]
        rest += [str(self._added), *([] if self.sandbox.confines else os.get_exec_path())]
        return [(str(outside), str(inside)) for outside, inside in own] + [(each, each) for each in dict.fromkeys(rest)]

    def _variables(self, cwd: str) -> dict[str, str]:
        sources = [source for source in self.environment.sources if (self.tree / source).is_dir()]
        own = [source for source in sources if PurePosixPath(source).parent == PurePosixPath(cwd)]
        venv = self._venv(cwd)
        installed = [folder for folder in self.environment.imports.get(venv or "", []) if (self.tree / folder).is_dir()]
        python_path = [self.root / folder for folder in dict.fromkeys([*(own or sources), *installed])]
        has_pytest = venv and any(self.environment.dependencies[venv].glob("lib/*/site-packages/pytest-[0-9]*"))
        if venv and not has_pytest:
            python_path.append(site_packages(host_tools().default_python))
        facts = self.environment.declared.env
        declared = {name: self.services.with_reachable_host(name, fact.value) for name, fact in facts.items()}
        if declared_path := declared.pop("PYTHONPATH", ""):
            python_path[:0] = [self.root / cwd / folder for folder in declared_path.split(os.pathsep) if folder]
        return {
            "PATH": self.search_path(cwd),
            "HOME": str(self.scratch),
            "TMPDIR": "/tmp" if self.sandbox.confines else str(self.scratch),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "CI": "true",
            "GIT_OPTIONAL_LOCKS": "0",
            "PYTHONDONTWRITEBYTECODE": "1",
            "NPM_CONFIG_UPDATE_NOTIFIER": "false",
            "UV_NO_SYNC": "1",  # `uv run` would try to write the environment
            **({"PYTHONPATH": os.pathsep.join(map(str, python_path))} if python_path else {}),
            **({"VIRTUAL_ENV": str(self._venv_as_seen(venv))} if venv else {}),
            **host_tools().env,
            **self.environment.variables,
            **self.services.variables,
            **declared,
        }

    def _mounts(self) -> list[Mount]:
        mounts = [Mount(self.tree, self.root, writable=True), Mount(self.scratch, self.scratch, writable=True)]
        if (self.tree / ".git").exists():
            mounts.append(Mount(self.tree / ".git", self.root / ".git"))
        with self._lending:
            mounts += self._dependency_mounts.lend(self.environment)
        folders = dict.fromkeys([*self.visible, *host_tools().folders, *self.environment.interpreters])
        # Of two mounts at one path the later wins, so the workspace's mounts go last.
        return [*(Mount(folder, folder) for folder in folders), *mounts]
