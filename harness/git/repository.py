"""The user's repository. Its work tree, index and branches are only read; a run adds one branch."""

import os
import tempfile
from pathlib import Path

from blackboard.errors import UsageError
from harness.git.command import Git, GitError
from harness.git.store import Store


class Repository:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise UsageError(f"There is no folder {folder}. Give --repo the folder of a git repository.")
        try:
            self.root = Path(os.fsdecode(Git(folder).raw("rev-parse", "--show-toplevel")).removesuffix("\n"))
        except GitError as error:
            if "not a git repository" not in str(error):
                raise UsageError(str(error)) from error
            advice = "Give --repo one, or run `git init` there and commit"
            raise UsageError(f"{folder.resolve()} is not a git repository. {advice}.") from error
        self.git = Git(self.root)

    def resolve(self, revision: str) -> str | None:
        try:
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            return None

    def head(self) -> str:
        if commit := self.resolve("HEAD"):
            return commit
        raise UsageError(f"{self.root} has no commits yet. Commit something first: a run starts from HEAD.")

    def dirty(self) -> list[str]:
        """Uncommitted and untracked files."""
        lines = self.git.paths("status", "--porcelain", "--untracked-files=all", "--no-renames", "--ignore-submodules")
        return sorted({line[3:] for line in lines if not line.endswith("/")})

    def caveats(self) -> list[str]:
        """What a run's checkouts lack, beside the user's."""
        notes = []
        if submodules := self.git.submodules("HEAD"):
            notes.append(f"Submodules stay as they are, and are empty for agents and gates: {', '.join(submodules)}.")
        attributes = self.root / ".gitattributes"
        if attributes.is_file() and b"filter=lfs" in attributes.read_bytes():
            notes.append("Agents and gates see Git LFS files as their pointers.")
        return notes

    def snapshot(self, store: Store) -> str:
        """The work tree as a commit in the store, which must hold HEAD."""
        head = self.resolve("HEAD")
        with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
            git = self.git.using(GIT_INDEX_FILE=Path(scratch, "index"), GIT_OBJECT_DIRECTORY=store.path / "objects")
            git("read-tree", head or "--empty")
            git.stage(self.dirty())
            return store.commit(git("write-tree"), head, "Snapshot of uncommitted changes")

    def lend_objects(self, store: Store) -> None:
        """Let a short-lived store read every commit here without copying it."""
        objects = self.git.raw("rev-parse", "--path-format=absolute", "--git-path", "objects")
        if self.git("rev-parse", "--show-object-format") == "sha256":
            store.use_sha256()
        (store.path / "objects" / "info" / "alternates").write_bytes(objects)

    def deliver(self, store: Store, branch: str, commit: str) -> None:
        """Point `branch` at a commit of the store. Raises GitError rather than disturb work on that branch."""
        current = self.resolve(f"refs/heads/{branch}")
        if current == commit:
            return
        if current and not store.has(current):
            raise GitError(f"{branch} has commits that Maestro did not make")
        if not self.resolve(commit):
            if not self.resolve(store.oldest):
                raise GitError(f"{self.root} lacks the commit {store.oldest[:12]}, from which the run started")
            self.git.unpack(store.git.pack(commit, since=store.oldest))
        self.git("branch", "--force", "--no-track", branch, commit)
