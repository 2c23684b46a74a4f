"""Runs the hidden tests of a task that we wrote, with none of the tree's settings or conftest.py files."""

import os
from pathlib import PurePosixPath

from junitparser import JUnitXml

from harness.environment.shell import Shell

HIDDEN = "hidden_tests"


def failing_bundled_tests(shell: Shell, hidden: list[str], must_pass: list[str], seconds: float) -> list[str]:
    """Each test that did not pass, with why. One that is skipped, or not reported, has failed."""
    named = sorted({id.partition("::")[0] for id in must_pass})
    outcomes, output = _pytest(shell, named or list(filter(is_collected, hidden)), seconds)
    failing = {id: outcomes.get(id, "it did not run") for id in must_pass or outcomes}
    return [f"{id}: {why}" for id, why in failing.items() if why] if failing else [f"no test ran: {output}"]


def is_collected(path: str) -> bool:
    return any(PurePosixPath(path).match(pattern) for pattern in ("test_*.py", "*_test.py", "tests.py"))


def _pytest(shell: Shell, files: list[str], seconds: float) -> tuple[dict[str, str], str]:
    """Why each test did not pass, or nothing where it did; and the end of pytest's output."""
    report = shell.scratch / "hidden.xml"
    options = ["-q", "--tb=line", "--rootdir=.", "--maxfail=0", "--continue-on-collection-errors"]
    options += ["-c", os.devnull, f"--confcutdir={HIDDEN}", "-ocache_dir=~/cache", f"--junitxml={report}"]
    result = shell.run(["python", "-m", "pytest", *options, *files], timeout=seconds)
    modules = {file.removesuffix(".py").replace("/", "."): file for file in files}
    outcomes = {}
    for suite in JUnitXml.fromstring(written) if (written := shell.collect(report)) else ():
        for test in (test for test in suite if test.name):
            dotted = test.classname or test.name
            module = max((name for name in modules if f"{dotted}.".startswith(f"{name}.")), key=len, default=dotted)
            inner = [*dotted.removeprefix(module).split(".")[1:], test.name] if test.classname else []
            why = [(fault.message or "failed").partition("\n")[0][:200] for fault in test.result]
            outcomes["::".join([modules.get(module, module), *inner])] = "; ".join(why)
    if not result.ok and not any(outcomes.values()):  # it was cut short
        return {}, result.tail(300)
    return outcomes, result.tail(300)
