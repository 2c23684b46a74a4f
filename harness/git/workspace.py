"""One checkout, for one attempt or one inspection."""

import os
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from blackboard.home import need_room
from harness.git.command import ISOLATED, Git, GitError, nul_separated
from harness.git.history import History


class Workspace:
    """A linked work tree of the store, laid out by hand because concurrent `git worktree add` calls race.

    Maestro keeps an index of its own, the checkpoint: the files as they last passed the harness.
    Commands see the store through its history, if it has one.
    """

    def __init__(self, store: Path, history: History, folder: Path, base: str, files: str) -> None:
        self.base = base
        self.root = folder / "tree"
        self.scratch = folder / "scratch"
        self._history = history
        self._manifest = history.manifest()
        git_folder = folder / "git"
        self._commands_index = git_folder / "index"
        self._lfs_list = git_folder / "lfs-files"
        need_room(folder)
        for path in (self.root, self.scratch, git_folder):
            path.mkdir(exist_ok=True)  # the folder may hold a spare checkout
        self.root.chmod(0o755)
        _remove(self.root / ".git")
        (git_folder / "HEAD").write_text(f"{base}\n")
        (git_folder / "commondir").write_text(f"{history.path if self._manifest else store}\n")
        (self.root / ".git").write_text(f"gitdir: {git_folder}\n")
        self.git_folders = [store, history.path, git_folder] if self._manifest else [store, git_folder]
        self.index = git_folder / "checkpoint"
        self.git = Git(self.root, ISOLATED).using(
            GIT_DIR=git_folder, GIT_COMMON_DIR=store, GIT_WORK_TREE=self.root, GIT_INDEX_FILE=self.index
        )
        try:
            self.reset(files)
        except GitError:  # a power cut can leave a spare with half an index
            self.index.unlink(missing_ok=True)
            self._lfs_list.unlink(missing_ok=True)
            self.reset(files)
        shutil.copy2(self.index, self._commands_index)
        if files != base:
            self.git.using(GIT_INDEX_FILE=self._commands_index)("read-tree", "--reset", base)

    def reset(self, commit: str) -> None:
        """Make the work tree hold exactly the files of `commit`, with those of its submodules and of Git LFS."""
        if self._lfs_list.exists():
            self.git.raw("update-index", "--no-skip-worktree", "-z", "--stdin", input=self._lfs_list.read_bytes())
            self._lfs_list.unlink()
        if any(path.name != ".git" for path in self.root.iterdir()):
            wanted = self.git.raw("ls-tree", "-r", "-t", "-z", "--name-only", commit).split(b"\0")
            _sweep(os.fsencode(self.root), b"", {b".git", *wanted})
        self.git("read-tree", "--reset", "-u", commit)
        if self._manifest and (tree := self._manifest.overlay_of(commit)):
            self._lay_overlay(tree)

    def _lay_overlay(self, tree: str) -> None:
        """Check out the submodule and LFS files of the overlay `tree`.

        LFS files are marked skip-worktree, since they differ from the pointers that are committed.
        """
        index = self.index.with_name("overlay")
        git = self._history.git.using(GIT_INDEX_FILE=index, GIT_WORK_TREE=self.root)
        git("read-tree", tree)
        tracked = set(self.files())
        every = git.paths("ls-files")
        in_submodules = [path for path in every if any(str(each) in tracked for each in PurePosixPath(path).parents)]
        lfs = nul_separated(tracked.intersection(every))
        git.raw("checkout-index", "--force", "-z", "--stdin", input=nul_separated(in_submodules) + lfs)
        index.unlink()
        if lfs:
            self._lfs_list.write_bytes(lfs)
            self.git.raw("update-index", "--skip-worktree", "-z", "--stdin", input=lfs)

    def required_filter_of(self, path: str) -> str | None:
        """The filter, such as git-crypt's, through which the user's git would store a file at `path`."""
        if self._manifest and self._may_have_filters:
            name = self._history.git.using(GIT_INDEX_FILE=self._commands_index).filters([path], "--cached").get(path)
            if name and self._manifest.requires(name):
                return name
        return None

    @cached_property
    def _may_have_filters(self) -> bool:
        git = self.git.using(GIT_INDEX_FILE=self._commands_index, GIT_LITERAL_PATHSPECS="0")
        in_tree = git.succeeds("grep", "--cached", "-q", "filter=", "--", ":(glob)**/.gitattributes")
        return in_tree or bool(self._manifest and "filter=" in self._manifest.attributes)

    def submodule_of(self, path: str) -> str | None:
        """The submodule that `path` lies in. A file in it cannot be committed."""
        return next((name for name in self._submodules if f"{path}/".startswith(f"{name}/")), None)

    @cached_property
    def _submodules(self) -> list[str]:
        return self.git.submodules(self.base)

    def files(self) -> list[str]:
        return self.git.paths("ls-files")

    def touched(self) -> list[str]:
        """Paths that differ from the checkpoint. A repository nested in the tree ends in a slash."""
        return sorted(set(self.git.paths("ls-files", "--modified", "--others", "--exclude-standard")))

    def checkpointed(self, path: str) -> bytes | None:
        try:
            return self.git.raw("cat-file", "blob", f":0:{path}")
        except GitError:
            return None

    def checkpoint(self, paths: Iterable[str]) -> None:
        paths = list(paths)
        # git refuses to look at a path that now lies beyond a link, or has become a folder.
        gone = [path for path in paths if not self.holds(path)]
        if gone:
            self.git.raw("update-index", "--force-remove", "-z", "--stdin", input=nul_separated(gone))
        if present := sorted(set(paths) - set(gone)):
            self.git.stage(present)

    def restore(self, paths: Iterable[str]) -> None:
        """Put these paths back as the checkpoint has them."""
        paths = list(paths)
        tracked = set(self.files())
        for path in paths:
            if path.endswith("/"):
                remove_tree(self.root / path)
            elif path not in tracked:
                (self.root / path).unlink(missing_ok=True)
        self.git.raw(
            "checkout-index", "--force", "-u", "-z", "--stdin", input=nul_separated(tracked.intersection(paths))
        )

    def holds(self, path: str) -> bool:
        """Whether a file or link stands at `path`, with no link on the way to it."""
        full = self.root / path
        return os.path.realpath(full.parent) == str(full.parent) and (full.is_symlink() or full.is_file())

    def tree(self) -> str:
        """The checkpoint as a git tree."""
        return self.git("write-tree")


def _sweep(folder: bytes, prefix: bytes, wanted: set[bytes]) -> None:
    """Remove all but the wanted files and folders. `git clean` would leave pipes, a nested `.git` and modes."""
    for entry in list(os.scandir(folder)):
        name = prefix + entry.name
        if name in wanted and entry.is_file(follow_symlinks=False):
            continue
        if name in wanted and entry.is_dir(follow_symlinks=False):
            os.chmod(entry.path, 0o755)  # noqa: PTH101
            _sweep(entry.path, name + b"/", wanted)
        else:  # symlinks are removed too, and git makes the wanted ones again
            _remove(Path(os.fsdecode(entry.path)))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        path.chmod(0o700)
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)


def remove_tree(folder: Path) -> None:
    """Remove the folder, even if a command has taken away the owner's permissions inside it."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
