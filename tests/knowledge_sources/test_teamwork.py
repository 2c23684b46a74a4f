"""What agents learn from each other and from the user, in whole runs on a scripted model."""

import threading

import pytest

from blackboard.model.jobs import Approval
from blackboard.model.memory import Memory
from controller.demo.scripted_model import call
from tests.kit import CALC, FINISH, OWN_CONVERSATION, RIGHT, task, wait_until

pytestmark = pytest.mark.extended

DOUBLE = call("write_file", path="calc.py", content=RIGHT)


def conversation(model, opening):
    """The last request of the agent whose opening holds this text."""
    return [r["messages"] for r in model.requests if any(opening in m["content"] for m in r["messages"][:2])][-1]


def test_the_planner_asks_and_the_answer_and_its_assumptions_reach_the_agent(maestro, project, scripted):
    draft = {"id": "T1", "description": "Double", "assignee": "backend_agent", "scope": ["calc.py"]}
    plan = call("submit_plan", tasks=[draft], assumptions=["Only numbers are doubled"])
    model = scripted({"You plan": [call("ask_user", question="Twice, or squared?"), plan], "": [DOUBLE, FINISH]})
    project.commit(CALC | {"AGENTS.md": "Never use tabs.\n"})
    ran = maestro.run(project, text="Implement double", agents={"backend_agent": OWN_CONVERSATION})
    assert ran.code == 4 and "Twice, or squared?" in ran.json["reason"], ran
    with maestro.board() as board:
        [question] = board.all(Approval)
    assert maestro("approve", question.id, "--note", "Twice, please").code == 0
    assert maestro("resume").code == 0
    opening = conversation(model, "Your task: T1")[1]["content"]
    assert all(text in opening for text in ("Twice, please", "Only numbers are doubled", "Never use tabs."))
    assert len(model.requests) == 4


def test_a_note_is_told_once_and_only_to_an_agent_that_it_concerns(maestro, project, scripted):
    begun = threading.Barrier(3)

    def after_all_have_begun(reply):
        return lambda request: (begun.wait(120), reply)[1]

    def once_it_is_noted(request):
        begun.wait(120)
        with maestro.board() as board:
            wait_until(lambda: board.find(Memory, "frontend_agent"))
        return call("list_files")

    note = call("write_note", topic="trap", note="calc.py is also given floats")
    model = scripted(
        {
            "Your task: T1": [once_it_is_noted, DOUBLE, FINISH],
            "Your task: T2": [after_all_have_begun(note), call("write_file", path="b.md", content="b\n"), FINISH],
            "Your task: T3": [once_it_is_noted, call("write_file", path="c.md", content="c\n"), FINISH],
        }
    )
    tasks = [task(scope=["calc.py"]), task("T2", "frontend_agent", scope=["b.md"]), task("T3", scope=["c.md"])]
    assert maestro.run(project.commit(CALC), tasks).code == 0
    told = [str(conversation(model, f"Your task: {id}")).count("is also given floats") for id in ("T1", "T3")]
    assert told == [1, 0]


def test_the_test_agent_is_not_shown_the_code_and_its_tests_must_fail_without_the_change(maestro, project, scripted):
    def write_test(assertion):
        content = f"import calc\n\n\ndef test_it():\n    assert {assertion}\n"
        return call("write_file", path="tests/test_new.py", content=content)

    guarded = RIGHT.replace("    return n * 2", "    if n is None:\n        return 0\n    return n * 2")
    model = scripted(
        {
            "You are test_agent": [
                write_test("calc.add(1, 1) == 2"),
                FINISH,
                write_test("calc.double(5) == 10"),
                FINISH,
            ],
            "": [call("write_file", path="calc.py", content=guarded), FINISH],
        }
    )
    tasks = [task(scope=["calc.py"]), task("T2", "test_agent", scope=["tests/test_new.py"])]
    ran = maestro.run(project.commit(CALC), tasks)
    assert (ran.code, ran.attempts) == (0, {"T1": 1, "T2": 1}), ran
    messages = conversation(model, "You are test_agent")
    assert "return a + b" not in messages[1]["content"] and "prove nothing" in messages[5]["content"]
    assert "1 new tests fail and 0 pass" in maestro.events("TEST_TRIAL")[0].note
    assert "2 of the 3 Python statements that were added. Not run: calc.py:7" in maestro.events("COVERAGE")[0].note
