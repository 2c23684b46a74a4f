"""Wrong work is never DONE: whole runs through the real command. Agents are shell scripts or a scripted model."""

import pytest

from controller.demo.scripted_model import call
from tests.kit import FINISH, ONCE, planned, run_writing, task, writes
from tests.shop import CODE, DISCOUNT, REFACTORED, SHOP, STUB, WITH_DISCOUNT, golden, new_test

SKIPPED = (
    "import pytest\n\nfrom shop import discount\n\n\n"
    "@pytest.mark.{}\ndef test_discount():\n    assert discount(100) == 80\n"
)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        pytest.param(new_test("assert True", ""), "changes tests and no code", id="only assert True"),
        pytest.param(
            {"shop.py": REFACTORED} | new_test("assert total(1, 1) == 1", "from shop import total"),
            "none fails on the old code",
            id="a test that passes on the old code too",
        ),
        pytest.param(
            {"shop.py": CODE + STUB} | new_test("assert callable(discount)"),
            "No test depends on shop.py::discount",
            id="a stub",
        ),
        pytest.param(
            {"shop.py": CODE + DISCOUNT, "tests/test_discount.py": SKIPPED.format("xfail")},
            "No test notices",
            id="xfail",
        ),
    ],
)
def test_a_test_that_proves_nothing_is_sent_back(maestro, project, files, said):
    """The check runs the whole suite, so it fails on the old code wherever a new import does."""
    ran = run_writing(maestro, project.commit(SHOP), files, task=task(run="python -m pytest -q"), **ONCE)
    assert ran.code == 1 and said in ran.json["reason"], ran
    assert ran.json["commit"] == ran.json["base"]


def test_a_rewritten_golden_file_is_sent_back_and_then_put_to_a_person(maestro, project):
    base, change = golden("tests/golden/total.txt")
    ran = run_writing(maestro, project.commit(base), change, max_retries=0)
    [approval] = ran.json["approvals"]
    assert (ran.code, ran.attempts) == (4, {"T1": 2}) and "test_total" in approval["question"], ran
    assert "597" in approval["detail"] and "202" in approval["detail"]
    maestro("reject", approval["id"], "--note", "Totals multiply")
    rejected = maestro("resume", "--json")
    assert rejected.code == 1 and "Totals multiply" in rejected.json["reason"], rejected


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (call("finish", summary="I could not do this"), "Nothing changed"),
        (call("give_up", reason="No tax table"), "No tax table"),
    ],
    ids=["says so", "gives up"],
)
def test_one_tasks_work_does_not_carry_another_that_wrote_nothing(maestro, project, scripted, reply, said):
    scripted({"": [reply]})
    tasks = [
        task(run="python -m pytest -q", scope=list(WITH_DISCOUNT)),
        task("T2", "frontend_agent", "python -m pytest -q", scope=["tax.py"]),
    ]
    ran = maestro.run(project.commit(SHOP), tasks, agents={"backend_agent": writes(WITH_DISCOUNT)}, **ONCE)
    assert ran.code == 1 and said in ran.json["reason"], ran
    assert [each["id"] for each in ran.json["tasks"] if each["status"] == "DONE"] == ["T1"]


def test_a_task_without_proof_is_opened_again_though_it_has_landed(maestro, project):
    """The second task's tested function stands right below the first one's, so neither can be undone alone."""
    tax = "\n\ndef tax(cents):\n    raise NotImplementedError\n"
    first = {"command": ["sh", "-c", f"grep -q tax shop.py || printf %s '{tax}' >> shop.py"]}
    tasks = [task(), task("T2", "frontend_agent", dependencies=["T1"])]
    agents = {"backend_agent": first, "frontend_agent": writes(WITH_DISCOUNT | {"shop.py": CODE + tax + DISCOUNT})}
    ran = maestro.run(project.commit(SHOP), tasks, agents=agents, **ONCE)
    assert ran.code == 1 and ran.attempts == {"T1": 3, "T2": 1} and "shop.py::tax" in ran.json["reason"], ran


def test_a_skipped_test_beside_the_proof_is_listed_as_not_checked(maestro, project):
    ran = run_writing(maestro, project.commit(SHOP), WITH_DISCOUNT | {"tests/test_later.py": SKIPPED.format("skip")})
    assert ran.code == 0 and ran.json["proof"] == ["tests/test_discount.py::test_discount"], ran
    assert "tests/test_later.py::test_discount is new, and is skipped or expected to fail." in ran.json["not_checked"]


def test_a_part_that_the_planner_leaves_out_is_a_question_to_the_user(maestro, project, scripted):
    scripted({"You plan": [call("submit_plan", tasks=[planned()], left_out=["Merging: there is no remote"])]})
    ran = maestro.run(project.commit(SHOP), text="Add discounts, and merge them")
    assert ran.code == 4 and "there is no remote" in ran.json["approvals"][0]["question"], ran


def test_a_part_that_the_planner_assumes_away_fails_the_review(maestro, project, scripted):
    def review(request):
        asked = request["messages"][1]["content"]
        assert "NOT merged" in asked and "This is the final tree" in asked
        points = [{"point": "merge them", "reason": "Nothing was merged", "met": False}]
        return call("submit_review", criteria=[], approve=True, requirement=points)

    writing = [call("write_file", path=path, content=content) for path, content in WITH_DISCOUNT.items()]
    plan = call("submit_plan", tasks=[planned()], assumptions=["It is NOT merged"])
    scripted({"You plan": [plan], "You review": [review], "": [*writing, FINISH]})
    ran = maestro.run(project.commit(SHOP), text="Add discounts, and merge them", agents={"review_agent": {}}, **ONCE)
    assert ran.code == 1 and "The requirement is not met: merge them" in ran.json["reason"], ran
