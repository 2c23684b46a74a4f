"""The rules of blame and of the verdict that need no run."""

import pytest

from blackboard.model.proof import TaskProof
from blackboard.model.run import Attempt, Evidence, Failure, GateFinding, GateReport, Inspection
from knowledge_sources.verification.acceptance import fails_only_as_on_the_base
from knowledge_sources.verification.blame import blame_by_removal, spare_victims
from knowledge_sources.verification.criteria import CommandOutcome, failed_tests
from knowledge_sources.verification.verdict import gaps_in, verdict_from


def attempt(task, *changed, agent="backend_agent"):
    return Attempt(id=f"{task}-a1", task=task, number=1, agent=agent, epoch=1, base="b", changed=list(changed))


def failing(path, **fields):
    return Failure(source="test_runner", path=path, subject=f"{path}::test_it", message="failed", **fields)


@pytest.mark.parametrize(
    ("cured_without", "blamed", "yields_to"),
    [("B", ["B"], []), ("AB", ["B"], ["A"]), ("T", [], []), ("", [], [])],
    ids=["one cures it", "either cures it", "only removing the test cures it", "none cures it"],
)
def test_the_attempt_whose_removal_cures_a_failure_is_blamed(cured_without, blamed, yields_to):
    failure = failing("test_a.py")
    attempts = [attempt("A"), attempt("B"), attempt("T", agent="test_agent")]
    blame_by_removal(failure, attempts, {id: set() if id in cured_without else {failure.key} for id in "ABT"})
    assert (failure.blamed, failure.yields_to) == (blamed, yields_to)


def test_a_test_that_runs_anothers_broken_code_does_not_blame_its_author():
    own = failing("test_api.py", blamed=["A"], related=["api.py"])
    downstream = failing("test_page.py", blamed=["B"], related=["api.py"])
    spare_victims([attempt("A", "api.py"), attempt("B", "page.py")], [own, downstream])
    assert (own.blamed, downstream.blamed) == (["A"], ["A"])


def test_a_verdict_lists_all_that_was_not_shown():
    old = GateFinding(message="failed", subject="test_old")
    inspection = Inspection(
        gates=[
            GateReport(name="test_runner", status="passed", known=[old]),
            GateReport(name="lint", status="skipped", details="no linter"),
        ],
        evidence=[Evidence(node="T1", criterion="false", met=None, waived=True, detail="It is wrong.")],
        proofs=[
            TaskProof(task="T1", standing="proved", proof=["test_new"], untested_functions=["a.py::f"]),
            TaskProof(task="T2", standing="exempt", unproven=["README.md"]),
        ],
    )
    verdict = verdict_from("1.0", "c", inspection)
    assert (verdict.proof, verdict.unproven, verdict.vouched) == (["test_new"], ["README.md"], True)
    assert verdict.caveats == [
        "No test depends on a.py::f.",
        "test_old failed on the base, and still fails.",
        "lint was skipped (no linter).",
        "T1: `false` was not run. It is wrong.",
    ]
    assert not verdict_from("1.0", "c", Inspection(failures=[Failure(source="proof", message="None")])).vouched


@pytest.mark.parametrize(
    ("command", "output", "excused"),
    [
        ("pytest -q", "FAILED tests/test_old.py::test_it\n1 failed, 3 passed in 1s", True),
        ("cd api && pytest -q", "FAILED tests/test_old.py::test_it\n1 failed, 3 passed in 1s", True),
        ("pytest -q", "FAILED tests/test_old.py::test_it\nFAILED b.py::test_b\n2 failed in 1s", False),
        ("pytest -q", "FAILED b.py::test_b\n1 failed in 1s", False),
        ("pytest -q tests/test_old.py", "FAILED tests/test_old.py::test_it\n1 failed in 1s", False),
        ("pytest -q && mypy", "FAILED tests/test_old.py::test_it\n1 failed in 1s", False),
        ("npm test", "test_it\nTest Suites: 1 failed, 2 total\nTests: 1 failed, 3 passed, 4 total\nTime: 1 s", True),
        ("python -m unittest", "FAIL: test_it\nRan 4 tests in 1s\n\nFAILED (failures=1, errors=1)", False),
    ],
)
def test_a_planners_check_is_excused_only_the_old_failures_that_it_does_not_ask_for(command, output, excused):
    ran = CommandOutcome(ok=False, ending="exit code 1", output=output, related=[], failed_tests=failed_tests(output))
    assert fails_only_as_on_the_base(command, ran, [failing("tests/test_old.py")]) == excused


def test_many_old_failures_can_be_counted_so_that_the_other_gaps_are_seen():
    old = [GateFinding(message="failed", subject=f"test_{number}") for number in range(40)]
    gates = [GateReport(name="test_runner", status="passed", known=old), GateReport(name="lint", status="skipped")]
    assert gaps_in(Inspection(gates=gates), most_old_failures=1) == [
        "test_0 failed on the base, and still fails.",
        "So do 39 more.",
        "lint was skipped ().",
    ]
