"""Finds the expectations that a change alters: by running the old tests on the new code, and by comparing the tests."""

import difflib
import posixpath
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from hashlib import sha256

from pydantic import BaseModel

from gates.checks.integrity.comparison import ChangedTests, short_name
from gates.checks.integrity.gate import alterations
from gates.checks.integrity.runs import lost_tests
from gates.checks.proof.change import Change, Files
from gates.checks.proof.inline_tests import code_and_tests, doctest_of
from gates.checks.proof.rules import Seen
from gates.checks.proof.runner import VariantRunner
from gates.checks.secrets.masking import masked
from gates.core.checkout import cached
from gates.core.context import names_test
from gates.core.projects import is_foreign, is_test
from gates.core.result import Skipped, Stopped
from gates.languages.registry import toolchain_of
from harness.git.patterns import covers
from harness.git.trees import files_containing

_SHOWN_CHARACTERS = 1500


class ExpectationChange(BaseModel):
    id: str  # the test's id, or the path if the change is to a whole file
    path: str
    what: str  # follows the id in a message, such as "was deleted"
    old: str = ""
    new: str = ""
    files: list[str] = []  # the data and helpers that were rewritten with it
    is_update: bool = False  # the old test fails on the new code, and the new test is no weaker
    fingerprint: str = ""  # a hash of the id and the old and new text, to recognise the change later

    def is_named_by(self, changes_tests: Collection[str]) -> bool:
        """Whether the list names the test, its file, or all of the data that was rewritten."""
        listed = list(changes_tests)
        return names_test(listed, self.path, self.id) or (
            bool(self.files) and all(covers(listed, each) for each in self.files)
        )


class _Found(BaseModel):
    changes: list[ExpectationChange]


def changed_expectations(change: Change, runner: VariantRunner) -> list[ExpectationChange]:
    """The expectations that the change alters.

    The answer is cached, because one tree is often judged three times: as an attempt, as a merge and as the result.
    """
    ctx = change.ctx
    assert ctx.base
    scope = sorted((str(project), ctx.head.select(project) is None) for project in runner.projects)
    key = f"expectations {ctx.head.id} {ctx.base.id} {scope}"

    # An answer that depends on a test's failure is not cached, because the failure may be flaky.
    def is_settled(found: _Found) -> bool:
        return not any(each.is_update for each in found.changes)

    return cached(
        ctx.cache, key, _Found, lambda: _Found(changes=_changed_expectations(change, runner)), is_settled
    ).changes


def _changed_expectations(change: Change, runner: VariantRunner) -> list[ExpectationChange]:
    found: dict[tuple[str, str], ExpectationChange] = {}
    weakened = {change.tests.identity(fault.id) for fault in change.tests.faults((), strict=False)}
    contradicted = list(_by_running(change, runner))
    for each in contradicted:
        each.is_update = change.tests.identity(each.id) not in weakened
    for each in (*contradicted, *_by_reading(change, runner), *_no_longer_run(change, runner)):
        each.fingerprint = sha256(f"{each.id} {each.old} {each.new}".encode(errors="replace")).hexdigest()[:16]
        each.old = _shown(each.old)
        each.new = _shown(each.new)
        found.setdefault(change.tests.identity(each.id), each)
    return list(found.values())


def _by_running(change: Change, runner: VariantRunner) -> Iterator[ExpectationChange]:
    """The old tests that fail on the new code, found by running it with the old test side."""
    old_side = _old_test_side(change)
    if not old_side or all(path in old_side and not _has_inline_tests(path) for path in change.code):
        return
    modules = {case.path for case in (*runner.baseline.values(), *runner.head.values())}
    support = [path for path in old_side if path not in modules and _may_affect_old_tests(change, path)]
    rewritten = [path for path in support if _loses_lines(change.old[path], change.ctx.head.read(path))]
    # A test that was failing counts too where its data was rewritten, since that may be all that makes it pass.
    outcomes = ("passed", "failed") if rewritten else ("passed",)
    ids = [
        id
        for id, case in runner.baseline.items()
        if case.outcome in outcomes
        and id != case.path
        and (support or (case.path in old_side and change.old[case.path] != change.ctx.head.read(case.path)))
        and id in runner.head
        and runner.head[id].outcome in ("passed", "flaky")
    ]
    # Also run the old versions of tests that were deleted or renamed.
    ids += [
        id
        for id, case in runner.baseline.items()
        if case.outcome == "passed" and id not in runner.head and case.path in old_side
    ]
    yield from _described(change, runner, runner.fail_twice(old_side, ids, whole_files=True), rewritten)


