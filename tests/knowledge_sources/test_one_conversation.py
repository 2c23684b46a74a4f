"""A plan of one task is carried out in the planner's own conversation. The model is scripted."""

import pytest

from controller.demo.scripted_model import call
from tests.kit import CALC, NO_TOOLS, RIGHT, planned, wait_until

pytestmark = pytest.mark.extended

PLAN = call("submit_plan", tasks=[planned(scope=["calc.py"], checks=["python -c 'from calc import *; 1 / double(4)'"])])
WRITE = call("write_file", path="calc.py", content=RIGHT)
FINISH = call("finish", summary="Done")


def together(*replies):
    return {"content": None, "tool_calls": [each for reply in replies for each in reply["tool_calls"]]}


def run(maestro, project, **options):
    ran = maestro.run(project.commit(CALC), text="Implement double", qa_gates=NO_TOOLS, **options)
    assert (ran.code, ran.attempts) == (0, {"T1": 1}), ran
    assert project.git("diff", "--name-only", "main", ran.json["branch"]) == "calc.py\n"
    return ran


def test_each_request_starts_with_the_one_before_and_the_scope_holds(maestro, project, scripted):
    outside = call("write_file", path="other.py", content="x = 1\n")
    planning = [WRITE, together(call("list_files"), PLAN, WRITE, outside)]
    model = scripted({"You plan": planning, "Your task": [FINISH]})
    ran = run(maestro, project)
    first, second, third = model.requests
    assert first["tools"] == second["tools"] == third["tools"]
    assert third["messages"][: len(second["messages"])] == second["messages"]
    too_early, _, accepted, written, refused = (each["content"] for each in third["messages"] if each["role"] == "tool")
    assert too_early.startswith("Refused") and "You may write: calc.py" in accepted
    assert not written.startswith("Refused") and refused.startswith("Refused")
    assert "planner's conversation" in maestro("show", "T1-a1", "--transcript").out

    replayed = maestro("replay", ran.json["run_id"], "--json")
    assert (replayed.code, len(model.requests)) == (0, 3), replayed


FINISH_UNLESS_FAILED = call("finish", summary="Done", unless_failed=True)
TRY_IT = call("run", command="python -c 'from calc import *; 1 / double(4)'")


def test_one_reply_can_plan_write_try_and_finish(maestro, project, scripted):
    model = scripted({"You plan": [together(PLAN, WRITE, TRY_IT, FINISH_UNLESS_FAILED)]})
    run(maestro, project)
    assert len(model.requests) == 1


@pytest.mark.parametrize("failing", [TRY_IT, call("edit_file", path="calc.py", old="absent", new="x")])
def test_a_failure_puts_off_the_finish_of_its_own_reply_only(maestro, project, scripted, failing):
    first = together(PLAN, failing, FINISH_UNLESS_FAILED)
    model = scripted({"You plan": [first], "Your task": [together(WRITE, TRY_IT, FINISH_UNLESS_FAILED)]})
    ran = run(maestro, project)
    _, second = model.requests
    assert second["messages"][-1]["content"] == "Not finished, as a call before it failed."
    assert maestro("replay", ran.json["run_id"]).code == 0


def test_a_model_that_plans_again_gets_a_conversation_of_its_own(maestro, project, scripted):
    model = scripted({"You plan": [PLAN], "You may write: calc.py\n\nIt is done when": [WRITE, FINISH]})
    run(maestro, project)
    assert len(model.requests) == 4 and "submit_plan" not in str(model.requests[-1])


@pytest.mark.parametrize(
    "options",
    [
        {"agents": {"backend_agent": {"instructions": "Be brief."}}},
        {"policy": {"backend_agent": {"filesystem": {"allow": ["**"], "deny": ["private/**"]}}}},
    ],
)
def test_an_agent_with_other_instructions_or_less_to_read_starts_afresh(maestro, project, scripted, options):
    model = scripted({"You plan": [PLAN], "Your task": [WRITE, FINISH]})
    run(maestro, project, **options)
    assert [len(request["messages"]) for request in model.requests] == [2, 2, 4]


def test_a_finish_is_put_off_for_new_lint_findings_and_not_for_old_ones(maestro, project, scripted):
    old = "import os\n\n\n"
    untidy = call("write_file", path="calc.py", content=f"import sys\n{old}{RIGHT}")
    tidy = call("edit_file", path="calc.py", old="import sys\n", new="")
    first = together(PLAN, untidy, FINISH_UNLESS_FAILED)
    model = scripted({"You plan": [first], "Your task": [together(tidy, FINISH_UNLESS_FAILED)]})
    project.commit(CALC | {"calc.py": old + CALC["calc.py"]})
    ran = maestro.run(project, text="Implement double")
    assert (ran.code, ran.attempts, len(model.requests)) == (0, {"T1": 1}, 2), ran
    told = model.requests[1]["messages"][-1]["content"]
    assert "calc.py:1: " in told and "`sys`" in told and "`os`" not in told


def test_the_planner_hears_once_of_old_failures_that_were_not_known_when_it_began(maestro, project, scripted, tmp_path):
    """The base's last test ends only once the planner has been asked."""
    asked = tmp_path / "asked"
    waiting = f"import os\nimport time\n\n\ndef test_it():\n    while not os.path.exists({str(asked)!r}):\n"
    project.commit(CALC | {"tests/test_wait.py": waiting + "        time.sleep(0.05)\n"})

    def look_once_the_tests_have_ended(request):
        asked.touch()
        wait_until(lambda: any(event.target == "preflight" for event in maestro.events("JOB_END")))
        return together(call("list_files"), call("list_files", folder="tests"))

    model = scripted({"You plan": [look_once_the_tests_have_ended, together(PLAN, WRITE)], "Your task": [FINISH]})
    ran = maestro.run(project, text="Implement double", sandbox="none")
    assert ran.code == 0, ran
    line = "fail already: tests/test_double.py::test_double"
    assert [str(request).count(line) for request in model.requests] == [0, 1, 1]


def test_files_that_a_command_wrote_outside_the_scope_are_named_and_the_scope_once(maestro, project, scripted):
    litter = call("run", command="touch one.db two.db")
    model = scripted({"You plan": [together(PLAN, WRITE, litter)], "Your task": [FINISH]})
    run(maestro, project)
    told = model.requests[1]["messages"][-1]["content"]
    assert [told.count(text) for text in ("Undone: one.db", "Undone: two.db", "You may write")] == [1, 1, 1]


def test_a_resume_runs_the_bases_tests_again_beside_the_planner(maestro, project, scripted):
    def look_once_the_tests_have_ended(request):
        wait_until(lambda: [event.target for event in maestro.events("JOB_END")].count("base") == 2)
        return call("list_files")

    planning = [call("ask_user", question="Whole numbers?"), look_once_the_tests_have_ended, together(PLAN, WRITE)]
    model = scripted({"You plan": planning, "Your task": [FINISH]})
    assert maestro.run(project.commit(CALC), text="Implement double").code == 4
    maestro("approve", maestro.events("APPROVAL_REQUEST")[0].target)
    assert maestro("resume").code == 0
    assert str(model.requests[-1]).count("fail already: tests/test_double.py::test_double") == 1
