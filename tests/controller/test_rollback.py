"""What `maestro rollback` undid leaves no trace in the work that follows. The model is scripted."""

import signal
import threading

import pytest

from blackboard.model.jobs import Job, JobStatus
from controller.demo.scripted_model import call
from tests.kit import FINISH, NO_TOOLS, planned, replanner, task, wait_until, writes

pytestmark = pytest.mark.extended

ONE = "test -s one.txt"


def test_a_task_that_is_planned_again_under_the_same_id_is_run(maestro, project, scripted):
    scripted(replanner([planned(must_pass=["test_two.py"])], [planned("T2")]))  # so the first final check fails
    second = writes({"two.py": "X = 2\n", "test_two.py": "from two import X\n\n\ndef test_x():\n    assert X == 2\n"})
    script = f"if [ $MAESTRO_TASK_ID = T1 ]; then echo One > notes.md; else\n{second['command'][-1]}\nfi"
    agents = {"backend_agent": {"command": ["sh", "-c", script]}}
    ran = maestro.run(project.commit({"README": "x"}), text="Write", agents=agents)
    assert (ran.code, ran.attempts) == (0, {"T1": 1, "T2": 1}), ran
    assert maestro("rollback").code == 0
    resumed = maestro("resume", "--json")
    assert (resumed.code, resumed.attempts) == (0, {"T1": 1, "T2": 2}), resumed


def test_it_undoes_the_files_of_an_agent_whose_policy_keeps_them(maestro, project):
    agents = {"backend_agent": writes({"one.txt": "1", "unwanted.txt": "x"}, {"one.txt": "2"})}
    options = {"agents": agents, "qa_gates": NO_TOOLS, "policy": {"backend_agent": {"rollback": False}}}
    ran = maestro.run(project.commit({"README": "x"}), [task(run=ONE)], **options)
    assert ran.code == 0 and maestro("rollback").code == 0 and maestro("resume").code == 0, ran
    assert project.git("ls-tree", "--name-only", ran.json["branch"]).split() == ["README", "one.txt"]


def test_a_request_that_the_critic_had_not_ruled_on_is_made_afresh(maestro, project, scripted):
    heard, interrupted = threading.Event(), threading.Event()

    def asker_waits():
        with maestro.board() as board:
            return any(job.status is JobStatus.WAITING for job in board.all(Job))

    def answer(request):
        if all(tool["function"]["name"] != "submit_ruling" for tool in request["tools"]):
            return FINISH if len(request["messages"]) > 2 else call("write_file", path="one.txt", content="1")
        if not heard.is_set():
            heard.set()
            interrupted.wait(120)
        else:
            wait_until(asker_waits)
        return call("submit_ruling", reason="Fine", approve=True)

    scripted(answer)
    tasks = [task(run=ONE, scope=["docs/"], extended_scope=["one.txt"])]
    flags = maestro.flags(project.commit({"README": "x"}), tasks, agents={"critic_agent": {}}, qa_gates=NO_TOOLS)
    running = maestro.start("run", *flags)
    assert heard.wait(120)
    running.send_signal(signal.SIGINT)
    assert maestro.finish(running).code == 130
    interrupted.set()
    assert maestro("rollback", "--to", "0").code == 0
    assert (resumed := maestro("resume")).code == 0, resumed
