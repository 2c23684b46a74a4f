"""A run's own bare repository. It holds the base without its history, and every commit made since."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from harness.git.command import ISOLATED, Git, GitError
from harness.git.workspace import Workspace, remove_tree

_NEVER_COMMITTED = [
    *("__pycache__/", "*.egg-info/", ".pytest_cache/", ".ruff_cache/", ".mypy_cache/", ".hypothesis/", ".coverage"),
    *(".venv", "node_modules"),
]


class MergeConflict(Exception):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "code.git"
        self.git = Git(folder, ISOLATED).using(GIT_DIR=self.path)
        self.lock = FileLock(folder / "code.lock")
        attributes = self.path / "info" / "attributes"
        with self.lock:
            if not attributes.exists():
                self.git("init", "--bare", "--quiet", "--template=")
                attributes.parent.mkdir(exist_ok=True)
                (self.path / "info" / "exclude").write_text("\n".join(_NEVER_COMMITTED) + "\n")
                # Files go in and out byte for byte, whatever .gitattributes asks for.
                attributes.write_text("* -text -filter -ident -working-tree-encoding\n")

    def add_base(self, commit: str, pack: bytes) -> None:
        self.git.unpack(pack)
        (self.path / "shallow").write_text(f"{commit}\n")

    @property
    def oldest(self) -> str:
        """The commit at which its history starts."""
        return (self.path / "shallow").read_text().strip()

    def has(self, commit: str) -> bool:
        return self.git.succeeds("cat-file", "-e", f"{commit}^{{tree}}")

    def tree_of(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def files(self, commit: str) -> list[str]:
        return self.git.paths("ls-tree", "-r", "--name-only", commit)

    def read(self, commit: str, path: str) -> bytes | None:
        try:
            return self.git.raw("cat-file", "blob", f"{commit}:{path}")
        except GitError:
            return None

    def changed(self, old: str, new: str) -> list[str]:
        return self.git.paths("diff-tree", "-r", "--name-only", old, new)

    def diff(self, old: str, new: str, *options: str) -> str:
        return self.git("diff-tree", "-r", *(options or ["--patch"]), old, new)

    def commit(self, tree: str, parent: str | None, message: str) -> str:
        text = message.replace("\0", "").encode(errors="replace")
        return self.git("commit-tree", tree, *(["-p", parent] if parent else []), input=text + b"\n")

    def pick(self, onto: str, base: str, commit: str, message: str) -> str:
        """Apply what `commit` changed since `base`, as one commit on `onto`."""
        tree = self.tree_of(commit) if onto == base else self._merged_tree(onto, base, commit)
        return onto if tree == self.tree_of(onto) else self.commit(tree, onto, message)

    def _merged_tree(self, onto: str, base: str, commit: str) -> str:
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            git = self.git.using(GIT_INDEX_FILE=Path(scratch, "index"))
            git("read-tree", onto)
            if patch := git.raw("diff-tree", "-r", "--binary", "--full-index", base, commit):
                try:
                    git.raw("apply", "--cached", "--3way", "--whitespace=nowarn", input=patch)
                except GitError as error:
                    ours, theirs = set(self.changed(base, onto)), self.changed(base, commit)
                    raise MergeConflict([path for path in theirs if path in ours] or theirs) from error
            return git("write-tree")

    @contextmanager
    def workspace(self, base: str, files: str | None = None) -> Iterator[Workspace]:
        """A checkout whose HEAD is `base`. With `files`, it holds that commit's files as uncommitted changes."""
        (self.folder / "workspaces").mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.folder / "workspaces"))
        try:
            yield Workspace(self.path, folder, base, files or base)
        finally:
            remove_tree(folder)

    def remove_workspaces(self) -> None:
        """Clear away those that killed processes left."""
        shutil.rmtree(self.folder / "workspaces", ignore_errors=True)
