"""Reads JUnit XML, which most test runners can write."""

import re
from collections.abc import Iterable
from typing import Any

from junitparser import JUnitXml

from gates.core.test_results import Case, TestRun
from gates.languages.base.project_shell import ProjectShell


def read_junit(project: ProjectShell, reports: Iterable[bytes]) -> TestRun:
    run = TestRun()
    for report in reports:
        for test in (test for suite in JUnitXml.fromstring(report) for test in suite):
            run.add(*_case(project, test))
    return run


def _case(project: ProjectShell, test: Any) -> tuple[str, Case]:
    path, classes = _place(project, test)
    id = "::".join(filter(None, [path, *classes, test.name])) if test.classname or not path else path
    faults = [result for result in test.result if type(result).__name__ != "Skipped"]
    if not faults:
        return id, Case(path=path, outcome="skipped" if test.result else "passed")
    trace = faults[0].text or ""
    places = project.places(trace)
    stated = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]  # pytest's own summary
    raised = [f"at {other}:{line}" for other, line in places[-1:] if other != path]
    name = path.rpartition("/")[2]
    return id, Case(
        path=path,
        line=int(next(iter(re.findall(rf"(?<!\w){re.escape(name)}:(\d+)", trace) if name else ()), 0)),
        outcome="failed",
        message="\n".join((stated or [faults[0].message or trace])[:12] + raised)[:1000],
        related=sorted({other for other, _ in places} - {path}),
    )


def _place(project: ProjectShell, test: Any) -> tuple[str, list[str]]:
    """`classname` is the dotted path of the file that collected the test, then classes. `file` defines it."""
    dotted = (test.classname or test.name or "").split(".")
    for end in range(len(dotted), 0, -1):
        for form in ("{}.py", "src/test/java/{}.java"):
            if (path := project.path(form.format("/".join(dotted[:end])))) in project.files:
                return path, dotted[end:]
    file = test._elem.get("file")
    return project.path(file) if file else "", [test.classname]
