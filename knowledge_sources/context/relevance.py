"""Ranks files and definitions by how much a task's words speak of them. A rare word counts for more."""

import math
import re
from collections import defaultdict
from functools import lru_cache

from harness.git.command import GitError
from harness.git.patterns import covers
from harness.git.workspace import Workspace

NAMED = 20.0  # the score of a file that the task names

_CODE = re.compile(
    r"`([A-Za-z_]\w{2,})`|\b(_*[A-Za-z]\w*(?:_[A-Za-z]|[a-z][A-Z])\w*|[A-Za-z]\w{2,}(?=\()|(?<=\w\.)[a-z]{5,}"
    r"|[A-Z][a-z]{2,}(?=\.\w))"
)
_PATH = re.compile(r"(?<![\w./-])[\w.-]*/[\w./-]*|\b__\w+\.py\b")
_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_FILLER = frozenset(
    re.findall(r"\w+", "the and for that with from this not are when add test must its has each all exit python pytest")
)
_SEARCHED_NAMES = 40


@lru_cache(maxsize=65536)
def stems(text: str) -> frozenset[str]:
    return frozenset(part.lower().removesuffix("s") for part in _PART.findall(text)) - _FILLER


class Relevance:
    def __init__(self, workspace: Workspace, files: list[str], about: str, scope: list[str]) -> None:
        self._stems = stems(about)
        prose = _PATH.sub("", about)  # `__init__` in a path is no method
        self._words = set(re.findall(r"\w+", prose.lower()))
        self._names = list(dict.fromkeys(a or b for a, b in _CODE.findall(prose)))[:_SEARCHED_NAMES]
        self.scores = dict.fromkeys(files, 0.0)
        mentioned = {word.removeprefix("./") for word in re.findall(r"[\w./-]*\w", about)}
        groups: dict[tuple[float, str], list[str]] = defaultdict(list)  # files that share one reason
        for path in files:
            folder, _, name = path.rpartition("/")
            if path in mentioned or path in scope:
                self.scores[path] += NAMED
            elif name in mentioned:
                groups[4, name].append(path)
            elif (bare := name.rpartition(".")[0].lower()) in self._words and stems(bare):
                groups[1.5, bare].append(
                    path
                )  # a module of that very name, before the many tests that have it in theirs
            for weight, part in ((1.0, name.rpartition(".")[0] or name), (0.4, folder)):
                for stem in stems(part) & self._stems:
                    groups[weight, stem].append(path)
        groups[2, ""] = [path for path in files if covers(scope, path)] if scope else []
        for name, paths in self._mentions(workspace).items():
            groups[1.2, name] = [path for path in paths if path in self.scores]
        for (weight, _), paths in groups.items():
            for path in paths:
                self.scores[path] += weight * math.log(1 + len(files) / len(paths))

    def ranked(self) -> list[str]:
        return sorted(self.scores, key=lambda path: (-self.scores[path], path.count("/"), path))

    def of_symbol(self, name: str) -> float:
        """From 0 to 10."""
        if name in self._names:
            return 10
        parts = stems(name)
        shared = len(parts & self._stems)
        named = 3 if name.lower() in self._words else 0
        return min(named + 2 * shared * shared / max(len(parts), 1), 8)

    def _mentions(self, workspace: Workspace) -> dict[str, list[str]]:
        """The files in which each name from the task's code words stands."""
        if not self._names:
            return {}
        try:
            found = workspace.git("grep", "-I", "-o", "-z", "-P", "-e", rf"\b(?:{'|'.join(self._names)})\b")
        except GitError:  # how git says that there is none
            return {}
        mentions = defaultdict(list)
        for line in dict.fromkeys(found.split("\n")):
            path, _, name = line.partition("\0")
            mentions[name].append(path)
        return mentions
