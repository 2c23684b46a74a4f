"""A run's own bare repository. It holds the base without its history, and every commit made since."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from harness.git.checkout_cache import CheckoutCache
from harness.git.command import ISOLATED, Git, GitError, nul_separated
from harness.git.history import History
from harness.git.workspace import Workspace, remove_tree

_NEVER_COMMITTED = [
    *("__pycache__/", "*.egg-info/", ".pytest_cache/", ".ruff_cache/", ".mypy_cache/", ".hypothesis/", ".coverage"),
    *(".venv", "node_modules"),
]
_LAYOUT = {
    "HEAD": "ref: refs/heads/main\n",
    "config": "[core]\n\tbare = true\n\tfsync = objects,pack-metadata\n\tfsyncMethod = batch\n[gc]\n\tauto = 0\n",
    "info/exclude": "\n".join(_NEVER_COMMITTED) + "\n",
    # Files go in and out byte for byte, whatever .gitattributes asks for.
    "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
}
_SHA256 = "[core]\n\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = sha256\n"


class MergeConflict(Exception):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "code.git"
        self.git = Git(folder, ISOLATED).using(GIT_DIR=self.path)
        self.checkout_cache = CheckoutCache(folder / "shelf")
        self.history = History(folder / "history.git")
        self.before_workspace: Callable[[], None] = lambda: None  # for a store that makes its history on demand
        if not self.path.exists():
            self._create()

    def _create(self) -> None:
        """Create the repository in one atomic rename.

        A store takes no locks, as a paused or killed process could keep one.
        """
        draft = Path(tempfile.mkdtemp(dir=self.folder))
        for name in ("objects/info", "objects/pack", "refs/tags", "info"):
            (draft / name).mkdir(parents=True)
        for name, text in _LAYOUT.items():
            _write_whole(draft / name, text)
        with suppress(OSError):  # another process was first
            draft.rename(self.path)
        remove_tree(draft)

    def use_checkout_cache(self, checkout_cache: Path) -> None:
        """Keep spare checkouts and the base's objects there, for other runs of the same repository."""
        with suppress(FileExistsError):
            (self.folder / "shelf").symlink_to(checkout_cache)

    def borrow_objects(self, objects: Path) -> None:
        """Let the store read another repository's objects.

        It does so through a symlink in the store's folder, since a sandbox hides that repository's own path.
        """
        (self.folder / "borrowed").symlink_to(objects)
        (self.path / "objects" / "info" / "alternates").write_text("../../borrowed\n")

    def history_stamp(self) -> str:
        """A cache key that changes with the base's tags, and so with a package version that is taken from them."""
        manifest = self.history.manifest()
        return repr([manifest.base, manifest.tags]) if manifest and manifest.tags else ""

    def use_sha256(self) -> None:
        _write_whole(self.path / "config", _LAYOUT["config"] + _SHA256)

    def add_base(self, commit: str, pack: bytes) -> None:
        self._start_at(commit)
        self.git.unpack(pack)
        self.checkout_cache.keep_base(commit, self.path / "objects" / "pack")

    def borrow_base(self, commit: str) -> bool:
        """As `add_base`, from the checkout cache. False if it is not there."""
        self._start_at(commit)
        return self.checkout_cache.lend_base(commit, self.path / "objects" / "pack")

    def _start_at(self, commit: str) -> None:
        if len(commit) > 40:
            self.use_sha256()
        # Written before the commit's objects, as git cannot use that commit without it.
        self._cut_history_at(commit)

    def add_outside(self, commit: str, pack: bytes) -> None:
        """Add a commit that was made elsewhere. Its history may reach back beyond the store's, so it is cut off."""
        self._cut_history_at(commit)
        self.git.unpack(pack)

    def _cut_history_at(self, commit: str) -> None:
        if commit not in (boundaries := self.boundaries):
            _write_whole(self.path / "shallow", "".join(f"{each}\n" for each in (*boundaries, commit)))

    def tag(self, name: str, commit: str) -> None:
        _write_whole(self.path / "refs" / "tags" / name, f"{commit}\n")

    def tagged(self, name: str) -> bool:
        return (self.path / "refs" / "tags" / name).exists()

    @property
    def oldest(self) -> str:
        """The commit at which its history starts."""
        return self.boundaries[0]

    @property
    def boundaries(self) -> list[str]:
        """The commits that it holds without their history: the oldest, then those that were added from outside."""
        file = self.path / "shallow"
        return file.read_text().split() if file.exists() else []

    def has(self, commit: str) -> bool:
        return self.git.succeeds("cat-file", "-e", f"{commit}^{{tree}}")

    def tree_of(self, commit: str) -> str:
        return _tree_of(self.path, commit)

    def files(self, commit: str) -> list[str]:
        return list(_files(self.path, commit))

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
        return self.commit_with_parents(tree, [parent] if parent else [], message)

    def commit_with_parents(self, tree: str, parents: list[str], message: str) -> str:
        text = message.replace("\0", "").encode(errors="replace")
        options = [option for parent in parents for option in ("-p", parent)]
        return self.git("commit-tree", tree, *options, input=text + b"\n")

    def pick(self, onto: str, base: str, commit: str, message: str) -> str:
        """Apply what `commit` changed since `base`, as one commit on `onto`."""
        tree = self.tree_of(commit) if onto == base else self._merged_tree(onto, base, commit)
        return onto if tree == self.tree_of(onto) else self.commit(tree, onto, message)

    def rebased(self, commit: str, onto: str) -> str:
        """What one commit changed, as a commit on `onto`. Files in which the two conflict stay as `onto` has them."""
        if commit == onto:
            return onto
        base = self.git("rev-parse", f"{commit}^")
        try:
            return self.pick(onto, base, commit, "Rebased")
        except MergeConflict as conflict:
            rest = self.commit(self.grafted(commit, base, conflict.paths), base, "Rebased")
        try:
            return self.pick(onto, base, rest, "Rebased")
        except MergeConflict:  # For example, a file where the other side has made a folder.
            return onto

    def grafted(self, onto: str, source: str, paths: list[str]) -> str:
        """The tree of `onto`, with these paths as `source` has them or lacks them."""
        wanted = set(paths)
        taken = [entry for entry in self.git.paths("ls-tree", "-r", source) if entry.partition("\t")[2] in wanted]
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            git = self.git.using(GIT_INDEX_FILE=Path(scratch, "index"))
            git("read-tree", onto)
            removed = [f"0 {'0' * len(source)}\t{path}" for path in paths]
            git.raw("update-index", "-z", "--index-info", input=nul_separated([*removed, *taken]))
            return git("write-tree")

    def _merged_tree(self, onto: str, base: str, commit: str) -> str:
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            git = self.git.using(GIT_INDEX_FILE=Path(scratch, "index"))
            git("read-tree", onto)
            if patch := git.raw("diff-tree", "-r", "--binary", "--full-index", base, commit):
                try:
                    git.raw("apply", "--cached", "--3way", "--whitespace=nowarn", input=patch)
                except GitError as error:
                    ours = set(self.changed(base, onto))
                    theirs = self.changed(base, commit)
                    raise MergeConflict([path for path in theirs if path in ours] or theirs) from error
            return git("write-tree")

    @contextmanager
    def workspace(self, base: str, files: str | None = None) -> Iterator[Workspace]:
        """A checkout whose HEAD is `base`. With `files`, it holds that commit's files as uncommitted changes."""
        self.before_workspace()
        (self.folder / "workspaces").mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.folder / "workspaces"))
        try:
            self.checkout_cache.take_spare(folder)
            workspace = Workspace(self.path, self.history, folder, base, files or base)
            if (self.folder / "borrowed").exists():
                workspace.git_folders.append(self.folder / "borrowed")
            yield workspace
            self.checkout_cache.keep_spare(workspace)
        finally:
            remove_tree(folder)

    def remove_workspaces(self) -> None:
        """Remove the workspaces that killed processes left behind."""
        remove_tree(self.folder / "workspaces")


@lru_cache(maxsize=256)
def _tree_of(store: Path, commit: str) -> str:
    return Git(store, ISOLATED).using(GIT_DIR=store)("rev-parse", f"{commit}^{{tree}}")


@lru_cache(maxsize=16)
def _files(store: Path, commit: str) -> list[str]:
    return Git(store, ISOLATED).using(GIT_DIR=store).paths("ls-tree", "-r", "--name-only", commit)


def _write_whole(path: Path, text: str) -> None:
    """Write the file atomically: after a crash or a power cut it holds the old text or the new."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=".", delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).chmod(0o644)
    Path(file.name).replace(path)
