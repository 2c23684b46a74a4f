"""Package managers and linters, each installed once for this machine from the user's own package index."""

import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from blackboard.errors import UsageError
from blackboard.home import home_folder
from blackboard.model.events import digest
from harness.egress.network import Log
from harness.environment.host_tools import interpreter_folders
from harness.environment.installers import indexes
from harness.environment.installers.install_shell import InstallShell, make_venv
from harness.environment.installers.recipe import Program
from harness.environment.project_environment import MODULES, Environment
from harness.environment.runtimes.interpreters import OWN_PYTHON, tool
from harness.environment.runtimes.programs import LentPrograms, linked, on_machine
from harness.environment.runtimes.ranges import admits
from harness.environment.shell import Shell
from harness.git.workspace import remove_tree
from harness.sandbox.protocol import Sandbox
from harness.sandbox.settings import SandboxSettings


@dataclass(frozen=True)
class PackagePrograms:
    sandbox: Sandbox
    settings: SandboxSettings
    log: Log

    def supply(self, program: Program, node: LentPrograms) -> LentPrograms:
        """Find or install the program. Raises UsageError if that fails."""
        if program.source == "conda":
            return tool(program.name, program.versions, "the project's lock")
        if program.source == "npm" and (own := _installed_with_npm(program)):
            return own
        key = digest(repr([program, OWN_PYTHON.resolve() if program.source == "pypi" else ""]))
        folder = home_folder("programs", program.source).resolve() / f"{program.name}-{key}"
        with FileLock(f"{folder}.lock"):
            if not (folder / "complete").exists():
                self._install(program, node, folder)
        if program.source == "npm":
            return linked({each.name: each for each in folder.glob(f"{MODULES}/.bin/*")}, [folder])
        venv = folder / ".venv"
        return linked({program.name: venv / "bin" / program.name}, [folder, *interpreter_folders(venv)])

    def _install(self, program: Program, node: LentPrograms, folder: Path) -> None:
        remove_tree(folder)
        folder.mkdir()
        name = f"{program.name} {program.versions}".strip()
        self.log("PROGRAM", name, status="started")
        package = program.package or program.name
        with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as scratch:
            shell = Shell(self.sandbox, node.added_to(Environment(folder)), folder, Path(scratch))
            if program.source == "npm":
                (folder / "package.json").write_text("{}")
                wanted = f"{package}@{program.versions.replace(',', ' ').replace('|', '||') or 'latest'}"
                command = f"npm install --no-audit --no-fund {shlex.quote(wanted)}"
                access = indexes.of_npm(Path("/"), node.path)
            else:
                make_venv(shell, ".", OWN_PYTHON)
                wanted = f"{package}=={program.versions}.*" if program.versions else package
                command = f".venv/bin/python -m pip install --no-input {shlex.join([wanted, *program.beside])}"
                access = indexes.of_pip()
            result = InstallShell(shell, access, [], self.settings, self.log).run(command)
        self.log("PROGRAM", name, status="ok" if result.ok else "failed")
        if not result.ok:
            fix = "Check your package index, or set `setup` in the config."
            raise UsageError(
                f"{name} could not be installed: `{command}` ended with {result.ending}:\n{result.tail()}\n{fix}"
            )
        (folder / "complete").touch()


def _installed_with_npm(program: Program) -> LentPrograms | None:
    """This machine's copy of the program, if its version fits and its whole package can be mounted."""
    found = on_machine(program.name)
    if not found or not admits(program.versions, found[1]):
        return None
    real = found[0].resolve()
    modules = next((folder for folder in reversed(real.parents) if folder.name == MODULES), None)
    if modules:
        return linked({program.name: real}, [modules])
    return linked({"bun": real, "bunx": real}, [real]) if real.name == "bun" else None
