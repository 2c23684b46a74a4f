import pytest

from gates.checks.mutation.equivalence import equivalent
from tests.kit import CALC, task, writes

pytestmark = pytest.mark.extended

PRICE = "def price(count):\n    if count > 10:\n        return count * 2 - 1\n    return count * 3\n"
CALLS = "from shop import price\n\n\ndef test_price():\n    price(1)\n    price(11)\n"
WEAK = CALLS + "    assert price(1) == 3\n"
ASSERTS = CALLS + "    assert [price(n) for n in (1, 10, 11)] == [3, 30, 21]\n"


def test_tests_that_assert_nothing_fail_and_the_survivors_are_shown(project, command):
    project.commit(CALC).write({"shop.py": PRICE, "tests/test_shop.py": CALLS})
    result = command(mutation_test_enabled=True)["mutation_test"]
    assert (result.status, result.details.startswith("python: 0 of ")) == ("failed", True), result
    assert any(
        (each.path, each.line, "`if count >= 10:`" in each.message) == ("shop.py", 2, True) for each in result.findings
    )
    assert "mutants" not in project.git("status", "--porcelain", "--ignored")


def test_real_assertions_pass_in_a_src_layout_and_a_sandbox(project, gate):
    project.commit({"pyproject.toml": ""}).write({"src/shop/__init__.py": PRICE, "tests/test_shop.py": ASSERTS})
    result = gate("mutation_test", sandbox="bwrap")
    assert (result.status, "100%" in result.details) == ("passed", True), result


def test_in_a_run_the_model_discounts_survivors_and_is_asked_once_about_each(project, maestro, scripted):
    model = scripted({"mutation test": [{"content": "No input tells them apart.\n**EQUIVALENT**"}]})
    agents = {"backend_agent": writes({"shop.py": PRICE, "test_shop.py": WEAK})}
    settings = {"mutation_test_enabled": True, "mutation_test_judge": True}
    ran = maestro.run(project.commit({"a.txt": ""}), [task(scope=["*.py"])], agents=agents, qa_gates=settings)
    asked = [request["messages"][0]["content"] for request in model.requests]
    assert (ran.code, ran.json["usage"]["tokens"] > 0) == (0, True), ran
    assert asked and len(asked) == len(set(asked))


def test_a_judge_that_cannot_be_asked_discounts_nothing_and_is_asked_again_later(project, gate):
    project.commit({"a.txt": ""}).write({"shop.py": PRICE, "test_shop.py": WEAK})
    cache = {}
    result = gate("mutation_test", mutation_test_judge=True, context={"judge": lambda *_: None, "cache": cache})
    assert (result.status, "could not be asked" in result.details, cache) == ("failed", True, {})


def test_no_mutants_is_skipped(project, gate):
    project.commit(CALC).write({"limits.py": "LIMIT = 1\n"})
    assert gate("mutation_test").status == "skipped"


def test_a_cap_that_is_reached_is_skipped_and_not_cached(project, gate):
    project.commit({"a.txt": ""}).write({"shop.py": PRICE, "test_shop.py": ASSERTS})
    cache = {}
    result = gate("mutation_test", timeouts={"mutation_test": 0.01}, context={"cache": cache})
    assert (result.status, "cap" in result.details, cache) == ("skipped", True, {})


@pytest.mark.parametrize(
    ("original", "mutant", "same"),
    [
        ("log.info('a', x)", "log.info('XXaXX', x)", True),
        ("raise ValueError('a')", "raise ValueError(None)", True),
        ("x.encode('utf-8')", "x.encode('UTF-8')", True),
        ("cast(int, x)", "cast(None, x)", True),
        ("raise Refusal(404)", "raise Refusal(405)", False),
        ("print('a')", "print(None)", False),
        ("x < 1", "x <= 1", False),
    ],
)
def test_equivalent_mutants(original, mutant, same):
    assert equivalent(original, mutant) == same
