"""Reads JUnit XML, which most test runners can write."""

import re
from collections.abc import Iterable
from typing import Any

from junitparser import JUnitXml

from gates.core.test_results import Case, TestRun
from gates.languages.base.project_shell import ProjectShell
from gates.suites.failures import SCRIPT_SUFFIXES, failed_case


def read_junit(project: ProjectShell, reports: Iterable[bytes]) -> TestRun:
    run = TestRun()
    for report in reports:
        for test in (test for suite in JUnitXml.fromstring(report) for test in suite):
            run.add(*_case(project, test))
    return run


def _case(project: ProjectShell, test: Any) -> tuple[str, Case]:
    path, classes = _place(project, test)
    id = "::".join(filter(None, [path, *classes, test.name])) if test.classname or not _is_module(path) else path
    faults = [result for result in test.result if type(result).__name__ != "Skipped"]
    if not faults:
        return id, Case(path=path, outcome="skipped" if test.result else "passed")
    fault = faults[0]
    trace = fault.text or ""
    if "\nE " not in trace:  # only pytest's traces already include the message, on lines marked `E`
        trace += "".join(f"\nE {line}" for line in (fault.message or "").splitlines())
    case = failed_case(project, path, trace)
    name = path.rpartition("/")[2]
    if name and not case.line and (bare := re.search(rf"(?<!\w){re.escape(name)}:(\d+)", trace)):  # Java omits folders
        case.line = int(bare[1])
    return id, case


def _is_module(path: str) -> bool:
    """Whether the path is a Python module. pytest reports one that did not load as a test with no class."""
    return path.endswith(".py")


def _place(project: ProjectShell, test: Any) -> tuple[str, list[str]]:
    """The test's file, and the names of the classes around it.

    `classname` is tried first: it holds the dotted path of the file that collected the test, then its classes. `file`
    is where the test is defined, which differs for an inherited test.
    """
    file = test._elem.get("file")
    if file and file.endswith(SCRIPT_SUFFIXES):
        return project.path(file), [test.classname]
    dotted = (test.classname or test.name or "").split(".")
    for end in range(len(dotted), 0, -1):
        for form in ("{}.py", "src/test/java/{}.java"):
            if (path := project.path(form.format("/".join(dotted[:end])))) in project.files:
                return path, dotted[end:]
    return project.path(file) if file else "", [test.classname]
