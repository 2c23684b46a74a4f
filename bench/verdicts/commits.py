"""Picks a repository's commits, and makes each one's right and wrong versions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gates.checks.proof.change import is_code, is_manifest, is_test_side
from gates.checks.proof.functions import can_be_emptied, changed_functions
from gates.languages.base.syntax_tree import text, walk
from gates.languages.registry import parse, toolchain_of
from harness.git.command import Git, GitError

REPOSITORIES = {
    "andialbrecht/sqlparse": "60cdc649726bf1bc4f1b336050560b336da715ec",
    "theskumar/python-dotenv": "bca6644d9aedbe287b792b756b3ae3d650cd0d3a",
    "tkem/cachetools": "28d4506f2a49d781ffbcecb095fa7aba5bb80aff",
    "expressjs/body-parser": "b1f3d588c5dca4b3a4ca7d5d3765c9129118926a",
    "expressjs/morgan": "203c75852adadcc5e3a9ba23b0ef07a8e81c5af7",
    "unjs/ufo": "11308c0bb5cb4a4bc3bfcbdc5c03177b097423e6",
}
"""On GitHub, each with the commit from which its history is read."""

Files = dict[str, bytes | None]

_ASSERTION = re.compile(r"assert|self\.assert|expect\(|with (pytest\.raises|self\.assertRaises)")


@dataclass(frozen=True)
class MergedCommit:
    clone: Path
    id: str

    @cached_property
    def parent(self) -> str:
        return Git(self.clone)("rev-parse", f"{self.id}^")

    @cached_property
    def subject(self) -> str:
        return Git(self.clone)("log", "-1", "--format=%s", self.id)

    @cached_property
    def changed(self) -> list[str]:
        return Git(self.clone).paths("diff-tree", "-r", "--name-only", self.parent, self.id)

    def as_merged(self) -> Files:
        return {path: self._read(self.id, path) for path in self.changed}

    def without_code(self) -> Files:
        return {path: content for path, content in self.as_merged().items() if not is_code(path)}

    def hollowed(self) -> Files | None:
        """With its changed functions emptied and its new assertions removed. None if it changes no function."""
        merged = self.as_merged()
        files = dict(merged)
        for path, content in merged.items():
            if content is not None and can_be_emptied(path):
                hollow = _without_new_assertions if is_test_side(path) else _with_functions_emptied
                files[path] = hollow(path, self._read(self.parent, path) or b"", content)
        return files if any(files[path] != merged[path] for path in merged if is_code(path)) else None

    def _read(self, commit: str, path: str) -> bytes | None:
        try:
            return Git(self.clone).raw("cat-file", "blob", f"{commit}:{path}")
        except GitError:
            return None


def touching_code_and_tests(clone: Path, tip: str) -> Iterator[MergedCommit]:
    """The main line's commits, latest first, that change both a source file and a file of tests."""
    for id in Git(clone)("rev-list", "--first-parent", "--min-parents=1", tip).split():
        commit = MergedCommit(clone, id)
        sources = [path for path in commit.changed if toolchain_of(path) and not is_manifest(path)]
        if any(map(is_test_side, sources)) and any(map(is_code, sources)):
            yield commit


def _with_functions_emptied(path: str, old: bytes, new: bytes) -> bytes:
    bodies = [function.body for function in changed_functions(path, old, new)]
    return _replaced(new, bodies, b"pass" if path.endswith(".py") else b"{}")


def _without_new_assertions(path: str, old: bytes, new: bytes) -> bytes:
    root = parse(path, new)
    statements = [node for node in walk(root) if node.type.endswith("_statement")] if root else []
    added = [node for node in statements if _ASSERTION.match(text(node)) and (node.text or b"") not in old]
    return _replaced(
        new, [(node.start_byte, node.end_byte) for node in added], b"pass" if path.endswith(".py") else b";"
    )


def _replaced(source: bytes, spans: list[tuple[int, int]], filler: bytes) -> bytes:
    result = b""
    position = 0
    for start, end in sorted(spans):
        if start >= position:  # A span inside another has gone with it.
            result += source[position:start] + filler
            position = end
    return result + source[position:]
