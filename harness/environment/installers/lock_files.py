"""Reads a lock file for faults, and takes the addresses of the user's own mirrors out of an updated one."""

import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from harness.environment.declared.source_tree import SourceTree, Unreadable
from harness.environment.installers.indexes import Access
from harness.environment.installers.recipe import Lock, Recipe

_READERS = {
    ("uv.lock", "poetry.lock", "pdm.lock"): SourceTree.toml,
    (".json", "Pipfile.lock", "bun.lock"): SourceTree.json,
    (".yaml",): SourceTree.yaml,
}


def may_concern(path: str) -> bool:
    """Whether a change to this file can make a lock stale."""
    return bool(re.search(r"(^|/)(package\.json|pyproject\.toml|Pipfile|[^/]*(lock|shrinkwrap)[^/]*)$", path))


def changed_locks(old: Iterable[Recipe], new: Iterable[Recipe]) -> list[tuple[Lock, bool]]:
    """Each lock whose text or dependencies differ between two trees, and whether its text was left as it was."""
    before = {each.lock.file: (each.lock.follows, each.state[each.lock.file]) for each in old if each.lock}
    changed = []
    for recipe in new:
        if lock := recipe.lock:
            follows, text = before.get(lock.file, (None, None))
            if (follows, text) != (lock.follows, recipe.state[lock.file]):
                changed.append((lock, text == recipe.state[lock.file]))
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
    """The lock with public addresses for the mirrors', or nothing if it is binary or an address would remain.

    A mirror that `known`, the text of the user's own files, names is the project's own source, and stays.
    """
    with suppress(UnicodeDecodeError):
        text = content.decode()
        for mirror in access.mirrors:
            parts = urlsplit(mirror.url)
            host = parts.netloc.rpartition("@")[2]
            if host == urlsplit(mirror.public).netloc or re.search(rf"(//|@){re.escape(host)}/", known):
                continue
            start = rf"https?://(?:[^/\s\"@]*@)?{re.escape(host)}"
            if mirror.public_files:  # a mirror of the Python index keeps the files' own paths
                text = re.sub(rf"{start}/[^\s\"]*?(?=packages/\w\w/\w\w/)", f"{mirror.public_files}/", text)
            path = re.escape(parts.path.rstrip("/"))
            ending = r"/?(?=\")" if mirror.public_files else r"(?=/[^\s\"]+/-/)"
            text = re.sub(rf"{start}{path}{ending}", mirror.public.rstrip("/"), text)
            # Without an address, npm, Yarn and pnpm ask the registry that is set.
            text = re.sub(rf'^ *(?:"resolved": "{start}/[^"]*",|resolved "{start}/[^"]*")\r?\n', "", text, flags=re.M)
            text = re.sub(rf", tarball: '?{start}/[^}}]*", "", text)
            text = re.sub(rf'(?<=", "){start}/[^"]*(?=", \{{)', "", text)  # bun's place for it
            if re.search(rf"(//|@|%2F){re.escape(host.partition(':')[0])}\b", text):
                return ""
        return "" if "\0" in text else text
    return ""
