"""The controller and workers as separate processes, and runs that are cut short. The model is scripted."""

import signal
import subprocess
import sys
import threading

import pytest

from controller.demo.scripted_model import call
from tests.kit import CALC, FINISH, RIGHT, Maestro, task, wait_until, writes

pytestmark = [pytest.mark.extended, pytest.mark.private_redis]

PLAN = call(
    "submit_plan", tasks=[{"id": "T1", "description": "Double", "assignee": "backend_agent", "scope": ["calc.py"]}]
)
FIX = call("write_file", path="calc.py", content=RIGHT)
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def test_a_controller_and_a_worker_with_its_own_home_finish_a_submitted_requirement(
    maestro, project, scripted, redis, redis_url, tmp_path
):
    scripted({"You plan": [PLAN], "": [FIX, FINISH]})
    maestro.env["MAESTRO_REDIS_URL"] = redis_url
    remote = Maestro(tmp_path / "remote")
    remote.env |= {"MAESTRO_REDIS_URL": redis_url, "OPENAI_API_KEY": maestro.env.pop("OPENAI_API_KEY")}
    try:
        worker = remote.start("worker", **QUIET)
        maestro.start(program=[sys.executable, "-m", "controller"], **QUIET)
        submitted = maestro("submit", "Implement double", *maestro.flags(project.commit(CALC))).json
        with maestro.board() as board:
            wait_until(lambda: board.run().state.stopped)
        assert maestro("status", submitted["run_id"][:4], "--json").json["state"] == "DONE"
        assert project.on(submitted["branch"], "calc.py") == RIGHT
        worker.terminate()
        assert worker.wait(60) == 0
    finally:
        remote.close()


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_resume_rebuilds_the_workspace_and_asks_for_no_stored_reply_again(maestro, project, scripted, number, code):
    reached, resumed = threading.Event(), threading.Event()

    def hold(request):
        if not reached.is_set():
            reached.set()
            resumed.wait(120)
        return FINISH

    model = scripted({"": [FIX, call("run", command="echo made > made.txt"), hold]})
    process = maestro.start("run", *maestro.flags(project.commit(CALC), [task()]))
    assert reached.wait(120)
    process.send_signal(number)
    assert maestro.finish(process).code == code

    ran = maestro("resume", "--json")
    resumed.set()
    assert ran.code == 0 and len(model.requests) == 4, ran  # only the call in flight is made twice
    assert project.on(ran.json["branch"], "made.txt") == "made\n"
    assert len(maestro.events("COMMAND_RUN")) == 1


def test_a_run_at_its_money_cap_waits_and_goes_on_under_a_higher_one(maestro, project, scripted):
    scripted({"": [FIX, FINISH]})
    prices = {"openai/scripted": {"input": 100, "output": 100}}
    ran = maestro.run(project.commit(CALC), [task()], prices=prices, max_cost=0.01)
    assert (ran.code, ran.json["state"], ran.json["usage"]["cost_usd"]) == (4, "WAITING", 0), ran
    ran = maestro("resume", "--max-cost", "5", "--json")
    assert ran.code == 0 and ran.json["usage"]["cost_usd"] == pytest.approx(ran.json["usage"]["tokens"] / 1e4), ran


def test_the_controller_process_never_loads_the_model_libraries_or_the_gates(maestro, project):
    heavy = {"litellm", "autogen_core", "gates.pipeline"}
    check = (
        "import atexit, sys\nfrom controller.cli import main\n"
        f"atexit.register(lambda: print('loaded', {heavy} & set(sys.modules), file=sys.stderr))"
        "\nmain()"
    )
    flags = maestro.flags(project.commit(CALC), [task()], agents={"backend_agent": writes({"calc.py": RIGHT})})
    ran = maestro.finish(maestro.start("run", *flags, program=[sys.executable, "-c", check]))
    assert ran.code == 0 and "loaded set()" in ran.err, ran
