"""Reads a lock file for faults, and takes the addresses of the user's own mirrors out of an updated one."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from harness.environment.declared.source_tree import SourceTree, Unreadable
from harness.environment.installers.indexes import Access, Mirror
from harness.environment.installers.recipe import Lock, Recipe

_READERS = {
    ("uv.lock", "poetry.lock", "pdm.lock"): SourceTree.toml,
    (".json", "Pipfile.lock", "bun.lock"): SourceTree.json,
    (".yaml",): SourceTree.yaml,
}
_PACKAGE_FILE = r"\.(?:whl|tar\.gz|zip)"
# The download URL fields in the locks of npm, Yarn 1, pnpm and bun. With the field removed, each tool uses its
# configured registry.
_ADDRESS_FIELDS = (
    r',\s*"resolved": "ADDRESS/[^"]*"',
    r'^ *resolved "ADDRESS/[^"]*"\r?\n',
    r", tarball: '?ADDRESS/[^}]*",
    r'(?<=", ")ADDRESS/[^"]*(?=", \{)',
)


def may_concern(path: str) -> bool:
    """Whether a change to this file can make a lock stale."""
    return bool(
        re.search(
            r"(^|/)(package\.json|pyproject\.toml|Pipfile|pnpm-workspace\.yaml|[^/]*(lock|shrinkwrap)[^/]*)$", path
        )
    )


def changed_locks(old: Iterable[Recipe], new: Iterable[Recipe]) -> list[tuple[Lock, bool]]:
    """The locks whose install state differs between two trees, each with whether it was left behind.

    A lock was left behind if the manifest's dependencies changed and the lock's text did not. Other changes, such as a
    new version of the project itself, may make it stale too, but only its package manager can tell that.
    """
    before = {each.lock.file: (each.lock, each.state) for each in old if each.lock}
    changed = []
    for recipe in new:
        if lock := recipe.lock:
            old_lock, state = before.get(lock.file, (lock, {}))
            if state != recipe.state:
                changed.append((lock, old_lock.follows != lock.follows and state[lock.file] == recipe.state[lock.file]))
    return changed


def fault_in(file: str, content: bytes) -> str:
    """Why the lock cannot be read, if it cannot. Some tools would ignore such a lock, or write it anew."""
    tree = SourceTree(frozenset([file]), lambda _: content)
    if conflict := re.search(r"^<{7} ", tree.text(file), re.M):
        line = conflict.string.count("\n", 0, conflict.start()) + 1
        return f"{file}:{line} cannot be read: it holds a merge conflict"
    try:
        for endings, read in _READERS.items():
            if file.endswith(endings):
                read(tree, file)
    except Unreadable as error:
        return str(error)
    return ""


def publishable(content: bytes, access: Access, known: str) -> str:
    """The lock's text, with the URLs of the user's mirrors replaced by public ones so that it can be committed.

    Returns "" if the lock is binary, or if a mirror's address would remain. `known` is the text of the user's own
    files: a mirror that it names is the project's own source, and is kept.
    """
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return ""
    for mirror in access.mirrors:
        host = urlsplit(mirror.url).netloc.rpartition("@")[2]
        if host == urlsplit(mirror.public).netloc or re.search(rf"(//|@){re.escape(host)}/", known):
            continue
        start = rf"https?://(?:[^/\s\"@]*@)?{re.escape(host)}"
        index = start + re.escape(urlsplit(mirror.url).path.rstrip("/"))
        if mirror.public_files:
            text = _with_public_files(text, start, mirror, known)
            text = re.sub(rf'{index}/?(?=")', mirror.public.rstrip("/"), text)
        else:
            if mirror.public:
                text = re.sub(rf'{index}(?=/[^\s"]+/-/)', mirror.public.rstrip("/"), text)
            for field in _ADDRESS_FIELDS:
                text = re.sub(field.replace("ADDRESS", start), "", text, flags=re.M)
        if re.search(rf"(//|@|%2F){re.escape(host.partition(':')[0])}\b", text):
            return ""
    return "" if "\0" in text else text


def _with_public_files(text: str, start: str, mirror: Mirror, known: str) -> str:
    """Gives each Python package file the address that the old lock had for it, or else the public index's."""
    old: dict[str, str] = {
        url.rpartition("/")[2]: url for url in re.findall(rf'"(https?://[^\s"]+{_PACKAGE_FILE})"', known)
    }

    def public(found: re.Match[str]) -> str:
        name: str = found[0].rpartition("/")[2]
        if hashed := re.search(r"/packages/\w\w/\w\w/.*", found[0]):
            return old.get(name, mirror.public_files + hashed[0])
        # The index redirects from this form, which needs only the file's name.
        parts = name.split("-")
        project = parts[0] if name.endswith(".whl") else "-".join(parts[:-1])
        kind = parts[-3] if name.endswith(".whl") and len(parts) > 3 else "source"
        return old.get(name, f"{mirror.public_files}/packages/{kind}/{name[0]}/{project}/{name}")

    return re.sub(rf'{start}/[^\s"]*{_PACKAGE_FILE}(?=")', public, text)
