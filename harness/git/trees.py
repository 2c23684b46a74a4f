"""Edits and searches the tree of a commit, with no checkout."""

import tempfile
from collections.abc import Callable, Iterable, Mapping
from difflib import SequenceMatcher
from pathlib import Path

from harness.git.command import GitError, nul_separated
from harness.git.store import MergeConflict, Store

_PLAIN_FILE = "100644"


def commit_with(store: Store, commit: str, files: Mapping[str, bytes | None]) -> str:
    """A child of `commit` with these contents. None removes a file, and a file that is there keeps its mode."""
    if not files:
        return commit
    modes = {}
    for entry in store.git.paths("ls-tree", "-r", commit):
        details, _, path = entry.partition("\t")
        modes[path] = details.split()[0]
    removed = [f"0 {'0' * len(commit)}\t{path}" for path, content in files.items() if content is None]
    written = []
    for path, content in files.items():
        if content is not None:
            blob = store.git("hash-object", "-w", "--no-filters", "--stdin", input=content)
            written.append(f"{modes.get(path, _PLAIN_FILE)} {blob}\t{path}")
    with tempfile.TemporaryDirectory(dir=store.folder) as scratch:
        git = store.git.using(GIT_INDEX_FILE=Path(scratch, "index"))
        git("read-tree", commit)
        git.raw("update-index", "-z", "--index-info", input=nul_separated([*removed, *written]))
        return store.commit(git("write-tree"), commit, "Edited")


def files_containing(store: Store, commit: str, text: str) -> list[str]:
    try:
        found = store.git.paths("grep", "-I", "--files-with-matches", "--fixed-strings", "-e", text, commit)
    except GitError:  # git grep also fails when nothing matches.
        return []
    return [entry.removeprefix(f"{commit}:") for entry in found]


def pick_keeping_added_lines(
    store: Store, onto: str, base: str, commit: str, message: str, is_list: Callable[[str], bool]
) -> str:
    """As `Store.pick`. Where both sides only add lines to a file that `is_list`, such as a changelog, all are kept."""
    try:
        return store.pick(onto, base, commit, message)
    except MergeConflict as conflict:
        paths = list(filter(is_list, conflict.paths))
        joined = {path: _with_both(*(store.read(each, path) for each in (base, onto, commit))) for path in paths}
        if not paths or None in joined.values():
            raise
    rest = store.pick(onto, base, store.commit(store.grafted(commit, base, paths), base, message), message)
    return store.commit(store.tree_of(commit_with(store, rest, joined)), onto, message)


def _with_both(base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """The base with the lines that each side adds, ours first. None if a side does more than add lines."""
    if ours is None or theirs is None:
        return None
    ending = b"\r\n" if b"\r\n" in ours else b"\n"
    old = (base or b"").splitlines()
    added: dict[int, list[bytes]] = {}  # by the line of the base that they stand before
    for side in (ours.splitlines(), theirs.splitlines()):
        for kind, start, _, first, last in SequenceMatcher(None, old, side, autojunk=False).get_opcodes():
            if kind == "insert":
                there = added.setdefault(start, [])
                there += side[first:last] if side[first:last] != there else []
            elif kind != "equal":
                return None
    lines = [line for number in range(len(old) + 1) for line in (*added.get(number, []), *old[number : number + 1])]
    return ending.join(lines) + ending


def files_naming(store: Store, commit: str, words: Iterable[str]) -> list[str]:
    """The text files of a commit in which one of these stands as a whole word."""
    patterns = [option for word in sorted(words) for option in ("-e", word)]
    try:
        return [path.removeprefix(f"{commit}:") for path in store.git.paths("grep", "-lIwF", *patterns, commit)]
    except GitError:  # This is how git says that there is none.
        return []
