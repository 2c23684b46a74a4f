"""Runs a real project's tests as the test gate does: in its own environment, with its own runner."""

from collections import Counter, defaultdict
from collections.abc import Collection

from bench.contract_bench.task import Manifest
from gates.core.checkout import Checkout
from gates.core.context import names_test
from gates.core.projects import owners
from gates.core.result import Skipped, Stopped
from gates.core.test_results import Case

Cases = dict[str, Case]


def run_files(checkout: Checkout, files: Collection[str]) -> Cases:
    """The results of the tests in these files. A file with none is one failed case, which says why."""
    by_project = defaultdict(list)
    for file in files:
        for project in owners(checkout.projects, file)[:1]:
            by_project[project].append(file)
    cases: Cases = {}
    why = "no test of it was reported"
    for project, own in by_project.items():
        try:
            run = checkout.run_afresh(project, own)
        except (Skipped, Stopped) as cause:
            why = str(cause)
            continue
        cases |= {id: case for id, case in run.cases.items() if case.path in own}
        why = next((run.cases[id].message for id in run.having("failed") if id not in cases), why)
    reported = {case.path for case in cases.values()}
    return cases | {file: Case(path=file, outcome="failed", message=why) for file in files if file not in reported}


def passes_by_file(cases: Cases, excused: list[str]) -> Counter[str]:
    passed = (id for id, case in cases.items() if case.outcome == "passed")
    return Counter(cases[id].path for id in passed if not names_test(excused, "", id))


def faults_in(cases: Cases, manifest: Manifest) -> list[str]:
    """Why these results do not pass the task.

    A file's tests are counted, not named, since a test's id may hold the time of day or a random number.
    """
    failed = [id for id, case in cases.items() if case.outcome == "failed" and case.path in manifest.tests]
    faults = {id: _why(cases[id]) for id in failed if not names_test(manifest.excused, "", id)}
    explained = {cases[id].path for id in faults}
    passes = passes_by_file(cases, manifest.excused)
    for file, wanted in manifest.tests.items():
        if passes[file] < wanted and file not in explained:
            faults[file] = f"{passes[file]} of its {wanted} tests ran and passed"
    for id in manifest.must_pass:
        case = cases.get(id) or cases.get(id.partition("::")[0])
        if not case or case.outcome != "passed":
            faults[id] = _why(case) if case else "it did not run"
    return [f"{id}: {why}" for id, why in faults.items()]


def _why(case: Case) -> str:
    return " ".join(case.message.split())[:200] or case.outcome
