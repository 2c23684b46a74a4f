"""The only way in which an agent touches its workspace. Every action is checked and logged."""

import os
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from pydantic import BaseModel

from blackboard.events import digest
from harness.git.workspace import Workspace
from harness.sandbox.protocol import Result
from harness.sandbox.shell import Shell
from harness.validator import Refused, Validator

MAX_FILE_BYTES = 20 * 2**20


class Log(Protocol):
    def __call__(self, action_type: str, target: str = "", **fields: str) -> None: ...


class FileState(BaseModel):
    """A path as an action left it, so that a takeover can rebuild the workspace."""

    kind: Literal["file", "program", "link", "absent"]
    data: str = ""  # base64


@dataclass(frozen=True)
class CommandResult:
    result: Result
    undone: list[str]  # why each forbidden change was undone


class Harness:
    def __init__(self, workspace: Workspace, shell: Shell, validator: Validator, log: Log) -> None:
        self.workspace, self.shell, self.validator, self._log = workspace, shell, validator, log
        self._unstaged: set[str] = set()
        self._unreported: set[str] = set()

    def resolve(self, path: str) -> str:
        """The path relative to the workspace, with `..` and links followed."""
        root = self.workspace.root
        if "\0" in path:
            raise Refused("A path cannot hold a NUL character.")
        full = Path(os.path.realpath(root / self.shell.relative(path)))
        if not full.is_relative_to(root):
            raise Refused(f"{path} is outside the workspace. Use paths relative to the repository's root.")
        return full.relative_to(root).as_posix()

    def read(self, path: str) -> bytes:
        full = self.workspace.root / self.resolve(path)
        if not full.is_file():
            raise Refused(f"{path} is a folder." if full.is_dir() else f"There is no file {path}.")
        if full.stat().st_size > MAX_FILE_BYTES:
            raise Refused(f"{path} is too large to open ({full.stat().st_size:,} bytes). Use `head` or `grep` on it.")
        data = full.read_bytes()
        self._log("CODE_READ", path, output_hash=digest(data))
        return data

    def write(self, path: str, data: bytes | None) -> None:
        """Write a file, or with None delete it."""
        path = self.resolve(path)
        self._check(path, len(data or b""))
        full = self.workspace.root / path
        if full.exists() and not full.is_file():
            raise Refused(f"{path} is not a file.")
        before = digest(full.read_bytes()) if full.exists() else ""
        if data is None:
            full.unlink()
        else:
            full.parent.mkdir(parents=True, exist_ok=True)
            full.write_bytes(data)
        self._accept(path, input_hash=before, output_hash="" if data is None else digest(data))

    def run(self, command: str | Sequence[str], timeout: float, env: Mapping[str, str] | None = None) -> CommandResult:
        """Run a command in the sandbox. What it changed is checked like a direct write, and undone if forbidden."""
        self._checkpoint()
        result = self.shell.run(command, timeout=timeout, env=env)
        shown = command if isinstance(command, str) else " ".join(command)
        status = "ok" if result.ok else "failed"
        self._log("COMMAND_RUN", shown, status=status, note=result.ending, output_hash=digest(result.output))
        undone = {}
        for path in self.workspace.touched():
            try:
                if path.endswith("/"):
                    raise Refused(f"{path} is a git repository of its own, which cannot be committed.")
                self._check(path, (self.workspace.root / path).lstat().st_size if self.workspace.holds(path) else 0)
                self._accept(path)
            except Refused as refusal:
                undone[path] = str(refusal)
                self._log("ACTION_REFUSED", path, status="undone", error=str(refusal))
        if undone:
            self.workspace.restore(undone)
        return CommandResult(result, list(undone.values()))

    def take_changes(self) -> dict[str, FileState]:
        """The paths changed since the last call."""
        changes = {path: self._state(path) for path in sorted(self._unreported)}
        self._unreported.clear()
        return changes

    def redo(self, changes: Mapping[str, FileState]) -> None:
        """Make changes that are on record, and so have been checked."""
        for path in changes:
            if self.workspace.holds(path):
                (self.workspace.root / path).unlink()
        for path, state in changes.items():
            if state.kind == "absent":
                continue
            full = self.workspace.root / self.resolve(str(Path(path).parent)) / Path(path).name
            if full.is_dir():
                self.workspace.restore([f"{path}/"])
            full.parent.mkdir(parents=True, exist_ok=True)
            if state.kind == "link":
                full.symlink_to(os.fsdecode(b64decode(state.data)))
            else:
                full.write_bytes(b64decode(state.data))
                full.chmod(0o755 if state.kind == "program" else 0o644)
        self._unstaged.update(changes)

    def tree(self) -> str:
        """All that has passed the harness, as a git tree."""
        self._checkpoint()
        return self.workspace.tree()

    def _check(self, path: str, size: int) -> None:
        self.validator.check_write(path)
        if size > MAX_FILE_BYTES:
            raise Refused(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB for one file.")

    def _accept(self, path: str, **hashes: str) -> None:
        self._unstaged.add(path)
        self._unreported.add(path)
        self._log("CODE_WRITE" if self.workspace.holds(path) else "CODE_DELETE", path, **hashes)

    def _checkpoint(self) -> None:
        self.workspace.checkpoint(self._unstaged)
        self._unstaged.clear()

    def _state(self, path: str) -> FileState:
        full = self.workspace.root / path
        if not self.workspace.holds(path):
            return FileState(kind="absent")
        if full.is_symlink():
            return FileState(kind="link", data=b64encode(os.fsencode(full.readlink())).decode())
        kind: Literal["file", "program"] = "program" if full.stat().st_mode & 0o100 else "file"
        return FileState(kind=kind, data=b64encode(full.read_bytes()).decode())
