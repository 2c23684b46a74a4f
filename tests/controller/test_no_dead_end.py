"""Right work reaches DONE, whatever the first plan forgot: whole runs, with a scripted model."""

import pytest

from controller.demo.scripted_model import call
from tests.kit import FINISH, NO_TOOLS, ONCE, OWN_CONVERSATION, planned, replanner, run_writing, task, writes
from tests.shop import CODE, DISCOUNT, FEE, REFACTORED, SHOP, TEST, WITH_DISCOUNT, new_test

pytestmark = pytest.mark.extended

TOTAL = "tests/test_shop.py::test_total"
APPROVE = call("submit_ruling", reason="It is asked for", approve=True)
PASS_REVIEW = call("submit_review", criteria=[], approve=True)
LEGACY = {"tests/test_legacy.py": "from shop import total\n\n\ndef test_legacy():\n    assert total(1, 1) == 2\n"}
LOGGED = {"shop.py": "import logging\n\n\n" + CODE.replace("    return", '    logging.debug("total")\n    return')}


def asked(model, role):
    return [each["messages"][1]["content"] for each in model.requests if role in each["messages"][0]["content"]]


def test_a_new_price_with_its_test_updated_is_done_and_listed_old_beside_new(maestro, project):
    ran = run_writing(maestro, project.commit(SHOP), FEE, task=task(changes_tests=[TOTAL]), **ONCE)
    assert (ran.code, ran.json["proof"], ran.json["unproven"]) == (0, [TOTAL], []), ran
    assert [(each["id"], each["allowed_by"]) for each in ran.json["changed_expectations"]] == [(TOTAL, "the plan")]
    assert "`assert total(199, 3) == 597` | `assert total(199, 3) == 647`" in maestro("report").out


def test_an_assertion_added_to_an_old_test_is_proof_and_changes_no_expectation(maestro, project):
    files = {
        "shop.py": CODE.replace("* count", "* max(count, 0)"),
        "tests/test_shop.py": TEST + "    assert total(1, -1) == 0\n",
    }
    ran = run_writing(maestro, project.commit(SHOP), files, **ONCE)
    assert (ran.code, ran.json["proof"], ran.json["changed_expectations"]) == (0, [TOTAL], []), ran


def test_one_ruling_of_the_critic_covers_a_rename_that_the_plan_did_not_list(maestro, project, scripted):
    model = scripted({"You are the critic": [APPROVE]})
    base = SHOP | {"tests/test_more.py": TEST.replace("test_total", "test_more")}
    renamed = {
        path: text.replace("total(", "price(")
        .replace("import total", "import price")
        .replace("test_price", "test_total")
        for path, text in base.items()
    }
    ran = maestro.run(
        project.commit(base), [task()], agents={"backend_agent": writes(renamed), "critic_agent": {}}, **ONCE
    )
    assert (ran.code, ran.attempts, len(model.requests)) == (0, {"T1": 1}, 1), ran
    assert {each["id"] for each in ran.json["changed_expectations"]} == {TOTAL, "tests/test_more.py::test_more"}


def test_with_no_critic_a_person_rules_on_a_changed_expectation(maestro, project):
    ran = run_writing(maestro, project.commit(SHOP), FEE)
    maestro("approve", ran.json["approvals"][0]["id"])
    done = maestro("resume", "--json")
    assert done.code == 0 and done.json["changed_expectations"][0]["allowed_by"] == "a person", done


def test_the_reviewer_rules_on_what_the_planner_listed_and_its_advice_reaches_the_report(maestro, project, scripted):
    review = call(
        "submit_review",
        criteria=[],
        approve=True,
        rulings=[{"question": 1, "reason": "A fee is asked for", "approve": True}],
        requirement=[{"point": "a fee of 50", "reason": "shop.py:2", "met": True}],
        defects=[{"path": "shop.py", "line": 2, "kind": "quality", "message": "Name the fee"}],
    )
    trying = call("run", command="python -c 'import shop; print(shop.total(1, 1))'")
    model = scripted(
        {"You plan": [call("submit_plan", tasks=[planned(changes_tests=[TOTAL])])], "You review": [trying, review]}
    )
    ran = maestro.run(
        project.commit(SHOP), text="Add a fee of 50", agents={"backend_agent": writes(FEE), "review_agent": {}}
    )
    assert ran.code == 0 and ran.json["changed_expectations"][0]["reason"] == "A fee is asked for", ran
    assert "597" in asked(model, "You review")[0] and "51" in model.requests[-1]["messages"][-1]["content"]
    report = maestro("report").out
    assert "Name the fee" in report and "a fee of 50" in report


