"""Makes unittest report each test, and run only the selected ones. This covers runners built on it, like Django's."""

from __future__ import annotations

import os
import re
import sys
import traceback
from collections.abc import Iterator
from typing import Any
from unittest.case import TestCase
from unittest.suite import BaseTestSuite, TestSuite

import maestro_witness as witness  # type: ignore[import-not-found]

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def install() -> None:
    run_suite = TestSuite.run
    running: list[_Observer] = []

    def run(suite: Any, result: Any, *args: Any, **kwargs: Any) -> Any:
        if running or witness.SETTINGS.get("pytest"):  # do not report a nested suite, or one that a test runs
            return run_suite(suite, result, *args, **kwargs)
        witness.hide_from_children()
        witness.note("start")
        _select(suite)
        observer = _Observer(list(_cases(suite)), result)
        running.append(observer)
        try:
            finished = run_suite(suite, result, *args, **kwargs)
        finally:
            running.pop().detach()
        observer.skip_the_unreported()
        witness.note("end")
        return finished

    TestSuite.run = run  # type: ignore[method-assign, assignment]


def _cases(suite: Any) -> Iterator[Any]:
    for test in suite:
        if isinstance(test, BaseTestSuite):
            yield from _cases(test)
        elif isinstance(test, TestCase):
            yield test


def _select(suite: Any) -> None:
    for test in list(suite):
        if isinstance(test, BaseTestSuite):
            _select(test)
    suite._tests = [test for test in suite if not isinstance(test, TestCase) or _is_selected(**_identify(test))]


def _is_selected(file: str, name: str) -> bool:
    return bool(witness.is_selected(file, name) if name else witness.holds_selected(file))


def _identify(test: Any) -> dict[str, str]:
    """The test's file and name, as pytest would give them. A module that did not load has no name."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":
        return {"file": _file_of(test._testMethodName), "name": ""}
    if hasattr(test, "_dt_test"):
        return {"file": os.path.abspath(test._dt_test.filename or ""), "name": test._dt_test.name}
    return {"file": _file_of(kind.__module__), "name": f"{kind.__name__}::{test._testMethodName}"}


def _file_of(module: str) -> str:
    loaded = getattr(sys.modules.get(module), "__file__", None)
    stems = (os.path.join(folder, *module.split(".")) for folder in sys.path)
    files = (stem + end for stem in stems for end in (".py", os.sep + "__init__.py"))
    return os.path.abspath(loaded or next(filter(os.path.isfile, files), module))


class _Observer:
    """Wraps the methods of one unittest result object, to log each test's outcome."""

    def __init__(self, tests: list[Any], result: Any) -> None:
        self.result = result
        self.names = {id(test): _identify(test) for test in tests}
        self.classes = {id(test): f"{type(test).__module__}.{type(test).__qualname__}." for test in tests}
        self.reported: set[tuple[str, str]] = set()
        self.current: Any = None
        self.outcome = ""
        self.trace = ""
        self.methods = [name for name in (*_OUTCOMES, "addSubTest", "startTest", "stopTest") if hasattr(result, name)]
        result.failfast = False
        for name in self.methods:
            self.listen(name)
        for test in self.names.values():
            witness.note("chosen", **test)

    def listen(self, name: str) -> None:
        original = getattr(self.result, name)

        def method(test: Any, *args: Any, **kwargs: Any) -> Any:
            self.observe(name, test, args[-1] if args else None)
            return original(test, *args, **kwargs)

        setattr(self.result, name, method)

    def detach(self) -> None:
        for name in self.methods:
            delattr(self.result, name)

    def observe(self, method: str, test: Any, detail: Any) -> None:
        if method == "startTest":
            self.current = test
            self.outcome = ""
            self.trace = ""
        elif method == "stopTest":
            self.current = None
            self.report(self.names.get(id(test)) or _identify(test), self.outcome or "skipped", self.trace)
        elif method != "addSubTest" or detail:
            outcome = _OUTCOMES.get(method, "failed")
            trace = _trace(detail) if outcome == "failed" else ""
            if self.current is None:
                for each in self.affected_by(test):
                    self.report(each, outcome, trace)
            elif self.outcome != "failed":
                self.outcome = outcome
                self.trace = trace

    def affected_by(self, test: Any) -> list[dict[str, str]]:
        """The tests to report for an outcome that came from outside any test, such as `setUpClass (module.Class)`."""
        fixture = re.fullmatch(r"(\w+) \((.+)\)", getattr(test, "description", ""))
        if not fixture:
            return [_identify(test)]
        inside = [self.names[key] for key, dotted in self.classes.items() if dotted.startswith(fixture[2] + ".")]
        if fixture[1].startswith("setUp"):
            return inside
        return [{"file": each["file"], "name": fixture[0]} for each in inside[:1]]

    def skip_the_unreported(self) -> None:
        """Report each test with no outcome as skipped. An abstract base class often overrides `run` to do nothing."""
        for test in self.names.values():
            if (test["file"], test["name"]) not in self.reported:
                self.report(test, "skipped", "")

    def report(self, test: dict[str, str], outcome: str, trace: str) -> None:
        self.reported.add((test["file"], test["name"]))
        witness.note("result", outcome=outcome, trace=trace, **test)


def _trace(error: Any) -> str:
    """The traceback, with the exception's own lines marked as pytest marks them."""
    if not isinstance(error, tuple):
        return "E it passed, though it is marked as an expected failure"
    said = "".join(traceback.format_exception_only(error[0], error[1])).strip().splitlines()
    if said[0].startswith("ImportError: Failed to import test module"):  # the cause comes last
        return "\n".join([*said, "E " + said[-1]])
    return "".join(traceback.format_tb(error[2])) + "\n".join("E " + line for line in said)
