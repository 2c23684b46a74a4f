"""What the MCP server leaves to the `maestro` command, so that both behave alike and a run outlives its client."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from blackboard.errors import MaestroError
from blackboard.home import home_folder

Flags = dict[str, object]


@dataclass(frozen=True)
class Commands:
    """Runs `maestro` commands for the MCP server.

    The flags are the user's. A client cannot choose the repository, the model or the cap.
    """

    place: Flags
    spending: Flags
    redis_url: str | None

    def answer(self, command: str, flags: Flags, *arguments: str) -> dict[str, Any]:
        with tempfile.TemporaryFile() as output:
            self._spawn(command, flags, arguments, output).wait()
            return _document(output)

    def run(self, requirement: str, plan: str, include_dirty: bool, issue: str, started: Callable[[], object]) -> None:
        with tempfile.TemporaryDirectory(dir=home_folder()) as folder:
            flags = self.place | self.spending | {"include-dirty": include_dirty, "issue": issue or None}
            for name, text in {"file": requirement, "plan": plan}.items():
                if text:
                    flags[name] = path = Path(folder, name)
                    path.write_text(text, encoding="utf-8", errors="replace")
            self._detach("run", flags, started)

    def _detach(self, command: str, flags: Flags, started: Callable[[], object]) -> None:
        """Start a command in the background, and wait until it has `started` or ended. Raises if it was refused."""
        with tempfile.TemporaryFile() as output:
            process = self._spawn(command, flags, (), output)
            threading.Thread(target=process.wait, daemon=True).start()
            while not started():
                if process.returncode is not None:
                    _document(output)
                    return
                time.sleep(0.05)

    def _spawn(
        self, command: str, flags: Flags, arguments: tuple[str, ...], output: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        given = {name: value for name, value in flags.items() if value is not None and value is not False}
        options = [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "controller", command, "--json", *options, "--", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"MAESTRO_REDIS_URL": self.redis_url or ""},
            start_new_session=True,
        )


def _document(output: IO[bytes]) -> dict[str, Any]:
    output.seek(0)
    document: dict[str, Any] = json.loads(output.read() or '{"error": "The command ended without an answer."}')
    if "error" in document:
        raise MaestroError(document["error"])
    return document
