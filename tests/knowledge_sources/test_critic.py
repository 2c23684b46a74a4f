"""The critic in whole runs, on a scripted model."""

import pytest

from blackboard.model.run import Attempt
from controller.demo.scripted_model import call
from tests.kit import CALC, RIGHT, WRONG, task, writes

pytestmark = pytest.mark.extended

CRITIC = {"critic_agent": {}}
BROKEN = RIGHT.replace("a + b", "a - b")
CHECK = "python -m pytest -q tests/test_double.py"


def ruling(approve, reason):
    return [call("submit_ruling", approve=approve, reason=reason)]


def cases(model):
    return [request for request in model.requests if "You are the critic" in str(request["messages"][0])]


def statuses(ran):
    return {each["id"]: each["status"] for each in ran.json["tasks"]}


def test_an_extended_scope_is_ruled_on_once_and_never_beats_a_deny_rule(maestro, project, scripted):
    model = scripted(
        {"write these paths too: calc.py, docs/**": ruling(True, "It is needed"), "": ruling(False, "Not its job")}
    )
    docs = {"docs/a.md": "a", "docs/locked/b.md": "b"}
    agents = {"backend_agent": writes({"calc.py": WRONG}, {"calc.py": RIGHT, **docs}), "idle": writes({"x": "x"})}
    tasks = [
        task(run=CHECK, scope=["a/**"], extended_scope=["docs/**", "./calc.py"]),
        task("T2", "idle", scope=["b/**"], extended_scope=["x"]),
        task("T3", "idle", scope=["c/**"], extended_scope=[".maestro/policy.yaml"]),
    ]
    policy = {"backend_agent": {"filesystem": {"allow": ["a/**"], "deny": ["docs/locked/**"]}}}
    ran = maestro.run(project.commit(CALC), tasks, agents=agents | CRITIC, policy=policy, workers=1)
    assert (ran.code, statuses(ran)) == (1, {"T1": "DONE", "T2": "BLOCKED", "T3": "BLOCKED"}), ran
    assert "Not its job" in ran.json["reason"] and "nobody can override" in ran.json["reason"]
    assert ran.attempts["T1"] == 2 and len(cases(model)) == 2
    assert project.git("diff", "--name-only", "main", ran.json["branch"]).split() == ["calc.py", "docs/a.md"]


def test_an_agent_asks_for_more_and_a_stuck_task_gets_the_critics_advice(maestro, project, scripted):
    finish = call("finish", summary="Done")
    model = scripted(
        {
            "write these paths too: calc.py": ruling(True, "The function is there"),
            "too: tests": ruling(False, "Leave the tests alone"),
            "keeps failing": ruling(True, "Put the plus back"),
            "Put the plus back": [call("write_file", path="calc.py", content=RIGHT), finish],
            "": [
                call("request_scope", paths=["tests"], reason="To drop a test"),
                call("request_scope", paths=["calc.py"], reason="To write double"),
                call("write_file", path="calc.py", content=BROKEN),
                finish,
            ],
        }
    )
    ran = maestro.run(project.commit(CALC), [task(run=CHECK, scope=["a/**"])], agents=CRITIC, qa_retry_limit=0)
    assert (ran.code, ran.attempts, ran.json["epochs"]) == (0, {"T1": 2}, 1), ran
    _, scope, appeal = (str(request["messages"][1]) for request in cases(model))
    assert "To write double" in scope and "a - b" in appeal and "assert -1 == 3" in appeal
    assert "was rejected: Leave the tests alone" in str(model.requests)


def test_a_run_goes_on_without_a_critic_that_cannot_be_called(maestro, project):
    """Its key is missing. So the scope goes to a person, and the task that keeps failing fails."""
    agents = {"backend_agent": writes({"calc.py": BROKEN}), "critic_agent": {"model": "anthropic/none"}}
    tasks = [task(run=CHECK, scope=["a/**"], extended_scope=["calc.py"])]
    ran = maestro.run(project.commit(CALC), tasks, agents=agents, qa_retry_limit=0, max_retries=0)
    assert ran.code == 4 and "May T1 also write calc.py?" in ran.json["reason"] and "needs a key" in ran.err, ran
    assert maestro("approve", ran.json["approvals"][0]["id"]).code == 0
    ran = maestro("resume", "--json")
    assert (ran.code, statuses(ran)) == (1, {"T1": "FAILED"}) and "assert -1 == 3" in ran.json["reason"], ran
    assert "needs a key" in maestro.events("APPEAL_RULING")[0].error


def test_a_task_that_the_critic_gives_up_on_fails_and_with_rollback_off_keeps_its_files(maestro, project, scripted):
    model = scripted({"": ruling(False, "The plan is wrong")})
    agents = {"backend_agent": writes({"calc.py": BROKEN, "kept.md": "a"}, {"calc.py": RIGHT})}
    policy = {"backend_agent": {"rollback": False}}
    ran = maestro.run(project.commit(CALC), [task(run=CHECK)], agents=agents | CRITIC, policy=policy, qa_retry_limit=0)
    assert (ran.code, ran.json["epochs"], len(model.requests)) == (0, 2, 1), ran
    assert project.on(ran.json["branch"], "kept.md") == "a"
    with maestro.board() as board:
        assert str(board.get(Attempt, "T1-a1").inspection.blocking[0]) == "[critic] The plan is wrong"
