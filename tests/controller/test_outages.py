"""A run that is cancelled, or that runs out of disk or of Redis's memory, stops cleanly and can go on."""

import os
import subprocess
from pathlib import Path

import psutil
import pytest

from bench.faults.campaign import campaign
from bench.faults.saboteur import FAULTS
from tests.controller.test_team import MADE, SIMPLE
from tests.kit import MAESTRO, NO_TOOLS, has_ended, needs, task, wait_until

pytestmark = [pytest.mark.extended, pytest.mark.private_redis]


@pytest.fixture
def held(maestro, project, tmp_path):
    """Starts a run whose agent waits, and gives its process, that agent's process and a function that lets it on."""

    def start(**options):
        pid, go = tmp_path / "pid", tmp_path / "go"
        script = f"echo $$ > {pid}; until test -e {go}; do sleep 0.1; done; echo made > made.txt"
        config = {"agents": {"backend_agent": {"command": ["sh", "-c", script]}}, "qa_gates": NO_TOOLS}
        flags = maestro.flags(project.commit({"README": "x"}), [task(run="test -s made.txt")], sandbox="none", **config)
        process = maestro.start("run", *flags, **options)
        return process, psutil.Process(int(wait_until(lambda: pid.exists() and pid.read_text()))), go.touch

    return start


def test_cancel_ends_the_runs_commands_and_resume_goes_on(maestro, held):
    process, agent, let_on = held()
    assert maestro("cancel").code == 0
    ran = maestro.finish(process)
    assert (ran.code, ran.json["reason"]) == (1, "Cancelled.") and wait_until(lambda: has_ended(agent))
    let_on()
    ran = maestro("resume", "--json")
    assert ran.code == 0 and ran.attempts == {"T1": 1}, ran
    assert maestro("cancel").code == 2


@pytest.mark.parametrize("worker_too", [False, True])
def test_a_killed_command_leaves_no_worker_agent_or_server(maestro, held, worker_too):
    process, agent, _ = held()
    family = [agent, *psutil.Process(process.pid).children(recursive=True)]
    assert any("redis" in each.name() for each in family)
    (worker,) = [
        each for each in psutil.Process(process.pid).children() if "controller.local.worker_process" in each.cmdline()
    ]
    if worker_too:
        worker.suspend()  # so that it can tidy nothing
    process.kill()
    if worker_too:
        worker.kill()
    wait_until(lambda: all(map(has_ended, family)))
    assert maestro("cancel").code == 0 and not list(maestro.home.glob("runs/*/workspaces/*"))


def test_a_redis_that_is_out_of_memory_stops_the_run_cleanly(maestro, held, redis, redis_url):
    maestro.env["MAESTRO_REDIS_URL"] = redis_url
    process, _, let_on = held()
    redis.config_set("maxmemory", 1)
    try:
        let_on()
        ran = maestro.finish(process)
    finally:
        redis.config_set("maxmemory", 0)
    assert ran.code == 3 and "maxmemory" in ran.err and "maestro resume" in ran.err, ran
    ran = maestro("resume", "--json")
    assert ran.code == 0 and ran.attempts == {"T1": 1}, ran


def test_a_redis_that_is_nearly_full_is_named_and_the_agent_is_not_run_again(
    maestro, project, redis, redis_url, tmp_path
):
    maestro.env["MAESTRO_REDIS_URL"] = redis_url
    script = f"echo >> {tmp_path}/runs; for n in 1 2 3 4 5 6 7 8; do seq $n 7 500000 > $n.txt; done; echo 1 > made.txt"
    agents = {"backend_agent": {"command": ["sh", "-c", script]}}
    redis.config_set("maxmemory", redis.info("memory")["used_memory"] + 3 * 2**20)
    try:
        ran = maestro.run(project.commit({"README": "x"}), MADE, **SIMPLE | {"agents": agents})
    finally:
        redis.config_set("maxmemory", 0)
    assert ran.code == 3 and "memory" in ran.err and len((tmp_path / "runs").read_text()) <= 2, ran


