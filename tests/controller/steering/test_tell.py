"""`maestro tell`, and notes on approvals, in whole runs. The model is scripted."""

import threading

import pytest

from controller.demo.scripted_model import call
from tests.kit import CALC, FINISH, NO_TOOLS, RIGHT, planned, task, wait_until

TOLD = "Document double"
DOCUMENTED = RIGHT.replace("def double(n):\n", 'def double(n):\n    """Twice n."""\n')
GATED = {"frontend_agent": {"human_gate": [{"action_pattern": "MODIFY notes.md"}]}}
TASKS = [task(scope=["calc.py"]), task("T2", "frontend_agent", scope=["notes.md"], dependencies=["T1"])]


def write(content, path="calc.py"):
    return call("write_file", path=path, content=content)


def review(request):
    """Finds the instruction met once it has read the docstring in the files."""
    if request["messages"][-1]["role"] != "tool":
        return call("read_file", path="calc.py")
    asked = request["messages"][1]["content"].partition("# Criteria to judge")[2]
    judgement = {"met": "Twice n." in request["messages"][-1]["content"], "reason": "calc.py:6", "task": "T1"}
    return call("submit_review", criteria=[judgement] if TOLD in asked else [], approve=True)


def waiting_at_the_second_task(maestro, project, **options):
    """T1 has landed, and T2 waits for the approval whose id is returned."""
    ran = maestro.run(project.commit(CALC), TASKS, policy=GATED, **options)
    assert (ran.code, [each["status"] for each in ran.json["tasks"]]) == (4, ["DONE", "IN_PROGRESS"]), ran
    return ran.json["approvals"][0]["id"]


def test_an_instruction_to_a_finished_task_is_met_on_the_branch_and_judged(maestro, project, scripted):
    scripted(
        {
            "You review": [review],
            "Your task: T2": [write("Notes\n", "notes.md"), FINISH],
            TOLD: [write(DOCUMENTED), FINISH],
            "": [write(RIGHT), FINISH],
        }
    )
    approval = waiting_at_the_second_task(maestro, project, agents={"review_agent": {}}, qa_gates=NO_TOOLS)
    assert "Did you mean 'T1'" in maestro("tell", TOLD, "--task", "T11").err and maestro("tell", " ").code == 2
    assert "maestro resume" in maestro("tell", TOLD, "--task", "T1").out
    maestro("approve", approval)
    ran = maestro("resume", "--json")
    assert (ran.code, ran.attempts) == (0, {"T1": 2, "T2": 1}), ran
    assert project.on(ran.json["branch"], "calc.py") == DOCUMENTED
    assert f"| met | {TOLD} | calc.py:6 |" in maestro("report").out
    assert "maestro continue" in maestro("tell", "More").err and "cannot repeat" in maestro("replay").err


@pytest.mark.extended
@pytest.mark.parametrize(("agents", "code"), [({"review_agent": {}}, 1), ({}, 4)])
def test_a_run_whose_agent_ignores_the_instruction_is_not_done(maestro, project, scripted, agents, code):
    scripted(
        {"You review": [review], "Your task: T2": [write("Notes\n", "notes.md"), FINISH], "": [write(RIGHT), FINISH]}
    )
    approval = waiting_at_the_second_task(maestro, project, agents=agents, max_retries=0, qa_gates=NO_TOOLS)
    maestro("tell", TOLD, "--task", "T1")
    maestro("approve", approval)
    ran = maestro("resume", "--json")
    assert ran.code == code and TOLD in ran.json["reason"], ran


@pytest.mark.extended
def test_a_note_on_a_rejection_reaches_the_task_that_can_meet_it_and_is_replayed(maestro, project, scripted):
    scripted(
        {
            "Your task: T2": [write("Notes\n", "notes.md"), write("Other\n", "other.md"), FINISH],
            TOLD: [write(DOCUMENTED), FINISH],
            "": [write(RIGHT), FINISH],
        }
    )
    tasks = [TASKS[0], TASKS[1] | {"scope": ["*.md"]}]
    ran = maestro.run(project.commit(CALC), tasks, policy=GATED, qa_gates=NO_TOOLS)
    maestro("reject", ran.json["approvals"][0]["id"], "--note", TOLD)
    ran = maestro("resume", "--json")
    assert (ran.code, ran.attempts) == (0, {"T1": 2, "T2": 1}), ran
    assert project.on(ran.json["branch"], "calc.py") == DOCUMENTED
    assert (again := maestro("replay")).code == 0, again


@pytest.mark.extended
def test_an_agent_at_work_hears_it_before_it_can_finish_and_the_planner_adds_a_task(maestro, project, scripted):
    at_work = threading.Event()
    told = threading.Event()

    def finish_late(request):
        at_work.set()
        told.wait(300)
        return FINISH

    model = scripted(
        {
            "Your task: T2": [write("Notes\n", "notes.md"), FINISH],
            "Your task: T1": [write(RIGHT), finish_late, FINISH],
            "Make the plan cover them": [call("submit_plan", tasks=[planned("T2")])],
            "You plan": [call("submit_plan", tasks=[planned(scope=["calc.py"])])],
        }
    )
    process = maestro.start("run", "Implement double", *maestro.flags(project.commit(CALC), qa_gates=NO_TOOLS))
    wait_until(at_work.is_set)
    assert maestro("tell", "Write notes.md too", "--json").json["instructions"][0]["text"] == "Write notes.md too"
    told.set()
    ran = maestro.finish(process)
    assert (ran.code, ran.attempts) == (0, {"T1": 1, "T2": 1}), ran
    results = [each["messages"][-1]["content"] for each in model.requests]
    assert any(each.startswith("Not finished yet") and "Write notes.md too" in each for each in results)
