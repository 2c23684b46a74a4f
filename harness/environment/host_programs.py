"""Lends a sandbox a program of this machine, wherever it is installed."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.environment.host_tools import interpreter_folders
from harness.environment.project_environment import MODULES
from harness.environment.shell import Shell

_FIRST_WORD = re.compile(r"(?:^|[;|&(\n])\s*(?:exec\s+|\w+=\S*\s+)*([\w.+-]+)(?=\s|$)")


def programs_of(command: Sequence[str]) -> list[str]:
    """The program, and for `sh -c` those that the script starts by name. Never an argument: it could be any file."""
    script = command[2] if len(command) > 2 and Path(command[0]).name in ("sh", "bash") and command[1] == "-c" else ""
    return list(dict.fromkeys([command[0], *_FIRST_WORD.findall(script)]))


def lend_program(shell: Shell, name: str) -> None:
    """Make it run under this name. One that lies in the project is the workspace's own."""
    if "/" in name and not name.startswith("/"):
        return
    found = None if "/" in name else shell.which(name)
    if not (path := found or shutil.which(name)) or Path(path).is_relative_to(shell.root):
        return
    given = Path(path).absolute()
    real = Path(path).resolve()
    start = [str(real)]
    if venv := next((each.parents[1] for each in (given, real) if (each.parent.parent / "pyvenv.cfg").exists()), None):
        shell.visible += [venv, *interpreter_folders(venv)]
        start = [str(given if given.is_relative_to(venv) else real)]
        with real.open("rb") as file:
            if re.match(rb"#!.*(\n'''exec.*)?python", file.read(1000)):
                # PYTHONPATH is for the project's commands: its packages must not shadow the program's own.
                start = [str(venv / "bin" / "python"), "-E", *start]
    else:
        shell.visible.append(next((folder for folder in reversed(real.parents) if folder.name == MODULES), real))
    if "/" in name:
        if not venv or not given.is_relative_to(venv):
            shell.visible.append(given)
    elif not found:
        shell.add_program(name, start)
