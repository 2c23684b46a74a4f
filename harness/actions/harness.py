"""The only way in which an agent touches its workspace. Every action is checked and logged."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from typing import Protocol

from blackboard.model.events import digest
from harness.actions.change_filter import MAX_FILE_BYTES, check_entry, sift
from harness.actions.edits import Edit, read_entry
from harness.actions.edits import FileState as FileState
from harness.actions.files import Files
from harness.actions.supervision import Effect, OnTheSpot, Supervisor
from harness.environment.shell import Shell
from harness.git.workspace import Workspace
from harness.policy.validator import Refused, Validator, resolve
from harness.sandbox.protocol import Result

_MAX_REASONS = 20


class Log(Protocol):
    def __call__(self, action_type: str, target: str = "", **fields: str) -> None: ...


@dataclass(frozen=True)
class CommandResult:
    result: Result
    undone: list[str]  # why each forbidden change was undone


class Harness:
    """Carries out an agent's actions in a workspace, and raises Refused for one that the policy forbids.

    Only changes that have passed the checks are staged, so nothing else can reach a commit.
    """

    def __init__(
        self, workspace: Workspace, shell: Shell, validator: Validator, log: Log, supervisor: Supervisor | None = None
    ) -> None:
        self.workspace = workspace
        self.shell = shell
        self.validator = validator
        self._log = log
        self._files = Files(workspace)
        self._supervisor = supervisor or OnTheSpot()
        self._unstaged: set[str] = set()
        self._unreported: set[str] = set()

    def resolve(self, path: str) -> str:
        """The path relative to the workspace, with `..` and links followed."""
        inside = PurePosixPath(path).is_relative_to(self.shell.root)  # an absolute path in the sandbox
        return resolve(self.workspace.root, str(PurePosixPath(path).relative_to(self.shell.root)) if inside else path)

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
        path = self._entry(path) if data is None else self.resolve(path)
        check_entry(self.workspace, self.validator, path, len(data or b""))
        full = self.workspace.root / path
        present = self.workspace.holds(path)
        if not present and (data is None or full.exists()):
            raise Refused(f"{path} is not a file." if full.exists() else f"There is no file {path}.")
        old = self._files.edit(path, None)
        self._apply([Edit(path, old.after, data, old.kind if present else "file")])

    def move(self, source: str, target: str) -> None:
        """Move a file, or the files of a folder, as one action."""
        source = self._entry(source)
        target = self._entry(target)
        root = self.workspace.root
        if os.path.lexists(root / target):
            raise Refused(f"{target} exists already. Give the whole new path, or delete it first.")
        self._checkpoint()
        paths = [source] if self.workspace.holds(source) else self.workspace.git.paths("ls-files", "--", source)
        edits = []
        for old in filter(self.workspace.holds, paths):
            new = target + old.removeprefix(source)
            (kind, content) = read_entry(root / old)
            check_entry(self.workspace, self.validator, old, 0)
            check_entry(self.workspace, self.validator, new, len(content), link=content if kind == "link" else None)
            edits += [Edit(new, None, content, kind), Edit(old, content, None)]
        if not edits or PurePosixPath(target).is_relative_to(source):
            raise Refused(f"{source} cannot be moved into itself." if edits else f"There is no file {source}.")
        self._apply(edits)

    def run(self, command: str | Sequence[str], timeout: float, env: Mapping[str, str] | None = None) -> CommandResult:
        """Run an agent's command in the sandbox, if the policy allows it."""
        if not isinstance(command, str):
            return self.admit(" ".join(command), lambda: self.shell.run(command, timeout=timeout, env=env))
        judgement = self.validator.on_command(command)
        judgement.enforce()
        if judgement.effect == "gated" and (no := self._supervisor.objection(f"Run this? ({judgement.rule})", command)):
            raise Refused(f"{judgement.reason} {no}")
        return self.admit(command, lambda: self.shell.run(command, timeout=timeout, env=env))

    def admit(self, title: str, program: Callable[[], Result]) -> CommandResult:
        """Call `program`, then check what it changed like a direct write, and undo whatever is forbidden."""
        self._checkpoint()
        if held := self._supervisor.held(title):
            self._files.lay(held.files)
            result = held.result
            (edits, reasons) = self._sift(list(held.files), [])
            reasons += held.undone
        else:
            result = program()
            edits, reasons = self._sift(*self._files.touched())
        status = "ok" if result.ok else "failed"
        self._log("COMMAND_RUN", title, status=status, note=result.ending, output_hash=digest(result.output))
        if gated := self.validator.gated(edits, self._files.originals):
            files = {edit.path: edit.state for edit in edits}
            self._supervisor.hold(Effect(title=title, result=result, files=files, undone=reasons))
            if objection := self._objection(gated, self._files.with_earlier_kinds(edits)):
                rejected = {path: objection for paths in gated.values() for path in paths}
                edits = self._undo(edits, rejected)
                reasons = [*reasons, objection]
        self._accept(edits)
        return CommandResult(result, reasons)

    def take_changes(self) -> dict[str, FileState]:
        """The paths changed since the last call."""
        changes = {path: self._files.edit(path, None).state for path in sorted(self._unreported)}
        self._unreported.clear()
        return changes

    def redo(self, changes: Mapping[str, FileState]) -> None:
        """Apply changes from the journal again. They were checked when they were first made."""
        self._files.lay(changes)
        self._unstaged.update(changes)

    def tree(self) -> str:
        """The id of a git tree that holds every accepted change."""
        self._checkpoint()
        return self.workspace.tree()

    def diff(self) -> bytes:
        """Every accepted change, as a patch that `git apply` takes."""
        return self.workspace.git.raw("diff-tree", "-r", "--binary", self.workspace.base, self.tree())

    def _entry(self, path: str) -> str:
        """Like `resolve`, but a symlink in the last part of the path is not followed."""
        given = PurePosixPath(path)
        if given.name in ("", "..") or not given.name.isprintable():
            return self.resolve(path)
        return str(PurePosixPath(self.resolve(f"{given.parent}/"), given.name))

    def _apply(self, edits: list[Edit]) -> None:
        if refused := self.validator.refused_code(edits):
            raise Refused(" ".join(refused.values()))
        for folder in {folder for edit in edits for folder in PurePosixPath(edit.path).parents}:
            if self.workspace.holds(str(folder)):
                raise Refused(f"{folder} is a file, so nothing can be put in it.")
        if (gated := self.validator.gated(edits, self._files.originals)) and (
            objection := self._objection(gated, edits)
        ):
            raise Refused(objection)
        self._files.lay({edit.path: edit.state for edit in edits})
        self._accept(edits)

    def _objection(self, gated: dict[str, list[str]], edits: list[Edit]) -> str:
        paths = {path for each in gated.values() for path in each}
        named = ", ".join(sorted(paths)[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
        diff = "".join(edit.diff() for edit in edits if edit.path in paths)
        objection = self._supervisor.objection(f"Change {named}? ({'; '.join(gated)})", diff)
        return objection and f"The change to {named} met a human gate ({'; '.join(gated)}). {objection}"

    def _sift(self, touched: list[str], ignored: list[str]) -> tuple[list[Edit], list[str]]:
        edits, refused = sift(self._files, self.validator, touched, ignored)
        return self._undo(edits, refused), _some(list(dict.fromkeys(refused.values())))

    def _undo(self, edits: list[Edit], refused: dict[str, str]) -> list[Edit]:
        """Restore the refused paths, and return the edits that remain."""
        if refused:
            self.workspace.restore(refused)
        for path, why in islice(refused.items(), _MAX_REASONS):
            self._log("ACTION_REFUSED", path if path.isprintable() else ascii(path), status="undone", error=why)
        # Putting a file back may have removed a folder or link that had taken its place.
        return [e for e in edits if e.path not in refused and self.workspace.holds(e.path) == (e.after is not None)]

    def _accept(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self._unstaged.add(edit.path)
            self._unreported.add(edit.path)
            before, after = ("" if content is None else digest(content) for content in (edit.before, edit.after))
            self._log("CODE_WRITE" if after else "CODE_DELETE", edit.path, input_hash=before, output_hash=after)

    def _checkpoint(self) -> None:
        self.workspace.checkpoint(self._unstaged)
        self._unstaged.clear()


def _some(reasons: list[str]) -> list[str]:
    more = len(reasons) - _MAX_REASONS
    if more <= 0:
        return reasons
    return [*reasons[:_MAX_REASONS], f"and {more:,} more. Put build output in .gitignore, or under /tmp."]
