"""Makes a program of this machine available in a sandbox, wherever it is installed."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.environment.host_tools import interpreter_folders
from harness.environment.project_environment import MODULES
from harness.environment.shell import Shell

_FIRST_WORD = re.compile(r"(?:^|[;|&(\n])\s*(?:exec\s+|\w+=\S*\s+)*([\w.+-]+)(?=\s|$)")


def programs_of(command: Sequence[str]) -> list[str]:
    """The programs that a command starts: its first word, and for `sh -c` those that the script starts by name.

    Arguments are never included, since an argument could name any file on this machine.
    """
    script = command[2] if len(command) > 2 and Path(command[0]).name in ("sh", "bash") and command[1] == "-c" else ""
    return list(dict.fromkeys([command[0], *_FIRST_WORD.findall(script)]))


def lend_program(shell: Shell, name: str) -> None:
    """Make this machine's program `name` runnable in the shell. A program inside the project needs nothing done."""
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
