import pytest

from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.model.run import Attempt, Failure
from harness.policy.settings import Policy
from knowledge_sources.verification.owed import Debts, named_in


def debtor(later, path, related=(), source="test_runner"):
    own = Requirement(id="A", description="", assignee="backend_agent", scope=["api/**", "tests/api/**"])
    other = Requirement(**{"id": "B", "description": "", "assignee": "frontend_agent", **later})
    attempt = Attempt(id="A-a1", task="A", number=1, agent="backend_agent", epoch=1, base="b")
    failure = Failure(source=source, message="", path=path, subject=f"{path}::test", related=list(related))
    return Debts(RequirementTree([own, other]), Policy(), [], [attempt]).debtor(failure)


def test_a_failure_is_owed_by_scope_by_criterion_or_by_the_code_that_it_runs():
    assert debtor({"scope": ["tests/ui/**"]}, "tests/ui/test_page.py") == "B"
    assert (
        debtor({"scope": ["ui/**"], "acceptance_criteria": [{"run": "pytest tests/e2e"}]}, "tests/e2e/test_a.py") == "B"
    )
    assert debtor({"scope": ["ui/**"]}, "tests/test_page.py", ["ui/page.py"]) == "B"


def test_an_authors_own_failures_are_not_owed():
    assert debtor({"dependencies": ["A"]}, "tests/api/test_price.py", ["api/price.py", "lib.py"]) == ""
    assert debtor({"scope": ["ui/**"]}, "tests/test_other.py", ["api/price.py"]) == ""
    assert debtor({"scope": ["tests/**"], "assignee": "test_agent"}, "tests/test_other.py") == ""
    assert debtor({"scope": ["ui/**"]}, "ui/page.py", source="secretscan") == ""


@pytest.mark.parametrize(
    ("requirement", "named"),
    [
        ("Make tests/test_calc.py pass.", True),
        ("See test_calc.py", True),
        ("Mend `test_double`", True),
        ("Fix the failing test", True),
        ("Make the failing test in tests/test_other.py pass", False),
        ("Mend tests/test_calc.py::test_add", False),
        ("Double the price, and keep the tests passing", False),
    ],
)
def test_when_a_requirement_names_a_test(requirement, named):
    assert named_in(requirement, "tests/test_calc.py::test_double[2]") == named


@pytest.mark.parametrize(
    ("requirement", "test", "named"),
    [
        ("Fix TestTriple", "calc_test.go::TestTriple/zero", True),
        ("Make the failing test TestDouble pass", "calc_test.go::TestTriple", False),
        ("Mend testTotal", "src/test/java/ATest.java::testTotal", True),
        ('Mend "adds two numbers"', "add.test.ts::add > adds two numbers", True),
        ("A button that adds two numbers", "add.test.ts::add > adds two numbers", False),
    ],
)
def test_a_requirement_names_tests_in_other_languages(requirement, test, named):
    assert named_in(requirement, test) == named