def test_a_submit_that_redis_refuses_leaves_nothing_behind(maestro, project, redis, redis_url):
    maestro.env["MAESTRO_REDIS_URL"] = redis_url
    redis.config_set("maxmemory", 1)
    try:
        ran = maestro("submit", *maestro.flags(project.commit({"README": "x"}), MADE, **SIMPLE))
    finally:
        redis.config_set("maxmemory", 0)
    assert ran.code == 3 and not list(maestro.home.glob("runs/*")) and "resume" not in ran.err, ran


def test_prune_gives_the_private_servers_disk_back(maestro, project):
    def mebibytes():
        return sum(file.stat().st_size for file in (maestro.home / "redis").rglob("*.aof.*")) // 2**20

    maestro("submit", *maestro.flags(project.commit({"blob": os.urandom(3 * 2**20)}), MADE, **SIMPLE))
    assert maestro("export", "-o", ".").code == 2 and mebibytes() >= 3
    assert "Deleted" in maestro("prune", "--older-than", "0").out and mebibytes() == 0


@pytest.fixture
def small_disk(maestro, tmp_path):
    """Puts Maestro's home on one. Gives its path, and the options that start Maestro where it is mounted."""
    (disk := tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=200m none {disk} && echo && cat"
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", mount], stdin=-1, stdout=-1) as namespace:
        assert namespace.stdout.readline()
        maestro.env["MAESTRO_HOME"] = str(disk)
        inside = {"program": ["nsenter", "--mount", "--target", str(namespace.pid), MAESTRO]}
        yield Path(f"/proc/{namespace.pid}/root{disk}"), inside


@needs("unshare", "nsenter", "mount", root=True)
@pytest.mark.parametrize("redis_elsewhere", [False, True])
def test_a_full_disk_stops_the_run_cleanly(maestro, held, small_disk, redis_url, redis_elsewhere):
    if redis_elsewhere:  # it can then record a command that failed for want of room
        maestro.env["MAESTRO_REDIS_URL"] = redis_url
    disk, inside = small_disk
    process, _, let_on = held(**inside)
    with (disk / "filler").open("wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
        while True:
            file.write(os.urandom(1) * 2**20)
    let_on()
    ran = maestro.finish(process)
    assert ran.code == 3 and "is full" in ran.err and "maestro resume" in ran.err, ran
    (disk / "filler").unlink()
    ran = maestro.finish(maestro.start("resume", "--json", **inside))
    assert ran.code == 0 and ran.attempts == {"T1": 1}, ran


@needs("unshare", "nsenter", "mount", root=True)
@pytest.mark.parametrize("gate", [False, True])
def test_a_check_that_runs_out_of_disk_blames_no_task(maestro, project, small_disk, redis_url, tmp_path, gate):
    """The room is there again as soon as the check's workspace is gone."""
    maestro.env["MAESTRO_REDIS_URL"], (_, inside) = redis_url, small_disk
    check = f"if test -s made.txt; then test -e {tmp_path}/room || head -c 300M /dev/zero > output; else exit 1; fi"
    config = SIMPLE | {"qa_gates": NO_TOOLS | {"build_check": gate, "commands": {"build_check": check}}}
    flags = maestro.flags(project.commit({"README": "x"}), MADE if gate else [task(run=check)], **config)
    ran = maestro.finish(maestro.start("run", *flags, **inside))
    assert ran.code == 3 and "is full" in ran.err, ran
    (tmp_path / "room").touch()
    ran = maestro.finish(maestro.start("resume", "--json", **inside))
    assert ran.code == 0 and ran.attempts == {"T1": 1}, ran


def test_one_seed_of_each_fault_changes_nothing(tmp_path_factory):
    calm, *disturbed = campaign(tmp_path_factory.mktemp("f"), range(len(FAULTS)))
    assert [problem for trial in (calm, *disturbed) for problem in trial.problems] == []
    assert [trial.fault.what for trial in disturbed] == list(FAULTS)
    assert calm.actions["EPOCH_COMMIT"] == 2 and calm.actions["ATTEMPT_END"] == 4
