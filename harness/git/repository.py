"""The user's repository. Its work tree, index and branches are only read; a run adds one branch."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from blackboard.errors import UsageError
from harness.git.command import Git, GitError
from harness.git.history import is_required
from harness.git.store import Store

HOOK_INDEX = "MAESTRO_HOOK_INDEX"
"""The variable that names the index which git gave a hook. For `git commit -a` that is a temporary one."""


class Repository:
    def __init__(self, folder: Path) -> None:
        if not os.path.isdir(folder):  # noqa: PTH112 (Path raises for a name that is too long)
            raise UsageError(f"There is no folder {str(folder)[:1000]}. Give --repo the folder of a git repository.")
        try:
            self.root = Path(os.fsdecode(Git(folder).raw("rev-parse", "--show-toplevel")).removesuffix("\n"))
        except GitError as error:
            if "not a git repository" not in str(error):
                raise UsageError(str(error)) from error
            advice = "Give --repo one, or run `git init` there and commit"
            raise UsageError(f"{folder.resolve()} is not a git repository. {advice}.") from error
        self._settings = dict(entry.partition("\n")[::2] for entry in Git(self.root).paths("config", "--list"))
        self._filters = sorted({named[1] for key in self._settings if (named := re.match(r"filter\.(.+)\.", key))})
        self.git = Git(self.root, _without_filters(self._filters))

    @cached_property
    def required_filters(self) -> list[str]:
        values = {name: self._settings.get(f"filter.{name}.required", "false").lower() for name in self._filters}
        return [name for name, value in values.items() if value not in ("false", "no", "off", "0")]

    @property
    def is_partial(self) -> bool:
        return any(key.endswith((".promisor", ".partialclone")) for key in self._settings)

    @cached_property
    def common_folder(self) -> Path:
        """The `.git` folder of the main work tree."""
        return self.git_path("objects").parent

    def git_path(self, name: str) -> Path:
        said = self.git.raw("rev-parse", "--path-format=absolute", "--git-path", name)
        return Path(os.fsdecode(said).removesuffix("\n"))

    def resolve(self, revision: str) -> str | None:
        try:
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        except GitError:
            return None

    def head(self) -> str:
        if commit := self.resolve("HEAD"):
            return commit
        raise UsageError(f"{self.root} has no commits yet. Commit something first: a run starts from HEAD.")

    def current_branch(self) -> str:
        """Empty for a detached HEAD."""
        return self.git("branch", "--show-current")

    def contains(self, commit: str, ancestor: str) -> bool:
        return self.git.succeeds("merge-base", "--is-ancestor", ancestor, commit)

    def subjects(self, count: int) -> list[str]:
        """Of the latest commits that are no merges."""
        return self.git(
            "log", "--no-merges", "--no-show-signature", f"-{count}", "--format=%s", "HEAD", "--"
        ).splitlines()

    def pack_since(self, commit: str, since: str) -> bytes:
        """A pack of the history from `since` to `commit`, with all files of `commit` that `since` lacks."""
        history = self.git.raw("rev-list", "--objects", commit, f"^{since}", "--")
        files = self.git.raw("rev-list", "--objects", f"{commit}^{{tree}}", f"^{since}^{{tree}}", "--")
        return self.git.raw("pack-objects", "--stdout", "-q", input=f"{commit}\n".encode() + history + files)

    def dirty(self) -> list[str]:
        """The uncommitted and untracked files.

        No git filter is run, so a file that has one counts as changed as soon as its modification time does.
        """
        lines = self.git.paths("status", "--porcelain", "--untracked-files=all", "--no-renames", "--ignore-submodules")
        return sorted({line[3:] for line in lines if not line.endswith("/")})

    def filtered(self, paths: Iterable[str]) -> list[str]:
        """The paths that have a required filter, such as git-crypt's. Their work tree content must not be stored."""
        return [path for path, name in self.git.filters(paths).items() if is_required(name, self.required_filters)]

    def snapshot(self, store: Store) -> str:
        """Commit the work tree to the store, which must hold HEAD. Files with a required filter keep HEAD's content."""
        dirty = set(self.dirty())
        as_committed = {*self.filtered(path for path in dirty if os.path.lexists(self.root / path)), *self.left_out()}
        with self._drafting(store) as (git, _):
            git("read-tree", self.resolve("HEAD") or "--empty")
            git.stage(sorted(dirty - as_committed))
            return self._commit(store, git("write-tree"), "Snapshot of uncommitted changes")

    def staged(self, store: Store) -> str:
        """The index as a commit in a store that reads this repository's objects."""
        index = self.git_path("index")
        of_hook = Path(os.environ.get(HOOK_INDEX) or index).resolve()
        if of_hook.parent == index.parent.resolve():
            index = of_hook
        with self._drafting(store) as (git, copy):
            if index.exists():
                shutil.copyfile(index, copy)
            if git.paths("ls-files", "--unmerged"):
                raise UsageError("The index has unmerged files. Resolve them with `git add`, then try again.")
            return self._commit(store, git("write-tree"), "Snapshot of the index")

    def left_out(self) -> list[str]:
        """The files that a sparse checkout leaves out of the work tree."""
        skipped = [line[2:] for line in self.git.paths("ls-files", "-t") if line.startswith("S ")]
        return [path for path in skipped if not os.path.lexists(self.root / path)]

    @contextmanager
    def _drafting(self, store: Store) -> Iterator[tuple[Git, Path]]:
        """Yield a Git for this work tree that writes to a temporary index and the store's objects, and that index."""
        with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
            index = Path(scratch, "index")
            yield self.git.using(GIT_INDEX_FILE=index, GIT_OBJECT_DIRECTORY=store.path / "objects"), index

    def _commit(self, store: Store, tree: str, message: str) -> str:
        """Commit `tree` on top of HEAD. If nothing differs, return HEAD itself, so that a version from tags is kept."""
        head = self.resolve("HEAD")
        return head if head and store.tree_of(head) == tree else store.commit(tree, head, message)

    def lend_objects(self, store: Store) -> None:
        """Let a short-lived store read every commit here without copying it."""
        if self.git("rev-parse", "--show-object-format") == "sha256":
            store.use_sha256()
        store.borrow_objects(self.git_path("objects"))

    def download(self, commit: str) -> None:
        """Have a partial clone fetch what it lacks of the commit's files, as a checkout would."""
        if self.is_partial and "\n?" in self.git("rev-list", "--objects", "--missing=print", "--no-walk", commit):
            self.git.pack_without_history(commit)

    def copy_objects(self, listed: bytes, objects: Path) -> None:
        """Write the objects that `git rev-list --objects` listed as a pack in the folder `objects`."""
        own = str(self.git_path("objects")).replace("\\", "\\\\").replace('"', '\\"')
        git = self.git.using(GIT_OBJECT_DIRECTORY=objects, GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{own}"')
        git.raw("pack-objects", "-q", "--window=0", "--delta-base-offset", str(objects / "pack" / "pack"), input=listed)

    def deliver(self, store: Store, branch: str, commit: str) -> None:
        """Point `branch` at a commit of the store. Raises GitError rather than disturb work on that branch."""
        current = self.resolve(f"refs/heads/{branch}")
        if current == commit:
            return
        self.receive(store, commit)  # first, so that the commit can be merged even if the branch cannot move
        if current and not store.has(current):
            raise GitError(f"{branch} has commits that Maestro did not make")
        self.git("branch", "--force", "--no-track", branch, commit)

    def receive(self, store: Store, commit: str) -> None:
        """Add a commit of the store to this repository's objects, and move no branch."""
        if not self.resolve(commit):
            if not self.resolve(store.oldest):
                raise GitError(f"{self.root} lacks the commit {store.oldest[:12]}, from which the run started")
            self.git.unpack(store.git.pack(commit, since=store.boundaries))


def _without_filters(names: list[str]) -> dict[str, str]:
    """Variables that turn these filters off. `git status` would run them, and they are programs of any kind."""
    off = {"clean": "", "smudge": "", "process": "", "required": "false"}
    settings = [(f"filter.{name}.{key}", value) for name in names for key, value in off.items()]
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings, first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
