"""A shell that reaches the user's package indexes, and hides their passwords in what it prints."""

import shutil
import subprocess
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

from blackboard.errors import UsageError
from harness.egress.network import Log, Network
from harness.egress.rules import EgressRules, Rule
from harness.environment.host_tools import interpreter_folders
from harness.environment.installers import indexes
from harness.environment.runtimes.interpreters import OWN_PYTHON
from harness.environment.shell import Shell
from harness.environment.variables import Variables
from harness.sandbox.protocol import Result
from harness.sandbox.settings import SandboxSettings

_PIP_SCRIPT = '#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n'


class InstallShell:
    def __init__(
        self, shell: Shell, access: indexes.Access, urls: list[str], settings: SandboxSettings, log: Log
    ) -> None:
        """`urls` are the other places that the user's own commit says to download from."""
        self._shell = shell
        self._timeout = settings.setup_timeout
        own = Variables.named(settings.setup_env, "setup_env")
        passwords = {f"password {number}": each for number, each in enumerate(indexes.passwords(access.urls), 1)}
        self._variables = Variables(access.env | own.values, own.secrets | passwords)
        shell.visible += access.paths
        rules = EgressRules([*Rule.of_urls([*access.urls, *urls]), *settings.setup_hosts])
        shell.network = Network(rules, log, "setup_hosts in the config")

    def run(self, command: str, cwd: str = ".", env: dict[str, str] | None = None) -> Result:
        env = (env or {}) | self._variables.values
        return self._variables.redact(self._shell.run(command, cwd=cwd, timeout=self._timeout, env=env))


def make_venv(shell: Shell, folder: str, python: Path) -> None:
    """Make `.venv` in a folder of the shell's tree, with pip in it."""
    venv = shell.tree / folder / ".venv"
    make = [str(python), "-I", "-m", "venv", "--clear", str(venv)]
    # Copying Maestro's pip is quicker, and works where `ensurepip` is left out, but it may not suit another Python.
    has_pip = python != OWN_PYTHON and subprocess.run(make, capture_output=True, cwd="/").returncode == 0
    if not has_pip:
        ran = subprocess.run([*make, "--without-pip"], capture_output=True, text=True, cwd="/")
        if ran.returncode:
            raise UsageError(f"{python} cannot make a virtual environment: {ran.stderr.strip()}")
        pip = Path(str(distribution("pip").locate_file("pip")))
        shutil.copytree(pip, next(venv.glob("lib/*/site-packages")) / "pip")
    for script in (venv / "bin").glob("activate*"):
        script.write_text(script.read_text().replace(str(shell.tree), str(shell.root)))
    for script in {venv / "bin/pip", venv / "bin/pip3", *venv.glob("bin/pip3.*")}:
        script.write_text(_PIP_SCRIPT)
        script.chmod(0o755)
    shell.environment = replace(
        shell.environment, interpreters=shell.environment.interpreters + interpreter_folders(venv)
    )
