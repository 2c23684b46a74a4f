"""Reads, compares and writes the files of a workspace for the harness. Nothing here checks the policy."""

import os
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from io import BytesIO

from harness.actions.edits import Edit, FileState, read_entry
from harness.git.workspace import Workspace
from harness.policy.validator import resolve

_MAX_PATHSPECS = 200


class Files:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._fresh_until: float | None = time.time() // 1 + 1.05
        self._second_thread = ThreadPoolExecutor(1)  # It ends when this object is collected.

    def touched(self) -> tuple[list[str], list[str]]:
        """The paths that differ from the checkpoint, and those that git ignores. A folder's path ends in a slash."""
        git = self.workspace.git
        if self._fresh_until and time.time() > self._fresh_until:
            # git re-reads every file whose time is in the same second as the index's. Refreshing the index once, after
            # that second has passed, avoids this.
            git.succeeds("update-index", "-q", "--refresh")
            self._fresh_until = None
        # Both commands walk the whole tree, so they run in parallel. Ignore rules are applied afterwards, as they would
        # double the time of the second walk.
        modifying = self._second_thread.submit(git.paths, "ls-files", "--modified")
        found = git.paths("ls-files", "--others", "--directory", "--no-empty-directory")
        modified = modifying.result()
        found += [path for path in modified if (self.workspace.root / path).is_dir()]
        if not found:
            return modified, []
        options = ["--porcelain", "--untracked-files=all", "--ignored=matching", "--no-renames", "--ignore-submodules"]
        lines = git.paths("status", *options, "--", *(found if len(found) <= _MAX_PATHSPECS else []))
        new, ignored = ([line[3:] for line in lines if line[0] == mark] for mark in "?!")
        return sorted({*modified, *new}), ignored

    def edit(self, path: str, before: bytes | None) -> Edit:
        """The edit from the content `before` to what is at the path now."""
        if not self.workspace.holds(path):
            return Edit(path, before, None)
        kind, after = read_entry(self.workspace.root / path)
        return Edit(path, before, after, kind)

    def lay(self, changes: Mapping[str, FileState]) -> None:
        root = self.workspace.root
        for path in filter(self.workspace.holds, changes):
            (root / path).unlink()
        for path, state in changes.items():
            if (content := state.content) is None:
                continue
            folder, _, name = path.rpartition("/")
            full = root / resolve(root, folder) / name
            if full.is_dir():
                self.workspace.restore([f"{path}/"])
            full.parent.mkdir(parents=True, exist_ok=True)
            if state.kind == "link":
                full.symlink_to(os.fsdecode(content))
            else:
                full.write_bytes(content)
                full.chmod(0o755 if state.kind == "program" else 0o644)

    def originals(self, paths: list[str]) -> dict[str, bytes]:
        return self._contents(self.workspace.base, paths)

    def checkpointed(self, paths: list[str]) -> dict[str, bytes]:
        return self._contents(":0", paths)

    def with_earlier_kinds(self, edits: list[Edit]) -> list[Edit]:
        """The edits, each knowing whether the checkpoint has a program or a link at its path."""
        entries = self.workspace.git.paths("ls-files", "--stage")
        special = {entry.partition("\t")[2] for entry in entries if not entry.startswith("100644")}
        return [replace(edit, was_plain=edit.path not in special) for edit in edits]

    def _contents(self, revision: str, paths: list[str]) -> dict[str, bytes]:
        """The content of each of these files that the revision has, read with one git process."""
        if not paths:
            return {}
        names = "".join(f"{revision}:{path}\n" for path in paths).encode()
        stream = BytesIO(self.workspace.git.raw("cat-file", "--batch", input=names))
        contents = {}
        for path in paths:
            *_, kind, size = stream.readline().split()
            if size.isdigit() and (content := stream.read(int(size) + 1)) and kind == b"blob":
                contents[path] = content[:-1]
        return contents
