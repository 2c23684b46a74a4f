"""Human gates in whole runs."""

import os
import pty
import select

import pytest

from blackboard.model.jobs import Approval, Job
from blackboard.model.run import Attempt, AttemptStatus, State
from controller.demo.scripted_model import call
from controller.local.approval_prompt import prompt_for_approvals
from tests.kit import CALC, RIGHT, task, wait_until, writes

MIGRATIONS = {"human_gate": [{"action_pattern": "MODIFY migrations/*"}, {"action_pattern": "DELETE > 50 lines"}]}
FILES = CALC | {"migrations/1.sql": "create table a;\n", "old.txt": "".join(f"{n}\n" for n in range(51))}


def waiting(maestro):
    return maestro("approvals", "--json").json["approvals"]


def test_each_action_waits_with_its_diff_and_an_approval_covers_that_one_only(maestro, project, scripted):
    steps = [
        call("write_file", path="calc.py", content=RIGHT),
        call("write_file", path="migrations/1.sql", content="create table b;\n"),
        call("run", command="echo 'drop table b;' >> migrations/1.sql; rm old.txt"),
        call("finish", summary="Done"),
    ]
    model = scripted({"": steps})
    ran = maestro.run(project.commit(FILES), [task()], policy={"backend_agent": MIGRATIONS})
    assert (ran.code, ran.json["state"]) == (4, "WAITING"), ran
    [first] = waiting(maestro)
    assert first["detail"].endswith("@@ -1 +1 @@\n-create table a;\n+create table b;\n")
    assert first["detail"] in ran.err and f"maestro approve {first['id']}" in ran.json["reason"]
    assert maestro("approve", first["id"][:5]).code == 0

    assert maestro("resume", "--json").code == 4
    [second] = waiting(maestro)
    assert "+drop table b;" in second["detail"] and "\n-50\n" in second["detail"]
    assert maestro("reject", second["id"], "--note", "Keep the data").code == 0
    assert "rejected already" in maestro("approve", second["id"]).err

    ran = maestro("resume", "--json")
    assert ran.code == 0, ran
    assert project.on(ran.json["branch"], "migrations/1.sql") == "create table b;\n"
    assert project.on(ran.json["branch"], "old.txt") == FILES["old.txt"]
    assert len(model.requests) == len(steps) and "Keep the data" in str(model.requests[-1])


def test_other_tasks_go_on_and_what_lands_is_the_diff_that_was_approved(maestro, project):
    """At a terminal, and answered from another. The program would write something else if it ran again."""
    agents = {
        "backend_agent": {"command": ["sh", "-c", "cat /proc/sys/kernel/random/uuid > migrations/2.sql"]},
        "frontend_agent": writes({"calc.py": RIGHT}),
    }
    tasks = [
        task(scope=["migrations/**"], run="test -s migrations/2.sql"),
        task("T2", "frontend_agent", scope=["calc.py"]),
    ]
    flags = maestro.flags(project.commit(FILES), tasks, agents=agents, policy={"backend_agent": MIGRATIONS})
    screen, terminal = pty.openpty()
    process, shown = maestro.start("run", *flags, stdin=terminal, stderr=terminal), bytearray()

    def on_screen():
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return shown

    wait_until(lambda: b"Approve?" in on_screen())
    with maestro.board() as board:
        assert board.get(Attempt, "T2-a1").status is AttemptStatus.PASSED
    [approval] = waiting(maestro)
    assert maestro("approve", approval["id"]).code == 0
    wait_until(lambda: on_screen() and process.poll() is not None)
    assert process.returncode == 0, shown.decode()
    branch = maestro("status", "--json").json["branch"]
    assert approval["detail"].endswith("+" + project.on(branch, "migrations/2.sql"))
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize(
    ("agent", "typed", "decision", "answer"),
    [
        ("backend_agent", "Y\n", "APPROVED", ""),
        ("backend_agent", "\nmaybe\nno, use a view\n", "REJECTED", "use a view"),
        ("backend_agent", "later\n", "PENDING", ""),
        ("backend_agent", "\x04", "PENDING", ""),
        ("planning_agent", "No tax on books\n", "APPROVED", "No tax on books"),
    ],
)
def test_the_person_at_the_terminal_answers(board, monkeypatch, agent, typed, decision, answer):
    def wait(tx):
        tx.put(Job(id="j", source=agent, subject="", queue="agents", status="WAITING"))
        tx.put(Approval(id="a", job="j", agent=agent, question="May I?"))
        tx.run().state, tx.run().resumes_at, tx.run().pool = State.WAITING, State.EXEC, "own"

    board.write(wait)
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "w") as keys, os.fdopen(terminal) as stdin, os.fdopen(os.dup(terminal), "w") as stderr:
        print(typed, end="", file=keys, flush=True)
        with monkeypatch.context() as patch:
            patch.setattr("sys.stdin", stdin)
            patch.setattr("sys.stderr", stderr)
            goes_on = prompt_for_approvals(board)
    assert (board.get(Approval, "a").decision, board.get(Approval, "a").answer) == (decision, answer)
    assert goes_on == (board.run().state is State.EXEC) == (decision != "PENDING")