def test_a_feature_is_removed_with_its_tests(maestro, project):
    gone = {"shop.py": CODE, "tests/test_discount.py": None}
    ran = run_writing(
        maestro, project.commit(SHOP | WITH_DISCOUNT), gone, task=task(changes_tests=["tests/test_discount.py"]), **ONCE
    )
    assert (ran.code, ran.json["unproven"], len(ran.json["changed_expectations"])) == (0, ["shop.py"], 1), ran


def test_a_project_with_no_tests_needs_no_proof(maestro, project):
    ran = run_writing(
        maestro, project.commit({"shop.py": CODE}), {"README.md": "A shop\n", "shop.py": REFACTORED}, **ONCE
    )
    assert (ran.code, ran.json["unproven"]) == (0, ["shop.py"]), ran


@pytest.mark.parametrize("judge", ["critic_agent", "review_agent"])
def test_a_change_that_no_test_could_tell_is_done_once_confirmed(maestro, project, scripted, judge):
    work = [call("write_file", path="shop.py", content=LOGGED["shop.py"]), call("finish", summary="It only logs")]
    model = scripted({"You are the critic": [APPROVE], "You review": [PASS_REVIEW], "": work})
    ran = maestro.run(project.commit(SHOP), [task()], agents={judge: {}}, **ONCE)
    assert (ran.code, ran.attempts, ran.json["unproven"]) == (0, {"T1": 1}, ["shop.py"]), ran
    assert "Its author says: It only logs" in model.requests[-1]["messages"][1]["content"]
    assert maestro("report").out.split("\n## ")[1].startswith("Unproven")


def test_with_no_judge_a_person_confirms_that_nothing_was_needed_if_the_author_says_so(maestro, project, scripted):
    scripted({"": [call("finish", summary="No change", explanation="total exists already")]})
    ran = maestro.run(project.commit(SHOP), [task()])
    [approval] = ran.json["approvals"]
    assert ran.code == 4 and "total exists already" in approval["detail"], ran
    maestro("approve", approval["id"])
    assert maestro("resume").code == 0


def test_a_string_in_a_package_with_no_tests_is_unproven_beside_a_proved_change(maestro, project):
    project.commit(SHOP | {"tool/pyproject.toml": "", "tool/tool.py": "TITLE = 'a'\n"})
    ran = run_writing(maestro, project, WITH_DISCOUNT | {"tool/tool.py": "TITLE = 'b'\n"}, **ONCE)
    assert (ran.code, ran.json["unproven"], len(ran.json["proof"])) == (0, ["tool/tool.py"], 1), ran


def test_an_untested_function_is_told_once_and_then_listed_even_if_the_agent_then_fails(maestro, project):
    agent = writes(WITH_DISCOUNT | {"shop.py": WITH_DISCOUNT["shop.py"] + DISCOUNT.replace("discount", "rebate")})
    agent["command"][2] = (
        'grep -q "No test depends on shop.py::rebate" "$MAESTRO_PROMPT_FILE" && exit 1\n' + agent["command"][2]
    )
    ran = maestro.run(project.commit(SHOP), [task()], agents={"backend_agent": agent}, **ONCE)
    assert (ran.code, ran.attempts) == (0, {"T1": 2}), ran
    assert "No test depends on shop.py::rebate." in ran.json["not_checked"]
    assert "came to nothing" in maestro.events("ATTEMPT_REUSE")[0].note


def test_code_and_the_tests_that_another_task_wrote_for_it_are_proved_together(maestro, project):
    tasks = [task(scope=["shop.py"]), task("T2", "test_agent", scope=["tests/**"])]
    agents = {
        "backend_agent": writes({"shop.py": CODE + DISCOUNT}),
        "test_agent": writes(new_test("assert discount(100) == 90")),
    }
    ran = maestro.run(project.commit(SHOP), tasks, agents=agents, **ONCE)
    assert (ran.code, ran.attempts, ran.json["unproven"]) == (0, {"T1": 1, "T2": 1}, []), ran


