"""Ranks files and definitions by how much a task's words speak of them. A rare word counts for more."""

import math
import re
from collections import defaultdict
from functools import lru_cache

from gates.core.projects import is_foreign, is_test
from harness.git.command import GitError
from harness.git.patterns import covers
from harness.git.workspace import Workspace

_NAMED = 20.0  # the score of a file that the task names

_CODE = re.compile(
    r"`([A-Za-z_]\w{2,})`|\b(_*[A-Za-z]\w*(?:_[A-Za-z]|[a-z][A-Z])\w*|[A-Za-z]\w{2,}(?=\()|(?<=\w\.)[a-z]{5,}"
    r"|[A-Z][a-z]{2,}(?=\.\w))"
)
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{4,80})"|'([^'\n]{4,80})'|`([^`\n]{4,80})`|“([^”\n]{4,80})”)(?!\w)""")
_PATH = re.compile(r"(?<![\w./-])[\w.-]*/[\w./-]*|\b__\w+\.py\b")
_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_FILLER = frozenset(
    re.findall(r"\w+", "the and for that with from this not are when add test must its has each all exit python pytest")
)
_SIDE_MATERIAL = re.compile(
    r"(^|/)(docs?|examples?|samples?|demos?|benchmarks?|migrations|alembic|dist|build)/|\.(min\.js|d\.ts|pyi|svg)$"
)
_ENDING = re.compile(r"(?<=\w{3})(ing|ion|ed|er|e)$")
_DOUBLED = re.compile(r"(\w)\1$")
_SEARCHED = 40  # names, and as many quoted texts


@lru_cache(maxsize=65536)
def stems(text: str) -> frozenset[str]:
    return frozenset(part.lower().removesuffix("s") for part in _PART.findall(text)) - _FILLER


@lru_cache(maxsize=65536)
def roots_of(text: str) -> frozenset[str]:
    """The stems of its words, so shortened that `split`, `splitter` and `splitting` are one."""
    return frozenset(_DOUBLED.sub(r"\1", _ENDING.sub("", stem)) for stem in stems(text))


def is_side_material(path: str) -> bool:
    """Whether the file is an example, an old migration, build output or the like, where a change seldom belongs."""
    return is_foreign(path) or bool(_SIDE_MATERIAL.search(path))


class Relevance:
    def __init__(self, workspace: Workspace, files: list[str], about: str, scope: list[str]) -> None:
        self.about = about
        self._roots = roots_of(about)
        prose = _PATH.sub("", about)  # `__init__` in a path is no method
        self._words = set(re.findall(r"\w+", prose.lower()))
        self._paths = {word.removeprefix("./") for word in re.findall(r"[\w./-]*\w", about)} | set(scope)
        self.names = list(dict.fromkeys(a or b for a, b in _CODE.findall(prose)))[:_SEARCHED]
        quoted = dict.fromkeys("".join(groups) for groups in _QUOTED.findall(about))
        self.quoted = [text for text in quoted if text not in self.names and text.isprintable()][:_SEARCHED]
        self.scores = dict.fromkeys(files, 0.0)
        reasons = self._reasons_in_paths(files)
        reasons[2, ""] = [path for path in files if covers(scope, path)] if scope else []
        for text, paths in self._mentions(workspace).items():
            reasons[1.2 if text in self.names else 2.5, text] = [path for path in paths if path in self.scores]
        for (weight, _), paths in reasons.items():
            for path in paths:
                self.scores[path] += weight * math.log(1 + len(files) / len(paths))
        for path in files:
            if self.is_named(path):
                self.scores[path] += _NAMED
            elif self.scores[path] and is_side_material(path):
                self.scores[path] /= 3

    def is_named(self, path: str) -> bool:
        return path in self._paths

    def ranked(self) -> list[str]:
        """The best first. Of equals, the product's own code comes before tests and side material."""

        def rank(path: str) -> tuple[float, bool, int, str]:
            return -self.scores[path], is_test(path) or is_side_material(path), path.count("/"), path

        return sorted(self.scores, key=rank)

    def of_symbol(self, name: str) -> float:
        """How much the task speaks of a definition of this name, from 0 to 10."""
        if name in self.names:
            return 10
        parts = roots_of(name)
        shared = len(parts & self._roots)
        named = 3 if name.lower() in self._words else 0
        return min(named + 2 * shared * shared / max(len(parts), 1), 8)

    def _reasons_in_paths(self, files: list[str]) -> dict[tuple[float, str], list[str]]:
        """For each word of the task that stands in file names, its weight and those files."""
        reasons = defaultdict(list)
        for path in files:
            folder, _, name = path.rpartition("/")
            bare = name.rpartition(".")[0]
            if name in self._paths:
                reasons[4.0, name].append(path)
            elif bare.lower() in self._words and stems(bare.lower()):
                # A module of that very name comes before the many tests that have it in theirs.
                reasons[1.5, bare.lower()].append(path)
            for weight, part in ((1.0, bare or name), (0.4, folder)):
                for root in roots_of(part) & self._roots:
                    reasons[weight, root].append(path)
        return reasons

    def _mentions(self, workspace: Workspace) -> dict[str, list[str]]:
        """The files in which each of the task's names and quoted texts stands."""
        patterns = [*map(re.escape, self.quoted), *(rf"\b{name}\b" for name in self.names)]
        if not patterns:
            return {}
        try:
            found = workspace.git("grep", "-I", "-o", "-z", "-P", "-e", "|".join(patterns))
        except GitError:  # This is how git says that there is none.
            return {}
        mentions = defaultdict(list)
        for line in dict.fromkeys(found.split("\n")):
            path, _, text = line.partition("\0")
            mentions[text].append(path)
        return mentions
