"""Compares the tests of the changed files with their versions on the base, without running them."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from gates.checks.integrity.outline import Test, outline
from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.projects import is_foreign, is_test
from gates.languages.registry import toolchain_of

Key = tuple[str, str]  # a test's file and name


def short_name(id: str) -> str:
    """A test's own name, from a runner's id or an outline's key."""
    path, _, name = id.partition("::")
    name = re.split(r"::| > ", name.partition("[")[0] if path.endswith(".py") else name)[-1]
    return name.partition("/")[0] if path.endswith(".go") else name


def may_hold_tests(path: str) -> bool:
    toolchain = toolchain_of(path)
    if not toolchain or not toolchain.test_syntax or is_foreign(path):
        return False
    return toolchain.inline_tests or is_test(path)


@dataclass(frozen=True)
class WeakenedTest:
    id: str  # its id on the base
    path: str  # the file that it is in now
    line: int
    what: str


class ChangedTests:
    def __init__(self, ctx: GateContext) -> None:
        self.ctx = ctx
        self._paths = [path for path in ctx.changed if may_hold_tests(path) and path not in ctx.misnamed]
        self.before = self._tests(ctx.base) if ctx.base else {}

    @cached_property
    def after(self) -> dict[Key, Test]:
        return self._tests(self.ctx.head)

    @cached_property
    def successors(self) -> dict[Key, Key]:
        """Each old test's key in the head. A renamed test is recognised by its body, and a moved one by its name."""
        found = {key: key for key in self.before if key in self.after}
        new = [key for key in self.after if key not in self.before] if len(found) < len(self.before) else []
        for key, test in self.before.items():
            if key not in found:
                same = (other for other in new if _substance(self.after[other]) == _substance(test))
                namesakes = (other for other in new if _short(other)[1] == _short(key)[1])
                if successor := next(same, None) or next(namesakes, None):
                    found[key] = successor
                    new.remove(successor)
        return found

    def is_renamed(self, old_id: str, new_ids: Iterable[str]) -> bool:
        """Whether the base's test was renamed or moved, and now has one of these ids."""
        key = _key_of(old_id, self.before)
        successor = self.successors.get(key) if key else None
        return successor not in (None, key) and any(_key_of(id, self.after) == successor for id in new_ids)

    def written(self, id: str) -> Test | None:
        """The head's test with this id, if it is in a changed file and can be read."""
        key = _key_of(id, self.after)
        return self.after[key] if key else None

    def earlier(self, id: str) -> Test | None:
        """The base's version of the head's test with this id, even if it has been renamed or moved."""
        key = _key_of(id, self.after)
        return next((self.before[old] for old, new in self.successors.items() if new == key), None)

    def identity(self, id: str) -> Key:
        """A key for a test on the base, the same for every spelling of its id and for all of its parameters."""
        path, _, name = id.partition("::")
        return _key_of(id, self.before) or (path, name.partition("[")[0])

    def sources(self, id: str) -> tuple[str, str]:
        """The source of the base's test with this id, and of its version in the head. Each is empty if absent."""
        if not (key := _key_of(id, self.before)):
            return "", ""
        successor = self.successors.get(key)
        return self.before[key].source, self.after[successor].source if successor else ""

    def faults(self, failed_before: Container[Key], strict: bool) -> Iterator[WeakenedTest]:
        """The tests that were deleted, weakened, or rewritten after failing on the base.

        With `strict`, a test that expects other values counts too. `failed_before` holds files with short test names.
        """
        for key, old in self.before.items():
            path, name = key
            successor = self.successors.get(key)
            new = self.after[successor] if successor else None
            what = _weakening(old, new, strict) if new else "was deleted"
            failed = _short(key) in failed_before or (path, "") in failed_before
            if new and not what and failed and _is_rewritten(old, new, strict):
                what = "failed on the base and was rewritten"
            if what:
                id = f"{path}::{name}" if path.endswith((".py", ".rs")) else f"{path}::{name.replace('::', ' > ')}"
                yield WeakenedTest(id, (successor or key)[0], (new or old).line, what)

    def _tests(self, tree: Checkout) -> dict[Key, Test]:
        return {(path, name): test for path in self._paths for name, test in outline(path, tree.read(path)).items()}


def _weakening(old: Test, new: Test, strict: bool) -> str:
    if skips := Counter(new.skips) - Counter(old.skips):
        return f"is now skipped, or may fail unnoticed (`{next(iter(skips))}`)"
    if sum(count < len(old.assertions) for count in new.early_returns) > len(old.early_returns):
        return "may now return before its assertions"
    if len(new.assertions) < len(old.assertions):
        return f"has lost {len(old.assertions) - len(new.assertions)} of its {len(old.assertions)} assertions"
    if sum(each.exact for each in new.assertions) < sum(each.exact for each in old.assertions):
        return "no longer checks for an exact value"
    if strict and _expectations(old) - _expectations(new):
        return "now expects something else"
    return ""


def _is_rewritten(old: Test, new: Test, strict: bool) -> bool:
    return bool(Counter(old.assertions) - Counter(new.assertions)) or (strict and old.steps != new.steps)


def _key_of(id: str, tests: Mapping[tuple[str, str], Test]) -> tuple[str, str] | None:
    """The key in `tests` that a runner's test id refers to, if any.

    Runners write a test's groups and parameters into its id in different ways, so the longest match wins.
    """
    path, _, name = id.partition("::")
    own = short_name(id)
    title = re.sub(r"::| > ", " ", name.partition("[")[0] if path.endswith(".py") else name)
    in_file = [key for key in tests if key[0] == path]
    exact = [key for key in in_file if f" {title}".endswith(" " + key[1].replace("::", " "))]
    namesakes = [key for key in in_file if key[1].rpartition("::")[2] == own]
    return max(exact or namesakes, key=lambda key: len(key[1]), default=None)


def _short(key: Key) -> Key:
    return key[0], key[1].rpartition("::")[2]


def _expectations(test: Test) -> Counter[object]:
    return Counter([*(each.claim for each in test.assertions), *test.table])


def _substance(test: Test) -> object:
    return test.assertions, test.steps