def _described(
    change: Change, runner: VariantRunner, broken: dict[str, Seen], rewritten: list[str]
) -> Iterator[ExpectationChange]:
    what = "fails on the new code as it was written"
    old_data, new_data = _differences(change, rewritten)
    unexplained: set[str] = set()
    explained: set[str] = set()
    for id, seen in broken.items():
        path = runner.baseline[id].path
        old, new = change.tests.sources(id)
        if old != new:
            explained.add(path)
            yield ExpectationChange(id=id, path=path, what=what, old=old, new=new)
        elif seen is Seen.FAILED:
            own_old, own_new = _differences(change, [path] if path in change.old else [])
            files = rewritten if path not in change.old else []
            yield ExpectationChange(
                id=id, path=path, what=what, old=old_data + own_old, new=new_data + own_new, files=files
            )
        else:
            unexplained.add(path)
    # A file that no longer loads, as after a rename, counts as one change. Its unchanged tests are not listed.
    for path in sorted(unexplained - explained):
        old, new = _differences(change, [path]) if path in change.old else (old_data, new_data)
        files = rewritten if path not in change.old else []
        yield ExpectationChange(
            id=path, path=path, what="does not load with the new code as it was written", old=old, new=new, files=files
        )


def _by_reading(change: Change, runner: VariantRunner) -> Iterator[ExpectationChange]:
    """The changes found by comparing source: weakened or rewritten tests, runner settings and doctests."""
    ctx = change.ctx
    assert ctx.base
    failed = {(case.path, short_name(id)) for id, case in runner.baseline.items() if case.outcome == "failed"}
    tests: ChangedTests = change.tests
    for fault in tests.faults(failed, strict=True):
        old, new = tests.sources(fault.id)
        yield ExpectationChange(id=fault.id, path=fault.id.partition("::")[0], what=fault.what, old=old, new=new)
    for path in ctx.changed:
        for finding in [] if is_foreign(path) else alterations(ctx, ctx.base, path, lambda: failed):
            old, new = _differences(change, [path])
            yield ExpectationChange(
                id=path, path=path, what=f"changes how tests run: {finding.message}", old=old, new=new
            )
    for id, case in runner.baseline.items():
        if case.path in change.old and not is_test(case.path) and case.outcome == "passed" and id in runner.head:
            before = doctest_of(id, change.old[case.path])
            after = doctest_of(id, ctx.head.read(case.path))
            if Counter(before) - Counter(after):
                what = "now shows something else"
                yield ExpectationChange(id=id, path=case.path, what=what, old="\n".join(before), new="\n".join(after))


def _no_longer_run(change: Change, runner: VariantRunner) -> Iterator[ExpectationChange]:
    ctx = change.ctx
    assert ctx.base
    for project in ctx.base.projects:
        # Check removed projects too, which are not in `runner.projects`.
        if project in runner.projects or project not in ctx.head.projects:
            with suppress(Skipped, Stopped):  # The test gate says why there is no result.
                for id, case in lost_tests(ctx, project).items():
                    old, new = change.tests.sources(id)
                    what = f"{case.outcome} on the base and no longer runs"
                    yield ExpectationChange(id=id, path=case.path, what=what, old=old, new=new)


def _old_test_side(change: Change) -> Files:
    """The files to put back in the head to get the new code with the old test side."""
    files = {path: change.old[path] for path in change.test_side}
    for path in change.code:
        new = change.ctx.head.read(path)
        if _has_inline_tests(path):
            code, tests = code_and_tests(path, new)
            if new is not None and (old_tests := code_and_tests(path, change.old[path])[1]) != tests:
                files[path] = code + b"\n" + old_tests
        elif not toolchain_of(path) and change.old[path] is not None and _only_tests_name(change, path):
            files[path] = change.old[path]
    return files


def _has_inline_tests(path: str) -> bool:
    toolchain = toolchain_of(path)
    return bool(toolchain and toolchain.inline_tests)


def _only_tests_name(change: Change, path: str) -> bool:
    """Whether a data file outside the tests' folders is named by a test and by no code, as a golden file is."""
    ctx = change.ctx
    readers = [
        each
        for each in files_containing(ctx.environment.store, ctx.commit, posixpath.basename(path))
        if toolchain_of(each)
    ]
    return bool(readers) and all(map(is_test, readers))


def _may_affect_old_tests(change: Change, path: str) -> bool:
    """Whether this changed test-side file could alter the result of an old test.

    A file that already existed could. So could new source, such as a conftest.py or a mock, which a runner may load
    automatically. New data could not, as only new tests read it.
    """
    if change.old[path] is not None:
        return True
    return bool(toolchain_of(path)) and bool((change.ctx.head.read(path) or b"").strip())


def _loses_lines(old: bytes | None, new: bytes | None) -> bool:
    return bool(Counter((old or b"").splitlines()) - Counter((new or b"").splitlines()))


def _differences(change: Change, paths: list[str]) -> tuple[str, str]:
    """The lines that these files have lost, and those that they have gained."""
    removed = ""
    added = ""
    for path in paths:
        old, new = (
            (each or b"").decode(errors="replace").splitlines()
            for each in (change.old[path], change.ctx.head.read(path))
        )
        lines = list(difflib.unified_diff(old, new, lineterm="", n=0))[2:]
        removed += "".join(f"{path}: {line[1:]}\n" for line in lines if line.startswith("-"))
        added += "".join(f"{path}: {line[1:]}\n" for line in lines if line.startswith("+"))
    return removed, added


def _shown(source: str) -> str:
    more = f"\n[and {len(source) - _SHOWN_CHARACTERS:,} more characters]" if len(source) > _SHOWN_CHARACTERS else ""
    return masked(source.strip())[:_SHOWN_CHARACTERS] + more
