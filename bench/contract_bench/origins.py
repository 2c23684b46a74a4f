"""Reads the public repositories that real tasks come from. None of their code is kept in a task."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from blackboard.errors import UsageError
from blackboard.home import home_folder
from blackboard.programs import may_download
from harness.git.command import ISOLATED, Git, GitError


def clone_of(address: str, clones: Path | None) -> Path:
    """The clone in `clones`, named OWNER__NAME or NAME. With no `clones`, one is made in Maestro's home."""
    *_, owner, name = address.removesuffix(".git").split("/")
    folder = (clones or home_folder("bench", "clones")) / f"{owner}__{name}"
    if clones and not folder.is_dir():
        if not (clones / name).is_dir():
            raise UsageError(f"A clone is missing: clone {owner}/{name} to {folder}, or leave --clones out.")
        return clones / name
    if not folder.is_dir():
        _clone(address, folder)
    return folder


def _clone(address: str, folder: Path) -> None:
    advice = "Give --clones a folder that has it."
    if not may_download():
        raise UsageError(f"MAESTRO_NO_DOWNLOAD forbids cloning {address}. {advice}")
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as draft:
        if folder.exists():  # another process was first
            return
        print(f"Cloning {address} into {folder}, once.", file=sys.stderr)
        git = Git(Path(draft)).using(GIT_TERMINAL_PROMPT="0")
        try:
            git("clone", "--quiet", "--", address, "clone")
        except GitError as error:
            raise UsageError(f"{address} cannot be cloned. {advice}\n{error}") from error
        # Few tasks need a submodule, so a failure is left to show in their tests. SSH would need the user's key.
        by_https = ["-c", "url.https://github.com/.insteadOf=git@github.com:"]
        git.succeeds("-C", "clone", *by_https, "submodule", "update", "--init")
        Path(draft, "clone").rename(folder)


@dataclass(frozen=True)
class CloneReader:
    clone: Path
    git: Git  # reads the clone's objects and its submodules', and writes elsewhere

    def tree_of(self, commit: str) -> str:
        """The commit's tree. Each submodule that the clone has checked out is a plain folder in it."""
        if not self.git.succeeds("cat-file", "-e", f"{commit}^{{tree}}"):
            raise UsageError(f"{self.clone} lacks the commit {commit}. Fetch its whole history.")
        self.git("read-tree", commit)
        for path in self.git.submodules(commit):
            inner = self.git("rev-parse", f"{commit}:{path}")
            if self.git.succeeds("cat-file", "-e", f"{inner}^{{tree}}"):
                self.git("update-index", "--force-remove", "--", path)
                self.git("read-tree", f"--prefix={path}/", inner)
        return self.git("write-tree")

    def changes(self, old: str, new: str) -> dict[str, bytes | None]:
        """The files that differ between two trees, as `new` has them. None stands for one that it lacks."""
        fields = self.git.paths("diff-tree", "-r", "--ignore-submodules", old, new)
        changes: dict[str, bytes | None] = {}
        for details, path in zip(fields[::2], fields[1::2], strict=True):
            *_, blob, status = details.split()
            changes[path] = None if status == "D" else self.git.raw("cat-file", "blob", blob)
        return changes


@contextmanager
def reading(clone: Path) -> Iterator[CloneReader]:
    try:
        source = Git(clone, ISOLATED)
        inner = [clone / path for path in source.submodules("HEAD") if (clone / path / ".git").exists()]
        folders = [_objects(each) for each in (clone, *inner)]
    except (GitError, OSError) as error:
        raise UsageError(f"{clone} is no git repository with a commit. Give the folder of a clone.") from error
    with tempfile.TemporaryDirectory(prefix="maestro-") as name:
        git = Git(Path(name), ISOLATED)
        git("init", "--quiet")
        Path(name, ".git/objects/info/alternates").write_bytes(b"".join(os.fsencode(each) + b"\n" for each in folders))
        yield CloneReader(clone, git)


def _objects(repository: Path) -> str:
    return Git(repository, ISOLATED)("rev-parse", "--path-format=absolute", "--git-path", "objects")
