"""A plan of one task is carried out in the planner's own conversation. The model is scripted."""

import pytest

from controller.demo.scripted_model import call
from tests.kit import CALC, NO_TOOLS, RIGHT, planned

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
