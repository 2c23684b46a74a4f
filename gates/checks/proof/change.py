"""Splits a change into its code, its test side and its prose, and says what was done to each test."""

import keyword
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from gates.checks.integrity.comparison import ChangedTests
from gates.checks.proof.functions import Function, changed_functions, functions_of, outside_functions
from gates.checks.proof.inline_tests import code_and_tests
from gates.checks.proof.prose import is_prose
from gates.core.context import GateContext
from gates.core.projects import is_test
from gates.languages.registry import TOOLCHAINS
from harness.environment.project_environment import is_plain_module

Files = Mapping[str, bytes | None]
"""Contents by path. None stands for a file that is absent."""

_TEST_SUPPORT = re.compile(
    r"(^|/)(__fixtures__|goldens?|snapshots?|cassettes|test[-_]?(data|utils|helpers))/|\.(snap|ambr|golden)$"
    r"|(^|/)(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|runtests\.py|\.mocharc[.\w]*|setup[-_]?[tT]ests\.\w+)$"
    r"|(^|/)(jest|vitest|ava|karma|playwright|cypress)[.-](config|conf|setup|workspace)[.\w]*$"
)
_DEPENDENCY_LIST = re.compile(
    r"(^|/)(setup\.cfg|Pipfile|go\.sum|requirements[^/]*(/[^/]*)?\.(txt|in))$|\.lockb?$|[.-]lock\.(json|ya?ml|toml)$"
)
_KEYWORDS = {*keyword.kwlist, "const", "let", "var", "export", "default", "new", "true", "false", "null", "self"}
_TOKEN = re.compile(rb"""\w+|"[^"]*"|'[^']*'|\S""")
_WORD = re.compile(r"\w+")


def is_test_side(path: str) -> bool:
    """Whether the file is a test, a test's data, snapshot, fixture or helper, or a test runner's settings."""
    return is_test(path) or bool(_TEST_SUPPORT.search(path))


def is_code(path: str) -> bool:
    return not is_test_side(path) and not is_prose(path)


def is_manifest(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(_DEPENDENCY_LIST.search(path)) or any(toolchain.is_manifest(name) for toolchain in TOOLCHAINS)


@dataclass
class Change:
    """The difference between a context's base and its head, or one task's part of that difference."""

    ctx: GateContext
    old: Files  # the files to prove, with their contents before the change
    # The task's own functions, as `path::name`. Set only if `old` also undoes other tasks' work in the same files.
    own_functions: Collection[str] | None = None

    @classmethod
    def whole(cls, ctx: GateContext) -> "Change":
        return cls(ctx, {path: ctx.base.read(path) if ctx.base else None for path in ctx.changed})

    @cached_property
    def code(self) -> list[str]:
        test_side = set(self.test_side)
        return [path for path in self.old if path not in test_side and not is_prose(path)]

    @cached_property
    def test_side(self) -> list[str]:
        paths = [path for path in self.old if path not in self.ctx.misnamed]
        return [path for path in paths if is_test_side(path) or self._changes_only_inline_tests(path)]

    @cached_property
    def old_code(self) -> Files:
        """The files to put back in the head to get the old code with the new test side.

        Manifests stay new, because a new test may need a new test dependency, unless they are the only code changed.
        """
        paths = [path for path in self.code if not is_manifest(path) or is_plain_module(path, self._new)] or self.code
        files = {path: self.old[path] for path in paths}
        for path, old in files.items():
            if old is not None and (new_tests := code_and_tests(path, self._new(path))[1]):
                files[path] = code_and_tests(path, old)[0] + b"\n" + new_tests
        return files

    @cached_property
    def functions(self) -> list[Function]:
        """The functions that were added or altered. One that only moved to another file is left out."""
        moved = {each.code for path in self.old_code for each in functions_of(path, self.old[path])}
        found = [each for path in self.old_code for each in changed_functions(path, self.old[path], self._new(path))]
        if self.own_functions is not None:
            found = [function for function in found if str(function) in self.own_functions]
        return [function for function in found if function.code not in moved or self._is_copy(function)]

    @cached_property
    def new_functions(self) -> list[Function]:
        known = {function.name for path in self.old_code for function in functions_of(path, self.old[path])}
        return [function for function in self.functions if function.name not in known]

    @cached_property
    def words_outside_functions(self) -> set[str]:
        """The names and other words that the change adds outside functions, and the names of the files it adds."""
        words = set()
        for path, old in self.old_code.items():
            now = _words(outside_functions(path, self._new(path)))
            words |= now - _words([(old or b"").decode(errors="replace")])
            if old is None and now:
                words.add(posixpath.basename(path).partition(".")[0])
        words -= _words(function.name for function in self.functions)
        return {word for word in words if word.isidentifier() and word not in _KEYWORDS}

    @cached_property
    def only_removes(self) -> bool:
        """Whether the code only loses files, lines or listed names, and no function is left empty."""
        if not self.code or any(function.is_empty for function in self.functions):
            return False
        return all(self._only_loses(path) for path in self.code)

    @cached_property
    def tests(self) -> ChangedTests:
        return ChangedTests(self.ctx)

    def _new(self, path: str) -> bytes | None:
        return self.ctx.head.read(path)

    def _changes_only_inline_tests(self, path: str) -> bool:
        old_code, old_tests = code_and_tests(path, self.old[path])
        new_code, new_tests = code_and_tests(path, self._new(path))
        return old_tests != new_tests and old_code.split() == new_code.split()

    def _is_copy(self, function: Function) -> bool:
        """Whether the same code also stays in a file that had it before."""
        for path, old in self.old_code.items():
            if all(any(each.code == function.code for each in functions_of(path, s)) for s in (old, self._new(path))):
                return True
        return False

    def _only_loses(self, path: str) -> bool:
        if (content := self._new(path)) is None:
            return True
        old, new = (
            [line.strip() for line in each.splitlines() if line.strip()] for each in (self.old[path] or b"", content)
        )
        edits = [each for each in SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if each[0] != "equal"]
        # Inside a function, a shorter list is a call with other arguments.
        lists_may_shrink = not any(function.path == path for function in self.functions)
        for _, start, end, first, last in edits:
            for line in new[first:last]:
                if not lists_may_shrink or not any(_loses_listed_names(before, line) for before in old[start:end]):
                    return False
        return bool(edits)


def _loses_listed_names(before: bytes, after: bytes) -> bool:
    """Whether `after` is `before` with some names taken out of a comma-separated list, as in an import."""
    old = Counter(_TOKEN.findall(before))
    new = Counter(_TOKEN.findall(after))
    lost = old - new
    commas = lost.pop(b",", 0)
    return not new - old and 0 < commas == lost.total() and all(re.match(rb"[A-Za-z_\"']", token) for token in lost)


def _words(texts: Iterable[str]) -> set[str]:
    return {word for each in texts for word in _WORD.findall(each)}
