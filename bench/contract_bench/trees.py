"""Makes repositories and commits from a task's files."""

import tempfile
from pathlib import Path

from bench.contract_bench.origins import reading
from bench.contract_bench.task import Files, Task
from harness.git.command import ISOLATED, Git, nul_separated
from harness.git.store import Store

# A fixed date gives the start the same id in every trial.
_FIXED = ISOLATED | {"GIT_AUTHOR_DATE": "2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2026-01-01T00:00:00Z"}


def write_files(folder: Path, files: Files) -> None:
    for path, content in files.items():
        if content is not None:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def new_repository(folder: Path, files: Files) -> Git:
    folder.mkdir(parents=True)
    write_files(folder, files)
    git = Git(folder, _FIXED)
    git("init", "--quiet", "--initial-branch=main")
    git("add", "--all", "--force")
    git("-c", "gc.auto=0", "commit", "--quiet", "--allow-empty", "--message", "Start")
    return git


def lay_out(task: Task, folder: Path) -> Git:
    """The starting repository. It has one commit, as a history could give the answer away."""
    git = new_repository(folder, task.files("start"))
    if origin := task.manifest.origin:
        with reading(task.clone) as reader:
            tree = reader.tree_of(origin.commit)
            git.unpack(reader.git.pack(tree, since=[]))
        git("read-tree", "--reset", "-u", tree)
        git("commit", "--quiet", "--amend", "--no-edit")
    return git


def overlay(store: Store, commit: str, files: Files) -> str:
    """A commit on `commit` with these files. It is made in an index, so no link in the tree is followed."""
    with tempfile.TemporaryDirectory(dir=store.folder) as name:
        tree = Path(name, "tree")
        tree.mkdir()
        git = Git(tree, store.git.env).using(GIT_INDEX_FILE=Path(name, "index"), GIT_WORK_TREE=tree)
        git("read-tree", commit)
        write_files(tree, files)
        gone = [path for path, content in files.items() if content is None]
        git.raw("update-index", "--force-remove", "-z", "--stdin", input=nul_separated(gone))
        git.stage(files.keys() - gone)
        return store.commit(git("write-tree"), commit, "Overlay")


def store_from(git: Git, folder: Path) -> tuple[Store, str]:
    """A store that holds a repository's HEAD, and that commit."""
    folder.mkdir()
    store = Store(folder)
    head = git("rev-parse", "HEAD")
    store.add_base(head, git.pack_without_history(head))
    return store, head
