"""Reads JUnit XML, which most test runners can write."""

import re
from collections.abc import Iterable
from typing import Any

from junitparser import JUnitXml

from gates.testrun import Case, TestRun
from gates.toolchains.site import Site


def read_junit(site: Site, reports: Iterable[bytes]) -> TestRun:
    run = TestRun()
    for report in reports:
        for test in (test for suite in JUnitXml.fromstring(report) for test in suite):
            run.add(*_case(site, test))
    return run


def _case(site: Site, test: Any) -> tuple[str, Case]:
    path, classes = _place(site, test)
    id = "::".join(filter(None, [path, *classes, test.name])) if test.classname or not path else path
    faults = [result for result in test.result if type(result).__name__ != "Skipped"]
    if not faults:
        return id, Case(path=path, outcome="skipped" if test.result else "passed")
    trace = faults[0].text or ""
    places = site.places(trace)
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


def _place(site: Site, test: Any) -> tuple[str, list[str]]:
    """`classname` is the dotted path of the file that collected the test, then classes. `file` defines it."""
    dotted = (test.classname or test.name or "").split(".")
    for end in range(len(dotted), 0, -1):
        for form in ("{}.py", "src/test/java/{}.java"):
            if (path := site.path(form.format("/".join(dotted[:end])))) in site.files:
                return path, dotted[end:]
    file = test._elem.get("file")
    return site.path(file) if file else "", [test.classname]
