"""The planner, the reviewer and execution agents in whole runs, on a scripted model."""

import json

import pytest

from blackboard.model.requirements import Requirement
from controller.demo.scripted_model import HttpError, call
from tests.kit import CALC, FINISH, RIGHT, WRONG, task

pytestmark = pytest.mark.extended

DRAFT = {"id": "T1", "description": "Double", "assignee": "backend_agent", "scope": ["calc.py"]}
CHECK = "python -m pytest -q tests/test_double.py"


def write(content, path="calc.py"):
    return call("write_file", path=path, content=content)


def told(model):
    return "\n".join(message.get("content") or "" for request in model.requests for message in request["messages"])


def test_a_replan_sees_the_failure_and_cannot_drop_a_criterion(maestro, project, scripted):
    model = scripted(
        {
            "What went wrong": [
                call("submit_plan", tasks=[DRAFT | {"description": "Multiply by two"}]),
            ],
            "You plan": [
                call("submit_plan", tasks=[DRAFT | {"dependencies": ["T1"]}]),
                call("submit_plan", tasks=[DRAFT | {"checks": [CHECK]}]),
            ],
            "Multiply by two": [write(RIGHT), FINISH],
            "": [write("x", "tests/test_double.py"), write(WRONG), FINISH],
        }
    )
    ran = maestro.run(project.commit(CALC), text="Implement double")
    assert (ran.code, ran.json["epochs"]) == (0, 2), ran
    for text in ("form a cycle", "outside your task's scope", "assert 6 == 8"):
        assert text in told(model)
    with maestro.board() as board:
        assert board.get(Requirement, "T1").commands == [CHECK]


WANTS_ZERO = {"You plan": [call("submit_plan", tasks=[DRAFT | {"scope": ["**"], "must_pass": ["test_zero"]}])]}


def test_an_unmet_check_is_replanned_once(maestro, project, scripted):
    model = scripted(WANTS_ZERO | {"": [write(RIGHT), FINISH]})
    ran = maestro.run(project.commit(CALC), text="Implement double")
    assert ran.code == 1 and "test_zero must pass" in ran.json["reason"], ran
    openings = [request["messages"][0]["content"] for request in model.requests if len(request["messages"]) == 2]
    assert sum("You plan" in opening for opening in openings) == 2


def test_a_finished_task_that_is_planned_again_is_done_again_with_what_the_check_found(maestro, project, scripted):
    zero = write("from calc import double\n\n\ndef test_zero():\n    assert double(0) == 0\n", "tests/test_zero.py")
    scripted(WANTS_ZERO | {"no test of that name did": [zero, FINISH], "": [write(RIGHT), FINISH]})
    ran = maestro.run(project.commit(CALC), text="Implement double")
    assert (ran.code, ran.attempts) == (0, {"T1": 2}), ran


def test_the_reviewer_sends_back_work_that_misses_a_prose_criterion(maestro, project, scripted):
    documented = RIGHT.replace("def double(n):\n", 'def double(n):\n    """Twice n."""\n')
    scripted(
        {
            '+    """Twice n.': [call("submit_review", criteria=[{"met": True, "reason": "calc.py:6"}], approve=True)],
            "You review": [call("submit_review", criteria=[{"met": False, "reason": "No docstring"}], approve=True)],
            "No docstring": [write(documented), FINISH],
            "": [write(RIGHT), FINISH],
        }
    )
    ran = maestro.run(
        project.commit(CALC), [task(acceptance_criteria=["It is documented"])], agents={"review_agent": {}}
    )
    assert (ran.code, ran.attempts) == (0, {"T1": 2}), ran
    assert project.on(ran.json["branch"], "calc.py") == documented


def test_a_model_that_refuses_native_tools_gets_the_text_protocol(maestro, project, scripted):
    def model_without_tools(request):
        if "tools" in request:
            return HttpError(400, "scripted does not support tools")
        last = request["messages"][-1]["content"]
        if "whole new content" in last:
            return {"content": f"Here it is:\n```python\n{RIGHT}```\nHope that helps!"}
        assert request["response_format"]["type"] == "json_schema"
        tool, arguments = ("finish", {"summary": "ok"}) if "Wrote" in last else ("write_file", {"path": "calc.py"})
        if "You plan" in request["messages"][0]["content"]:
            tool, arguments = "submit_plan", {"tasks": [DRAFT]}
        return {"content": json.dumps({"tool": tool, "arguments": arguments})}

    scripted(model_without_tools)
    ran = maestro.run(project.commit(CALC), text="Implement double")
    assert ran.code == 0 and project.on(ran.json["branch"], "calc.py") == RIGHT, ran


def test_an_agent_that_never_stops_is_stopped_at_its_step_limit(maestro, project, scripted):
    model = scripted(lambda request: write(f"N = {len(request['messages'])}\n"))
    policy = {"backend_agent": {"budget": {"max_steps_per_epoch": 4}}}
    ran = maestro.run(project.commit(CALC), [task()], policy=policy, max_retries=0)
    assert ran.code == 1 and "4 steps" in ran.json["reason"] and len(model.requests) == 4, ran
