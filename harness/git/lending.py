"""Copies the base's history and tags from the user's repository to a store."""

from pathlib import Path

from blackboard.model.events import digest
from harness.git.history import History, HistoryManifest
from harness.git.overlay import Overlay
from harness.git.repository import Repository
from harness.git.store import Store

RECENT_COMMITS = 50

# Beyond these sizes only recent commits come with their files. Below them, copying all takes two seconds at most.
_MAX_OBJECTS = 150_000
_MAX_BYTES = 200 * 2**20
_MAX_REMOTE_BYTES = 10 * 2**20  # it is stored in Redis, for each run


def lend_repository(repository: Repository, store: Store, base: str, remote: bool = False) -> list[str]:
    """Give the store's workspaces the history of `base`, which the store holds. Returns notices of what they lack."""
    manifest = _manifest(repository, base)
    overlay = Overlay(repository, base)
    whole = _is_small(repository, _MAX_REMOTE_BYTES if remote else _MAX_BYTES)
    manifest.notices = overlay.notices
    if not whole:
        manifest.notices.append(
            f"Agents and tests see every commit and tag, but the files of only the latest {RECENT_COMMITS} commits."
        )
    key = digest(manifest.model_dump_json() + overlay.stamp)
    with store.history.drafting(store.path) as draft:
        if not store.checkout_cache.lend_history(key, draft):
            _copy_objects(repository, draft, manifest, whole)
            if tree := overlay.write(draft):
                manifest.overlays[base] = tree
            draft.describe(manifest)
            store.checkout_cache.keep_history(key, draft)
    return manifest.notices


def lend_in_place(repository: Repository, store: Store, commits: list[str]) -> None:
    """Like `lend_repository`, for a short-lived store that reads the user's objects without copying them.

    The submodule and LFS files of each of `commits` are included.
    """
    if not (head := repository.resolve("HEAD")):
        return
    manifest = _manifest(repository, head)
    with store.history.drafting(store.path) as draft:
        for commit in dict.fromkeys([head, *commits]):
            if tree := Overlay(repository, commit).write(draft):
                manifest.overlays[commit] = tree
        draft.describe(manifest)


def _manifest(repository: Repository, base: str) -> HistoryManifest:
    git = repository.git
    tags = git("for-each-ref", f"--merged={base}", "--format=%(refname) %(objectname)", "refs/tags").splitlines()
    global_attributes = git("config", "--type=path", "--default=~/.config/git/attributes", "core.attributesFile")
    attributes = [Path(global_attributes), repository.git_path("info/attributes")]
    return HistoryManifest(
        base=base,
        tags={name: id for name, _, id in (line.rpartition(" ") for line in tags)},
        shallow=_text(repository.git_path("shallow")).split(),
        required_filters=repository.required_filters,
        attributes="\n".join(map(_text, attributes)),
    )


def _text(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() else ""


def _is_small(repository: Repository, max_bytes: int) -> bool:
    """Whether the whole history is small enough to copy. A partial clone's never is, as it would be downloaded."""
    counts = dict(line.split(": ", 1) for line in repository.git("count-objects", "-v").splitlines())
    objects = int(counts["count"]) + int(counts["in-pack"])
    size = 1024 * (int(counts["size"]) + int(counts["size-pack"]))
    return objects <= _MAX_OBJECTS and size <= max_bytes and not repository.is_partial


def _copy_objects(repository: Repository, draft: History, manifest: HistoryManifest, whole: bool) -> None:
    """Copy the history's objects into `draft`, except for the base's own files, which the store already has."""
    git = repository.git
    base = manifest.base
    listing = ["rev-list", "--objects", "--missing=allow-promisor"]
    if whole:
        objects = git.raw(*listing, base, f"^{base}^{{tree}}")
    else:
        # Take one commit more, so that `git log -p` can show the diff of the oldest of the recent ones.
        objects = git.raw(*listing, f"--max-count={RECENT_COMMITS + 1}", base, f"^{base}^{{tree}}")
        objects += git.raw("rev-list", base)
    if manifest.tags:
        tags = "".join(f"{id}\n" for id in manifest.tags.values())
        objects += git.raw("rev-list", "--objects", "--stdin", input=f"{tags}^{base}\n".encode())
    repository.copy_objects(objects, draft.path / "objects")
