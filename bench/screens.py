"""The machine's own Chromium, and a pseudo-terminal: the two places where a person sees Maestro."""

import errno
import os
import pty
import re
import subprocess
import termios
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from shutil import which

from playwright.sync_api import Browser, sync_playwright


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=which("chromium"))


def on_terminal(command: Sequence[str], env: Mapping[str, str], columns: int = 120) -> tuple[int, str]:
    """The command's exit code, and all that it wrote to its terminal."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, columns))
    inherited = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS", "LINES")}
    env = {**inherited, "TERM": "xterm-256color", **env}
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        written = b""
        try:
            while chunk := os.read(ours, 65536):
                written += chunk
        except OSError as error:  # how Linux says that the other end has closed
            if error.errno != errno.EIO:
                raise
    os.close(ours)
    return process.returncode, written.decode()


def left_on_screen(written: str) -> list[str]:
    """The lines, with their colours, that remain once the live panel has erased itself."""
    lines = [""]
    for part in re.split(r"(\r?\n|\x1b\[1A|\x1b\[2K)", re.sub(r"\x1b\[\?25[hl]", "", written)):
        if part.endswith("\n"):
            lines.append("")
        elif part == "\x1b[1A":
            lines.pop()
        elif part == "\x1b[2K":
            lines[-1] = ""
        else:
            lines[-1] += part.replace("\r", "")
    return lines
