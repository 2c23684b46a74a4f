"""What agents and tests see of the user's repository beyond the base's files, and what its filters forbid."""

import hashlib
from contextlib import ExitStack
from uuid import uuid4

import pytest

from harness.actions.harness import Harness
from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.git import lending
from harness.git.lending import lend_repository
from harness.git.repository import Repository
from harness.git.store import Store
from harness.policy.settings import AgentPolicy
from harness.policy.validator import Refused, Validator
from harness.sandbox.registry import open_sandbox
from tests.kit import Project


@pytest.fixture
def lend(tmp_path):
    """Makes a run's store for a project's HEAD. Gives it, and the notices."""
    (tmp_path / "cache").mkdir()

    def make(project):
        folder = tmp_path / uuid4().hex
        folder.mkdir()
        repository = Repository(project.root)
        store = Store(folder)
        store.use_checkout_cache(tmp_path / "cache")
        store.add_base(repository.head(), repository.git.pack_without_history(repository.head()))
        return store, lend_repository(repository, store, repository.head())

    return make


@pytest.fixture
def harness_on(tmp_path):
    with ExitStack() as stack:

        def open_on(store):
            workspace = stack.enter_context(store.workspace(store.oldest))
            shell = Shell.on(workspace, open_sandbox("bwrap"), Environment(tmp_path / "origin"))
            return Harness(workspace, shell, Validator(AgentPolicy(), ["**"]), lambda *_, **__: None)

        yield open_on


def said(harness, command):
    return harness.shell.run(command, timeout=60).output.split()


def released(project):
    project.commit({"a": "one\n"}).git("tag", "v1.0.0")
    project.commit({"a": "two\n"}).git("tag", "--annotate", "--message", "Release", "v2.3.0")
    return project.commit({"a": "three\n"})


def test_commands_see_the_history_and_tags_of_the_base_and_nothing_later(project, lend, harness_on):
    released(project).commit({"answer": "later"}).git("tag", "v3.0.0")
    later = project.git("rev-parse", "HEAD", "HEAD:answer").split()
    project.git("checkout", "--quiet", "HEAD~")
    for _ in ("copied", "from the cache"):
        store, notices = lend(project)
        store.tag("epoch-1", store.oldest)
        harness = harness_on(store)
        assert notices == []
        assert said(harness, "git describe --dirty") == project.git("describe").split()
        assert said(harness, "git rev-list --count --all; git tag; git show v1.0.0:a") == [
            "3",
            "v1.0.0",
            "v2.3.0",
            "one",
        ]
        assert not any(harness.shell.run(["git", "cat-file", "-e", id], timeout=60).ok for id in later)
        assert not harness.shell.run("git tag mine", timeout=60).ok
    assert next(store.history.path.glob("objects/pack/*.pack")).stat().st_nlink == 3
    harness.write("a", b"four\n")
    assert store.read(harness.tree(), "a") == b"four\n"


def test_a_large_repository_lends_every_commit_and_the_recent_files(project, lend, harness_on, monkeypatch):
    monkeypatch.setattr(lending, "_MAX_OBJECTS", 0)
    monkeypatch.setattr(lending, "RECENT_COMMITS", 1)
    store, notices = lend(released(project))
    harness = harness_on(store)
    assert "only the latest 1 commits" in notices[0]
    assert said(harness, "git rev-list --count HEAD; git describe --abbrev=0; git show HEAD~:a") == [
        "3",
        "v2.3.0",
        "two",
    ]
    assert not harness.shell.run("git show v1.0.0:a", timeout=60).ok


@pytest.mark.parametrize(("option", "commits"), [("--depth=2", "2"), ("--filter=blob:none", "3")])
def test_a_shallow_or_partial_clone_lends_what_it_has(project, lend, harness_on, tmp_path, option, commits):
    released(project).git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "--quiet", option, project.root.as_uri(), str(tmp_path / "clone"))
    project.root.rename(tmp_path / "unreachable")
    project.root = tmp_path / "clone"
    harness = harness_on(lend(project)[0])
    assert said(harness, "git rev-list --count HEAD; git describe --abbrev=0") == [commits, "v2.3.0"]


def pointer(content):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid(content)}\nsize {len(content)}\n"


def oid(content):
    return hashlib.sha256(content.encode()).hexdigest()


def test_submodules_and_lfs_files_are_there_and_cannot_be_changed(project, lend, harness_on, tmp_path):
    inner = Project(tmp_path / "inner").commit({"deep": "nested"})
    library = Project(tmp_path / "library")
    allow = ["-c", "protocol.file.allow=always", "submodule"]
    library.git(*allow, "add", str(inner.root), "inner")
    library.commit({"lib.py": "X=1"})
    project.git(*allow, "add", str(library.root), "vendor/library")
    project.git(*allow, "add", str(inner.root), "absent")
    names = ["stored", "smudged", "missing"]
    project.commit({".gitattributes": "*.bin filter=lfs -text\n"} | {f"{name}.bin": pointer(name) for name in names})
    project.git(*allow, "update", "--init", "--recursive")
    project.git("submodule", "deinit", "absent")
    stored = oid("stored")
    project.write({f".git/lfs/objects/{stored[:2]}/{stored[2:4]}/{stored}": "stored", "smudged.bin": "smudged"})

    store, notices = lend(project)
    assert ["absent." in notices[0], "missing.bin." in notices[1]] == [True, True]
    (tmp_path / "remote").mkdir()
    remote = Store(tmp_path / "remote")
    remote.add_base(store.oldest, store.git.pack_without_history(store.oldest))
    with remote.history.drafting(remote.path) as draft:
        draft.unarchive(store.history.archive())
    for harness in (harness_on(store), harness_on(remote)):
        command = "paste vendor/library/lib.py vendor/library/inner/deep stored.bin smudged.bin; git status --short"
        assert said(harness, command) == ["X=1", "nested", "stored", "smudged"]
        for path in ("vendor/library/lib.py", "stored.bin", "new.bin"):
            with pytest.raises(Refused):
                harness.write(path, b"changed")
        harness.run("echo changed | tee stored.bin vendor/library/lib.py", 60)
        assert harness.tree() == store.tree_of(store.oldest)
        harness.workspace.reset(store.oldest)
        assert harness.read("stored.bin") == b"stored"


@pytest.mark.parametrize("attributes", ["private/.gitattributes", ".git/info/attributes"])
def test_no_filter_runs_and_nothing_is_written_under_a_required_one(project, lend, harness_on, tmp_path, attributes):
    project.commit({attributes: "*.key filter=vault\n*.md filter=tidy\n", "private/old.key": "cipher", "a": "a"})
    for name in ("vault", "tidy"):
        for step in ("clean", "smudge"):
            project.git("config", f"filter.{name}.{step}", f"touch {tmp_path}/ran; cat")
    project.git("config", "filter.vault.required", "true")
    project.write({"private/old.key": "plain!", "private/new.key": "plain", "a": "b"})

    store, _ = lend(project)
    assert store.changed(store.oldest, Repository(project.root).snapshot(store)) == ["a"]
    harness = harness_on(store)
    with pytest.raises(Refused, match="filter 'vault'"):
        harness.write("private/token.key", b"plain")
    with pytest.raises(Refused, match="filter 'vault'"):
        harness.move("a", "private/a.key")
    ran = harness.run("cd private; : > .gitattributes; echo plain | tee old.key more.key notes.md", 60)
    assert len(ran.undone) == 2
    assert set(store.changed(store.oldest, harness.tree())) == {"private/.gitattributes", "private/notes.md"}
    assert not (tmp_path / "ran").exists()
