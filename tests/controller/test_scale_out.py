"""Many runs, many hosts."""

import subprocess
from contextlib import ExitStack

import psutil
import pytest

from blackboard.coordination.presence import Presence, announced, present
from blackboard.model.jobs import Job, JobStatus
from blackboard.model.run import SHARED_POOL, Run
from blackboard.store.board import Blackboard, create_run
from controller.engine.dispatch import Dispatcher
from knowledge_sources.runtime.queues import open_queue
from knowledge_sources.settings import Settings
from tests.kit import MAESTRO, NO_TOOLS, needs, task, wait_until, writes

pytestmark = pytest.mark.extended

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def dispatcher_of(redis, id, jobs, workers=8):
    board, settings = Blackboard(redis, id), Settings(workers=workers).model_dump(mode="json")
    board.write(lambda tx: create_run(tx, Run(id=id, requirement="", repo="", base="", head="", settings=settings)))
    queued = [Job(id=f"j{n}", source="backend_agent", subject="", queue="agents") for n in range(jobs)]
    board.write(lambda tx: tx.put_all(queued))
    return Dispatcher(board, board.run())


def take(redis, status, queue="agents"):
    """As a worker does. Returns the run whose turn it was."""
    queue = open_queue(redis, SHARED_POOL, queue)
    if queue.is_empty():
        return None
    run, job = queue.fetch_job(queue.pop_job_id()).args
    board = Blackboard(redis, run)
    redis.set(board.key(f"lease:job:{job}"), "held")
    board.write(lambda tx: setattr(tx.get(Job, job), "status", status))
    return run


@pytest.mark.parametrize(
    ("workers", "status", "turns"),
    [(8, JobStatus.DONE, "large small large small large large"), (2, JobStatus.RUNNING, "large small large small")],
)
def test_runs_take_turns_and_none_has_more_agents_than_it_asked_for(redis, workers, status, turns):
    dispatchers, taken = [dispatcher_of(redis, "large", 50, workers), dispatcher_of(redis, "small", 2)], []
    with announced(redis, Presence(service="worker")):
        for _ in range(6):
            for dispatcher in dispatchers:
                dispatcher.reconcile_jobs()
            taken.append(take(redis, status))
    assert " ".join(filter(None, taken)) == turns


def test_a_job_reaches_a_worker_that_is_limited_to_its_role_and_the_log_says_when_there_is_none(redis):
    dispatcher = dispatcher_of(redis, "run", 1)
    with announced(redis, Presence(service="worker", roles=["review_agent"])):
        dispatcher.reconcile_jobs()
    assert "No worker takes backend_agent" in Blackboard(redis, "run").events()[-1].note
    assert not take(redis, JobStatus.DONE, "review_agent")
    with announced(redis, Presence(service="worker", roles=["backend_agent"])):
        dispatcher.reconcile_jobs()
    assert take(redis, JobStatus.DONE, "backend_agent") == "run"


def test_a_standby_takes_over_a_worker_drains_and_cancel_reaches_into_it(maestro, project, redis, redis_url, tmp_path):
    maestro.env["MAESTRO_REDIS_URL"] = redis_url
    project.commit({"README": "x"})

    def submit(name):
        script = f"echo $$ > {tmp_path}/{name}; until test -e {tmp_path}/go; do sleep 0.1; done; echo 1 > made.txt"
        config = {"agents": {"backend_agent": {"command": ["sh", "-c", script]}}, "qa_gates": NO_TOOLS}
        ran = maestro("submit", *maestro.flags(project, [task(run="test -s made.txt")], sandbox="none", **config))
        pid = wait_until(lambda: (tmp_path / name).exists() and (tmp_path / name).read_text())
        return Blackboard(redis, ran.json["run_id"]), int(pid)

    first = maestro.start("serve", **QUIET)
    agents, _ = (maestro.start("worker", "--role", role, **QUIET) for role in ("agents", "gates"))
    (kept, _), (cancelled, command) = submit("kept"), submit("cancelled")
    maestro.start("serve", **QUIET)
    assert maestro("cancel", cancelled.run_id).code == 0
    wait_until(lambda: not psutil.pid_exists(command))

    first.kill()
    agents.terminate()
    wait_until(lambda: any(each.draining for each in present(redis)))
    (tmp_path / "go").touch()
    assert agents.wait(120) == 0
    wait_until(lambda: kept.run().state.stopped)
    assert kept.run().state == "DONE" and kept.get(Job, "T1-a1").claims == 1
    assert project.on(kept.run().branch, "made.txt") == "1\n"


@needs("unshare", "nsenter", "ip", "mount", "openssl", root=True)
def test_a_run_finishes_on_hosts_that_share_only_a_redis_with_tls_and_a_password(maestro, project, tmp_path):
    certificate, key, hosts = tmp_path / "redis.crt", tmp_path / "redis.key", []
    subprocess.run(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=redis "
        f"-addext subjectAltName=IP:10.0.0.1 -out {certificate} -keyout {key}",
        shell=True,
        check=True,
        capture_output=True,
    )
    maestro.env["MAESTRO_REDIS_URL"] = f"rediss://:word@10.0.0.1:6379/0?ssl_ca_certs={certificate}"

    def on(host, script):
        subprocess.run(["nsenter", "--net", "--target", str(host.pid), "sh", "-ec", script], check=True)

    def start_host(command):
        """With a network of its own, an empty home, and no sight of the repository. The first holds the switch."""
        hide = f"mount -t tmpfs none {maestro.home} && mount -t tmpfs none {project.root} && cd {maestro.home}"
        host = maestro.start(
            f"{hide} && echo && read go && exec {command} > /dev/null",
            program=["unshare", "--net", "--mount", "sh", "-c"],
            stdin=subprocess.PIPE,
            stderr=stack.enter_context((tmp_path / f"{len(hosts)}.log").open("w")),
        )
        assert host.stdout.readline()
        hosts.append(host)
        if (n := len(hosts)) == 1:
            on(host, "ip link add eth0 type bridge")
        else:
            on(hosts[0], f"ip link add v{n} type veth peer name eth0 netns {host.pid}; ip link set v{n} up master eth0")
        on(host, f"ip address add 10.0.0.{n}/24 dev eth0; ip link set eth0 up; ip link set lo up")
        print(file=host.stdin, flush=True)

    def user(*arguments):
        inside = ["nsenter", "--net", "--target", str(hosts[0].pid), MAESTRO]
        return maestro.finish(maestro.start(*arguments, program=inside))

    with ExitStack() as stack:
        tls = f"--tls-port 6379 --tls-cert-file {certificate} --tls-key-file {key} --tls-auth-clients no"
        start_host(f"redis-server --port 0 {tls} --requirepass word")
        on(hosts[0], "for i in $(seq 600); do ss -ltn | grep -q 6379 && exit; sleep 0.1; done; exit 1")
        for command in ("serve", "worker --role agents", "worker --role gates"):
            start_host(f"{MAESTRO} {command}")
        config = {"agents": {"backend_agent": writes({"made.txt": "1"})}, "qa_gates": NO_TOOLS}
        flags = maestro.flags(project.commit({"README": "x"}), [task(run="cat README made.txt")], **config)
        branch = user("submit", *flags).json["branch"]
        wait_until(lambda: "run_stopped" in (tmp_path / "1.log").read_text(), 300)
    assert branch not in project.git("branch")
    fetched = user("resume", "--json")
    assert fetched.code == 0 and project.on(branch, "made.txt") == "1", fetched
    assert "T1-a1" in (tmp_path / "2.log").read_text() and "check-1" in (tmp_path / "3.log").read_text()
