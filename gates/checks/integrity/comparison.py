"""Compares the tests of the changed files with their versions on the base, without running them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

from gates.checks.integrity.outline import Test, outline
from gates.core.checkout import Checkout
from gates.core.context import GateContext
from gates.core.projects import is_foreign, is_test
from gates.core.result import Finding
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


class ChangedTests:
    def __init__(self, ctx: GateContext) -> None:
        self.ctx = ctx
        self._paths = [path for path in ctx.changed if may_hold_tests(path)]
        self.before = self._tests(ctx.base) if ctx.base else {}

    @cached_property
    def after(self) -> dict[Key, Test]:
        return self._tests(self.ctx.head)

    @cached_property
    def successors(self) -> dict[Key, Key]:
        """What became of each test. One that was renamed is known by its body, and one that moved by its name."""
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

    @property
    def heirs(self) -> dict[Key, Key]:
        """The tests that were renamed or moved, by their short names."""
        return {_short(old): _short(new) for old, new in self.successors.items() if old != new}

    @property
    def unaltered_heirs(self) -> Iterator[tuple[Key, Key]]:
        """Those of the heirs that do just what they did."""
        for old, new in self.successors.items():
            if old != new and _substance(self.before[old]) == _substance(self.after[new]):
                yield _short(old), _short(new)

    def findings(self, failed_before: Callable[[Key], bool]) -> Iterator[Finding]:
        for key, old in self.before.items():
            path, name = key
            successor = self.successors.get(key)
            new = self.after[successor] if successor else None
            fault = self._fault(old, new, lambda key=key: failed_before(_short(key))) if new else "was deleted"  # type: ignore[misc]
            ids = (f"{path}::{name}", f"{path}::{name.replace('::', ' > ')}")
            if fault and not any(self.ctx.may_change(path, id) for id in ids):
                message = f"{name} {fault}. Restore it, and mend the code instead."
                yield Finding(path=(successor or key)[0], line=(new or old).line, message=message, subject=ids[0])

    def _fault(self, old: Test, new: Test, failed_before: Callable[[], bool]) -> str:
        if skips := Counter(new.skips) - Counter(old.skips):
            return f"is now skipped, or may fail unnoticed (`{next(iter(skips))}`)"
        if len(new.assertions) < len(old.assertions):
            return f"has lost {len(old.assertions) - len(new.assertions)} of its {len(old.assertions)} assertions"
        if sum(each.exact for each in new.assertions) < sum(each.exact for each in old.assertions):
            return "no longer checks for an exact value"
        # A person may change what a passing test expects. An agent needs the plan's word for it.
        agent = bool(self.ctx.task_id)
        if agent and _expectations(old) - _expectations(new):
            return "now expects something else"
        rewritten = Counter(old.assertions) - Counter(new.assertions) or (agent and old.steps != new.steps)
        return (
            "failed on the base and was rewritten, so its passing would prove nothing"
            if rewritten and failed_before()
            else ""
        )

    def _tests(self, tree: Checkout) -> dict[Key, Test]:
        return {(path, name): test for path in self._paths for name, test in outline(path, tree.read(path)).items()}


def _short(key: Key) -> Key:
    return key[0], key[1].rpartition("::")[2]


def _expectations(test: Test) -> Counter[object]:
    return Counter([*(each.claim for each in test.assertions), *test.table])


def _substance(test: Test) -> object:
    return test.assertions, test.steps