def test_the_planners_check_is_excused_old_failures_and_a_wrong_one_is_replaced(maestro, project, scripted):
    plan = call("submit_plan", tasks=[planned(checks=["python -m pytest -q", "python -c 'import discounts'"])])
    ruling = call("submit_ruling", reason="No such module", approve=True, replacement="python -c 'import shop'")
    model = scripted({"You plan": [plan], "You are the critic": [ruling]})
    text = "Add discounts. tests/test_legacy.py is known to fail; leave it alone"
    ran = maestro.run(
        project.commit(SHOP | LEGACY),
        text=text,
        agents={"backend_agent": writes(WITH_DISCOUNT), "critic_agent": {}},
        **ONCE,
    )
    [case] = asked(model, "You are the critic")
    assert ran.code == 0 and "import discounts" in case.partition("# The case")[2], ran


def test_a_check_that_the_critic_upholds_goes_to_its_author_with_the_advice_and_no_new_plan(maestro, project, scripted):
    work = [call("write_file", path=path, content=content) for path, content in WITH_DISCOUNT.items()]
    script = {
        "You plan": [call("submit_plan", tasks=[planned(checks=["test -f NEWS.md"])])],
        "You are the critic": [call("submit_ruling", reason="Write the news down", approve=False)],
        "said of T1-a1: Write the news down": [call("write_file", path="NEWS.md", content="Discounts.\n"), FINISH],
        "Your task": [*work, FINISH],
    }
    model = scripted(script)
    agents = {"backend_agent": OWN_CONVERSATION, "critic_agent": {}}
    ran = maestro.run(project.commit(SHOP), text="Add discounts", agents=agents)
    assert (ran.code, ran.attempts, len(asked(model, "You plan"))) == (0, {"T1": 2}, 1), ran


def test_a_users_check_is_never_put_to_the_critic(maestro, project, scripted):
    model = scripted({"": [APPROVE]})
    agents = {"backend_agent": writes(WITH_DISCOUNT), "critic_agent": {}}
    ran = maestro.run(project.commit(SHOP), [task(run="test -f discounts.py")], agents=agents, **ONCE)
    assert (ran.code, model.requests) == (1, []), ran


def test_thirteen_tasks_add_their_lines_to_one_changelog_in_one_epoch(maestro, project):
    script = 'sed -i "2a - $MAESTRO_TASK_ID" CHANGELOG.md; echo 1 > $MAESTRO_TASK_ID.txt'
    tasks = [task(f"T{n}", scope=[f"T{n}.txt", "CHANGELOG.md"]) for n in range(13)]
    project.commit({"CHANGELOG.md": "# Changes\n\n- Old\n"})
    ran = maestro.run(project, tasks, agents={"backend_agent": {"command": ["sh", "-c", script]}}, qa_gates=NO_TOOLS)
    assert (ran.code, ran.json["epochs"]) == (0, 1), ran
    assert project.on(ran.json["branch"], "CHANGELOG.md").splitlines()[2:] == [*(f"- T{n}" for n in range(13)), "- Old"]


def test_an_epoch_that_lands_work_uses_up_no_limit(maestro, project):
    agent = {"command": ["sh", "-c", "echo 1 > $MAESTRO_TASK_ID.txt"]}
    tasks = [task(f"T{n}") for n in range(3)]
    ran = maestro.run(
        project.commit({"README": "x"}), tasks, agents={"backend_agent": agent}, qa_gates=NO_TOOLS, max_epochs=1
    )
    assert (ran.code, ran.json["epochs"]) == (0, 3), ran


def test_after_a_review_defect_the_next_attempt_opens_with_its_files(maestro, project, scripted):
    def review(request):
        if "notes.md" in request["messages"][1]["content"]:
            return PASS_REVIEW
        return call(
            "submit_review",
            criteria=[],
            approve=False,
            defects=[{"path": "one.txt", "line": 1, "message": "Explain it"}],
        )

    second = [call("write_file", path="notes.md", content="Why\n"), FINISH]
    scripted(
        {
            "You review": [review],
            "still in the files": second,
            "": [call("write_file", path="one.txt", content="1"), FINISH],
        }
    )
    ran = maestro.run(project.commit({"README": "x"}), [task()], agents={"review_agent": {}}, qa_gates=NO_TOOLS)
    assert ran.code == 0 and project.on(ran.json["branch"], "one.txt") == "1", ran


def test_if_only_the_plan_changed_the_kept_diff_is_gated_again_with_no_new_attempt(maestro, project, scripted):
    scripted(replanner([planned()], [planned(changes_tests=[TOTAL])]) | {"You review": [PASS_REVIEW]})
    ran = maestro.run(
        project.commit(SHOP),
        text="Add a fee",
        agents={"backend_agent": writes(FEE), "review_agent": {}},
        qa_retry_limit=0,
    )
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), ran
