from blackboard.model.requirements import Requirement, RequirementTree
from blackboard.model.run import Attempt, Failure
from harness.policy.settings import Policy
from knowledge_sources.verification.owed import Debts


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
