"""How much of the new code the test agent's tests run."""

import json
import re

from blackboard.model.run import Attempt
from harness.environment.default_python import site_packages
from harness.environment.host_tools import host_tools
from knowledge_sources.runtime.work import Work
from knowledge_sources.settings import TESTER

# The project's own coverage.py if it has one, else the one that Maestro lends.
_MEASURE = """
import json, sys
lent, report, sources, tests = json.loads(sys.argv[1])
sys.path.append(lent)
import coverage, pytest
meter = coverage.Coverage(data_file=None, config_file=False, include=sources)
meter.start()
pytest.main(["-q", "-p", "no:cacheprovider", *tests])
meter.stop()
with open(report, "w") as file:
    json.dump({path: meter.analysis2(path)[1:4:2] for path in sources}, file)
"""


def report_coverage(work: Work, attempts: list[Attempt], merged: str) -> None:
    """Note which of the Python lines that the run has added are run by the test agent's tests in this epoch."""
    store = work.transport.store
    for attempt in (attempt for attempt in attempts if attempt.agent == TESTER):
        added = _added_lines(store.diff(work.run.base, merged, "--unified=0", "--diff-filter=d"))
        tests = [path for path in attempt.changed if path in added]
        sources = [path for path in added if path not in tests and "test" not in re.split(r"s?[/_.]", path)]
        if not tests or not sources:
            continue
        with work.gate_environment.checkout(merged) as checkout:
            shell = checkout.shell
            lent = site_packages(host_tools().default_python)
            report = shell.scratch / "coverage.json"
            given = json.dumps([str(lent), str(report), sources, [f"./{path}" for path in tests]])
            ran = shell.run(["python", "-c", _MEASURE, given], timeout=work.settings.qa_gates.timeout_of("test_runner"))
            measured = shell.collect(report)
        note = _coverage_note(json.loads(measured), added) if measured else f"Not measured: {ran.tail(200)}"
        work.journal.log("COVERAGE", attempt.task, note=note)


def _added_lines(diff: str) -> dict[str, set[int]]:
    added: dict[str, set[int]] = {}
    path = ""
    for name, first, count in re.findall(r"^\+\+\+ b/(.*?)\t?$|^@@ \S+ \+(\d+),?(\d*)", diff, re.M):
        if not (path := name or path).endswith(".py") or name:
            continue
        added.setdefault(path, set()).update(range(int(first), int(first) + int(count or 1)))
    return added


def _coverage_note(measured: dict[str, list[list[int]]], added: dict[str, set[int]]) -> str:
    statements = sum(len(added[path].intersection(lines)) for path, (lines, _) in measured.items())
    missed = [f"{path}:{line}" for path, (_, lines) in measured.items() for line in lines if line in added[path]]
    note = (
        f"The test agent's tests run {statements - len(missed)} of the {statements} Python statements that were added."
    )
    return f"{note} Not run: {', '.join(missed[:30])}." if missed else note
