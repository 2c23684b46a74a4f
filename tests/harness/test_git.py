"""The run's store and its workspaces, on repositories as people have them."""

import os
from pathlib import Path

import pytest

from harness.git.repository import Repository
from harness.git.store import Store
from tests.kit import Project

ODD = {"-dash": "1", "with space/é.txt": "2", 'quote"\ttab\nline': "3", os.fsdecode(b"latin\xe9"): "4", "*": "5"}


def store_for(project, folder, checkout_cache=None):
    folder.mkdir()
    repository, store = Repository(project.root), Store(folder)
    if checkout_cache:
        store.use_checkout_cache(checkout_cache)
    if not store.borrow_base(repository.head()):
        store.add_base(repository.head(), repository.git.pack_without_history(repository.head()))
    return repository, store


def contents(root):
    return {
        str(path.relative_to(root)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in root.rglob("*")
        if path != root / ".git"
    }


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_branch_is_delivered_whatever_the_names_and_the_users_settings(tmp_path, object_format):
    project = Project(tmp_path / "project")
    (project.root / ".git").rename(tmp_path / "old")
    project.git("init", "--quiet", f"--object-format={object_format}")
    project.commit(ODD).git(
        "update-index", "--add", "--cacheinfo", "160000", project.git("rev-parse", "HEAD")[:-1], "lib"
    )
    project.git("commit", "--quiet", "--message", "Submodule")
    project.git("checkout", "--quiet", "--detach")
    for name, value in {"commit.gpgSign": "true", "gpg.program": "false", "user.useConfigOnly": "true"}.items():
        project.git("config", name, value)
    project.write({".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n"})
    (project.root / ".git/hooks/reference-transaction").chmod(0o755)

    repository, store = store_for(project, tmp_path / "run")
    with store.workspace(repository.head()) as workspace:
        for path in ODD:
            (workspace.root / path).write_text("changed")
        assert workspace.touched() == sorted(ODD)
        assert (workspace.submodule_of("lib/new.py"), workspace.submodule_of("library.py")) == ("lib", None)
        workspace.checkpoint(ODD)
        commit = store.commit(workspace.tree(), repository.head(), "Change")
    repository.deliver(store, "maestro/run", commit)
    assert sorted(repository.git.paths("diff-tree", "-r", "--name-only", "HEAD", "maestro/run")) == sorted(ODD)


def test_a_later_run_reuses_a_large_checkout_and_sees_nothing_of_its_last_user(project, tmp_path):
    files = {f"folder{n % 9}/a module with a long name, number {n}.py": f"N = {n}\n" for n in range(700)}
    project.commit(files | {".gitignore": "*.log\n", "same": "aaa", "run": "", "moved/file": "", "kept": ""})
    (checkout_cache := tmp_path / "shelf").mkdir()
    repository, first = store_for(project, tmp_path / "first", checkout_cache)
    with first.workspace(repository.head()) as workspace:
        root, clean, kept = workspace.root, contents(workspace.root), (workspace.root / "kept").stat()
        before = (root / "same").stat()
        (root / "same").write_text("bbb")
        os.utime(root / "same", ns=(before.st_atime_ns, before.st_mtime_ns))
        (root / "run").chmod(0o755)
        (root / "moved").rename(root / "elsewhere")
        (root / "moved").symlink_to("elsewhere")
        (root / "folder1" / ".git").mkdir()
        (root / "folder2").chmod(0o500)
        os.mkfifo(root / "pipe")
        for path in (root / "ignored.log", root / "staged", workspace.scratch / "note"):
            path.write_text("left")
        workspace.checkpoint(["staged"])

    _, second = store_for(project, tmp_path / "second", checkout_cache)
    assert next(second.path.glob("objects/pack/*.pack")).stat().st_nlink == 3
    with second.workspace(repository.head()) as workspace:
        assert (workspace.root / "kept").stat().st_ctime_ns == kept.st_ctime_ns
        assert contents(workspace.root) == clean and not list(workspace.scratch.iterdir())
        assert workspace.touched() == [] and workspace.tree() == second.tree_of(repository.head())

    Path(checkout_cache, "spare-0/git/checkpoint").write_bytes(b"cut")  # as a power cut can leave it
    with second.workspace(repository.head()) as workspace:
        assert contents(workspace.root) == clean
