"""The only way in which an agent touches its workspace. Every action is checked and logged."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Protocol

from blackboard.events import digest
from harness.edits import Edit, read_entry
from harness.edits import FileState as FileState
from harness.git.workspace import Workspace
from harness.sandbox.protocol import Result
from harness.sandbox.shell import Shell
from harness.supervision import Effect, OnTheSpot, Supervisor
from harness.validator import Refused, Validator, resolve

MAX_FILE_BYTES = 20 * 2**20


class Log(Protocol):
    def __call__(self, action_type: str, target: str = "", **fields: str) -> None: ...


@dataclass(frozen=True)
class CommandResult:
    result: Result
    undone: list[str]  # why each forbidden change was undone


class Harness:
    """A refused action raises Refused. Only what has passed is ever staged, so nothing else can reach a commit."""

    def __init__(
        self, workspace: Workspace, shell: Shell, validator: Validator, log: Log, supervisor: Supervisor | None = None
    ) -> None:
        self.workspace, self.shell, self.validator, self._log = workspace, shell, validator, log
        self._supervisor = supervisor or OnTheSpot()
        self._unstaged: set[str] = set()
        self._unreported: set[str] = set()

    def resolve(self, path: str) -> str:
        """The path relative to the workspace, with `..` and links followed."""
        inside = PurePosixPath(path).is_relative_to(self.shell.root)  # as commands print it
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
        self._check(path, len(data or b""))
        full, present = self.workspace.root / path, self.workspace.holds(path)
        if not present and (data is None or full.exists()):
            raise Refused(f"{path} is not a file." if full.exists() else f"There is no file {path}.")
        old = self._edit(path, None)
        self._apply([Edit(path, old.after, data, old.kind if present else "file")])

    def move(self, source: str, target: str) -> None:
        """Move a file, or the files of a folder, as one action."""
        source, target, root = self._entry(source), self._entry(target), self.workspace.root
        if os.path.lexists(root / target):
            raise Refused(f"{target} exists already. Give the whole new path, or delete it first.")
        self._checkpoint()
        paths = [source] if self.workspace.holds(source) else self.workspace.git.paths("ls-files", "--", source)
        edits = []
        for old in filter(self.workspace.holds, paths):
            new, (kind, content) = target + old.removeprefix(source), read_entry(root / old)
            self._check(old, 0)
            self._check(new, len(content), link=content if kind == "link" else None)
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
        """Let a program loose. What it changed is checked like a direct write, and undone if forbidden."""
        self._checkpoint()
        if held := self._supervisor.held(title):
            self._lay(held.files)
            result, (edits, undone) = held.result, self._sift(list(held.files))
        else:
            result = program()
            edits, undone = self._sift(self.workspace.touched())
        status = "ok" if result.ok else "failed"
        self._log("COMMAND_RUN", title, status=status, note=result.ending, output_hash=digest(result.output))
        reasons = held.undone if held else list(undone.values())
        if gated := self.validator.gated(edits, self._originals):
            files = {edit.path: edit.state for edit in edits}
            self._supervisor.hold(Effect(title=title, result=result, files=files, undone=reasons))
            if objection := self._objection(gated, edits):
                rejected = {path: objection for paths in gated.values() for path in paths}
                edits, reasons = self._undo(edits, rejected), [*reasons, objection]
        self._accept(edits)
        return CommandResult(result, reasons)

    def take_changes(self) -> dict[str, FileState]:
        """The paths changed since the last call."""
        changes = {path: self._edit(path, None).state for path in sorted(self._unreported)}
        self._unreported.clear()
        return changes

    def redo(self, changes: Mapping[str, FileState]) -> None:
        """Make changes that are on record, and so have been checked."""
        self._lay(changes)
        self._unstaged.update(changes)

    def tree(self) -> str:
        """All that has passed the harness, as a git tree."""
        self._checkpoint()
        return self.workspace.tree()

    def _entry(self, path: str) -> str:
        """Like `resolve`, but a link at the end stands for itself."""
        given = PurePosixPath(path)
        if given.name in ("", "..") or not given.name.isprintable():
            return self.resolve(path)
        return str(PurePosixPath(self.resolve(f"{given.parent}/"), given.name))

    def _check(self, path: str, size: int, link: bytes | None = None) -> None:
        self.validator.check_write(path)
        if size > MAX_FILE_BYTES:
            raise Refused(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB for one file.")
        if link is not None:
            root = self.workspace.root
            target = Path(os.path.realpath((root / path).parent / os.fsdecode(link)))
            if link.startswith(b"/") or not target.is_relative_to(root) or ".git" in target.relative_to(root).parts:
                raise Refused(f"{path} is a link that leads out of the project. Use a relative one that stays inside.")

    def _apply(self, edits: list[Edit]) -> None:
        if refused := self.validator.refused_code(edits):
            raise Refused(" ".join(refused.values()))
        if (gated := self.validator.gated(edits, self._originals)) and (objection := self._objection(gated, edits)):
            raise Refused(objection)
        for edit in edits:  # first, as this is what can fail
            (self.workspace.root / edit.path).parent.mkdir(parents=True, exist_ok=True)
        self._lay({edit.path: edit.state for edit in edits})
        self._accept(edits)

    def _objection(self, gated: dict[str, list[str]], edits: list[Edit]) -> str:
        paths = {path for each in gated.values() for path in each}
        named = ", ".join(sorted(paths)[:3]) + f" and {len(paths) - 3} more" * (len(paths) > 3)
        diff = "".join(edit.diff() for edit in edits if edit.path in paths)
        objection = self._supervisor.objection(f"Change {named}? ({'; '.join(gated)})", diff)
        return objection and f"The change to {named} met a human gate ({'; '.join(gated)}). {objection}"

    def _sift(self, touched: list[str]) -> tuple[list[Edit], dict[str, str]]:
        """Undo the forbidden changes among these. Returns the rest, and why each was undone."""
        refused = {path: why for path in touched if (why := self._fault(path))}
        allowed = [path for path in touched if path not in refused]
        before = self._contents(":0", allowed)
        edits = [self._edit(path, before.get(path)) for path in allowed]
        refused |= self.validator.refused_code(edits)
        if refused and (gone := {edit.before: edit.path for edit in edits if edit.before and edit.after is None}):
            sizes = set(map(len, gone))
            for path in filter(self.workspace.holds, list(refused)):  # undoing half of a move would lose the file
                full = self.workspace.root / path
                if (
                    full.lstat().st_size in sizes
                    and os.access(full, os.R_OK)
                    and (old := gone.get(read_entry(full)[1]))
                ):
                    refused[old] = f"{old} was moved to a place that is refused, so it is back."
        return self._undo(edits, refused), refused

    def _fault(self, path: str) -> str:
        full = self.workspace.root / path
        try:
            if path.endswith("/"):
                raise Refused(f"{path} is a git repository of its own, which cannot be committed.")
            if not path.isprintable():
                self.resolve(path)
            if not self.workspace.holds(path):
                self._check(path, 0)
            elif full.is_symlink():
                self._check(path, 0, link=os.fsencode(full.readlink()))
            else:
                self._check(path, full.stat().st_size)
                if not os.access(full, os.R_OK):
                    raise Refused(f"{path} was made unreadable, which git cannot store.")
        except Refused as refusal:
            return str(refusal)
        return ""

    def _undo(self, edits: list[Edit], refused: dict[str, str]) -> list[Edit]:
        """Returns the edits that stand."""
        if refused:
            self.workspace.restore(refused)
        for path, why in refused.items():
            self._log("ACTION_REFUSED", path if path.isprintable() else ascii(path), status="undone", error=why)
        # Putting a file back may have removed a folder or link that had taken its place.
        return [e for e in edits if e.path not in refused and self.workspace.holds(e.path) == (e.after is not None)]

    def _accept(self, edits: Iterable[Edit]) -> None:
        for edit in edits:
            self._unstaged.add(edit.path)
            self._unreported.add(edit.path)
            before, after = ("" if content is None else digest(content) for content in (edit.before, edit.after))
            self._log("CODE_WRITE" if after else "CODE_DELETE", edit.path, input_hash=before, output_hash=after)

    def _lay(self, changes: Mapping[str, FileState]) -> None:
        for path in changes:
            if self.workspace.holds(path):
                (self.workspace.root / path).unlink()
        for path, state in changes.items():
            if (content := state.content) is None:
                continue
            full = self.workspace.root / self._entry(path)
            if full.is_dir():
                self.workspace.restore([f"{path}/"])
            full.parent.mkdir(parents=True, exist_ok=True)
            if state.kind == "link":
                full.symlink_to(os.fsdecode(content))
            else:
                full.write_bytes(content)
                full.chmod(0o755 if state.kind == "program" else 0o644)

    def _checkpoint(self) -> None:
        self.workspace.checkpoint(self._unstaged)
        self._unstaged.clear()

    def _edit(self, path: str, before: bytes | None) -> Edit:
        if not self.workspace.holds(path):
            return Edit(path, before, None)
        kind, after = read_entry(self.workspace.root / path)
        return Edit(path, before, after, kind)

    def _originals(self, paths: list[str]) -> dict[str, bytes]:
        return self._contents(self.workspace.base, paths)

    def _contents(self, revision: str, paths: list[str]) -> dict[str, bytes]:
        """Those of the files that the revision has, from one git process. `:0` is the checkpoint."""
        if not paths:
            return {}
        names = "".join(f"{revision}:{path}\n" for path in paths).encode()
        stream, contents = BytesIO(self.workspace.git.raw("cat-file", "--batch", input=names)), {}
        for path in paths:
            *_, kind, size = stream.readline().split()
            if size != b"missing" and (content := stream.read(int(size) + 1)) and kind == b"blob":
                contents[path] = content[:-1]
        return contents
