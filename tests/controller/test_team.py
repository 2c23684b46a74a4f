"""A team's services, each with a home of its own, as they are restarted, shut out and told to change."""

import os
import socket
import subprocess

import pytest

from blackboard.store.board import Blackboard
from controller.demo.scripted_model import HttpError, call
from tests.kit import FINISH, MAESTRO, NO_TOOLS, Maestro, Project, needs, task, wait_until, writes

pytestmark = pytest.mark.extended

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
MADE = [task(run="test -s made.txt")]
SIMPLE = {"agents": {"backend_agent": writes({"made.txt": "1"})}, "qa_gates": NO_TOOLS, "sandbox": "none"}
# Root that must obey file modes, as the units' user `maestro` must.
OTHER_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all", MAESTRO]


@pytest.fixture
def host(maestro, redis, redis_url, tmp_path):
    """Puts the user on the team's Redis, and starts a service."""
    maestro.env["MAESTRO_REDIS_URL"], hosts = redis_url, []

    def start(service, env=None, **options):
        hosts.append(other := Maestro(tmp_path / f"host{len(hosts)}"))
        other.env |= {"MAESTRO_REDIS_URL": redis_url, **(env or {})}
        with (log := other.home / "log").open("w") as file:
            other.start(service, stdout=subprocess.DEVNULL, stderr=file, **options)
        wait_until(lambda: "_ready" in log.read_text())
        return other

    yield start
    for each in hosts:
        each.close()


@needs("setpriv", root=True)
def test_services_that_may_not_enter_the_users_home_finish_the_run(maestro, host, tmp_path):
    project = Project(tmp_path / "home" / "shop").commit({"README": "x"})
    os.chown(project.root.parent, 4242, 4242)
    project.root.parent.chmod(0o750)
    host("serve", program=OTHER_USER), host("worker", program=OTHER_USER)
    maestro("submit", *maestro.flags(project, MADE, **SIMPLE))
    ran = maestro("resume", "--json")
    assert ran.code == 0 and project.on(ran.json["branch"], "made.txt") == "1", ran


def test_following_a_run_while_its_controller_restarts_leaves_it_with_the_team(maestro, project, host, scripted):
    scripted({"": [call("write_file", path="made.txt", content="1"), FINISH]})
    host("worker", env={"OPENAI_API_KEY": maestro.env.pop("OPENAI_API_KEY")})
    maestro("submit", *maestro.flags(project.commit({"README": "x"}), MADE, qa_gates=NO_TOOLS, sandbox="none"))
    following = maestro.start("resume", "--json")
    assert any("waits for `maestro serve`" in line for line in following.stderr)
    host("serve")
    assert maestro.finish(following).json["state"] == "DONE"


def test_resume_changes_the_workers_of_a_served_run(maestro, project, host, redis, tmp_path):
    host("serve"), host("worker")
    script = f"touch {tmp_path}/at-$MAESTRO_TASK_ID; sleep 300"
    agents = {name: {"command": ["sh", "-c", script]} for name in ("backend_agent", "frontend_agent")}
    tasks = [task("T1", scope=["a"]), task("T2", "frontend_agent", scope=["b"])]
    flags = maestro.flags(project.commit({"README": "x"}), tasks, **SIMPLE | {"agents": agents}, workers=1)
    board = Blackboard(redis, maestro("submit", *flags).json["run_id"])
    wait_until(lambda: list(tmp_path.glob("at-*")))
    assert board.run().settings["workers"] == len(list(tmp_path.glob("at-*"))) == 1
    maestro.start("resume", "--workers", "2", **QUIET)
    wait_until(lambda: len(list(tmp_path.glob("at-*"))) == 2)


def test_a_branch_that_was_not_fetched_is_said_to_be_absent_and_the_controller_follows_a_prune(maestro, project, host):
    id = maestro("submit", *maestro.flags(project.commit({"README": "x"}), MADE, **SIMPLE)).json["run_id"]
    project.root.rename(project.root.with_name("moved"))
    controller, _ = host("serve"), host("worker")
    ran = maestro("resume")
    assert ran.code == 3 and "The branch was not fetched" in ran.err and "made.txt" in maestro("diff").out
    assert (controller.home / "runs" / id).exists()
    wait_until(lambda: maestro("prune", id).code == 0)
    controller.close()
    controller.start("serve", **QUIET)  # which spares the wait for its next round
    wait_until(lambda: not (controller.home / "runs" / id).exists())


def test_a_key_that_a_gateway_quotes_does_not_reach_redis(maestro, project, scripted, redis, redis_url):
    key = "9f8e7d6c" * 4
    scripted({"": [HttpError(400, f"No route for {key}")]})
    maestro.env |= {"MAESTRO_REDIS_URL": redis_url, "OPENAI_API_KEY": key}
    ran = maestro.run(project.commit({"README": "x"}), MADE, qa_gates=NO_TOOLS, sandbox="none", model_retries=0)
    redis.config_set("rdbcompression", "no")
    stored = b"".join(redis.dump(name) or b"" for name in redis.scan_iter())
    assert b"No route for [OPENAI_API_KEY]" in stored and key.encode() not in stored, ran


def test_redis_cli_takes_a_url_with_a_password_and_no_user(maestro, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--requirepass", "w@rd"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            ran = maestro("redis-cli", "--redis-url", f"redis://:w%40rd@127.0.0.1:{port}/3", "CLIENT", "INFO")
        finally:
            server.kill()
    assert " db=3 " in ran.out and not ran.err, ran
