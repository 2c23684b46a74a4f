"""Real servers from conda-forge, inside the sandbox."""

import multiprocessing
import socket
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psutil
import pytest

from blackboard.errors import UsageError
from harness.environment.declared.description import DeclaredCommand, DeclaredEnvironment, DeclaredService, Fact
from harness.environment.project_environment import Environment
from harness.environment.services.catalog import declared_version, kind_of
from harness.environment.services.shell_services import apart_from, sandbox_for
from harness.environment.services.supply import supply
from harness.environment.shell import Shell
from harness.policy.gate_network import hosts_for_gates
from harness.policy.settings import Policy
from harness.sandbox.opened import OpenedSandbox
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import ServiceSettings
from tests.kit import has_ended, needs, wait_until

LOGIN = {"user": "shop", "password": 'it\'s "$secret"', "database": "my-orders"}


def service(name, source="config", **settings):
    return DeclaredService(settings=ServiceSettings(name=name, **settings), source=source)


def migration(command):
    return [DeclaredCommand(command=command, source="ci.yml")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def shell_with(tmp_path):
    def open_shell(*services, sandbox="bwrap", **declared):
        folder = tmp_path / uuid4().hex
        for name in ("tree", "scratch"):
            (folder / name).mkdir(parents=True)
        environment = Environment(tmp_path / "origin", declared=DeclaredEnvironment(services=services, **declared))
        sandbox = open_sandbox(sandbox) if isinstance(sandbox, str) else sandbox
        return Shell(sandbox, environment, folder / "tree", folder / "scratch")

    return open_shell


def said(shell, command, **options):
    result = shell.run(command, timeout=120, env={"PASSWORD": LOGIN["password"]}, **options)
    assert result.ok, result
    return result.output.split()


@pytest.mark.parametrize(
    ("name", "declared", "fetched"),
    [
        ("postgres", "16.2-alpine", "16"),
        ("postgresql", "9.6", "10"),
        ("pgvector", "pg17", "17"),
        ("postgresql", "latest", ""),
        ("mysql", "5.7", "8.0"),
        ("mysql", "8.0.36", "8.0"),
        ("mysql", "8.4", "8"),
        ("mariadb", "11", "8.0"),
        ("mongo", "4.2.1-bionic", "4"),
    ],
)
def test_the_nearest_release_is_chosen(name, declared, fetched):
    settings = ServiceSettings(name=name, version=declared)
    assert kind_of(settings).release(declared_version(settings)) == fetched


def test_a_service_that_cannot_be_had_is_named_and_an_error_only_if_the_config_asks_for_it(monkeypatch, tmp_path):
    sandbox = open_sandbox("bwrap")
    monkeypatch.setenv("MAESTRO_NO_DOWNLOAD", "1")
    supplied = supply([service("kafka", "compose.yml"), service("postgresql", "ci.yml", version="99")], sandbox)
    assert supplied.services == []
    assert "kafka (compose.yml)" in supplied.notices[0] and "postgresql=99" in supplied.notices[1]
    with pytest.raises(UsageError, match="kafka"):
        supply([service("kafka")], sandbox)


def test_declared_variables_reach_commands(shell_with):
    shell = shell_with(env={"SHOP": Fact(value="$(not run)", source="config")})
    assert said(shell, 'echo "$SHOP"') == ["$(not", "run)"]


def test_a_service_of_the_users_is_neither_supplied_nor_migrated():
    declared = DeclaredEnvironment(services=[service("postgresql"), service("redis")], migrations=migration("x"))
    assert apart_from(declared, ["localhost:8080"]) == declared
    assert apart_from(declared, ["localhost:5432"]) == DeclaredEnvironment(services=[service("redis")])


def test_gates_get_every_opened_port_and_only_the_hosts_that_all_agents_have():
    lists = {"a": ["localhost:5432", "shared.test", "own.test"], "b": ["shared.test"]}
    policy = Policy(agents={name: {"network": {"allow": hosts}} for name, hosts in lists.items()})
    assert hosts_for_gates(policy, ["a", "b"]) == ["localhost:5432", "shared.test"]


@pytest.mark.extended
def test_each_workspace_has_a_postgresql_of_its_own_that_keeps_its_data(shell_with):
    declared = service("postgresql", version="16", port=5544, aliases=["store"], **LOGIN)
    shells = [shell_with(declared, migrations=migration("psql -c 'create table t (n int)'")) for _ in range(2)]
    assert said(shells[0], "echo idle") == ["idle"] and not list(shells[0].scratch.rglob("PG_VERSION"))

    def use(number):
        shell = shells[number]
        assert shell.migrate(120).ok and shell.migrate(120).ok
        shell.services_at_once = bool(number)
        return said(shell, f"psql -qc 'insert into t values ({number})'; sleep 1; psql -h store -Atc 'table t'")

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(use, range(2))) == [["0"], ["1"]]
    assert shells[0].run("psql -c 'insert into t values (7)' -c 'select pg_sleep(60)'", timeout=5).stopped
    facts = "select sum(n), current_user, current_database(), current_setting('server_version_num')::int / 10000 from t"
    assert said(shells[0], f'psql -p 5544 -Atc "{facts}"') == ["7|shop|my-orders|16"]
    assert not [each for each in psutil.process_iter(["cmdline"]) if str(shells[0].scratch) in str(each.info)]


@pytest.mark.extended
def test_mysql_has_the_declared_user_and_database(shell_with):
    shell = shell_with(service("mariadb", **LOGIN))
    query = 'MYSQL_PWD=$PASSWORD mysql -N -u shop my-orders -e "{}"'.format
    said(shell, query("create table t (n int); insert into t values (3); create database test_orders"))
    assert said(shell, query("select n from t")) == ["3"]
    assert said(shell, query("select hour(convert_tz('2024-07-01 12:00', 'UTC', 'Europe/Paris'))")) == ["14"]
    assert not shell.run("mysql -u shop -e 'select 1'", timeout=120).ok


@pytest.mark.extended
def test_mongodb_has_the_declared_user(shell_with):
    shell = shell_with(service("mongodb", version="4.2", **LOGIN))
    query = "mongo --quiet -u shop -p \"$PASSWORD\" my-orders --eval '{}'".format
    said(shell, query("db.t.insertOne({n: 3})"))
    assert said(shell, query("db.t.findOne().n")) == ["3"]


@pytest.mark.extended
def test_redis_runs_in_every_sandbox(shell_with, engine):
    shell = shell_with(service("redis", version="7", **LOGIN), sandbox=engine)
    client = 'redis-cli -h redis --user shop --pass "$PASSWORD" --no-auth-warning'
    said(shell, f"{client} set n 3")
    assert said(shell, f"{client} get n") == ["3"]


@pytest.mark.extended
def test_with_no_sandbox_a_port_in_use_is_left_alone(shell_with):
    port = free_port()
    declared = service("postgresql", version="16", port=port)
    values = {"URL": f"postgresql://postgres:db@db:{port}/postgres", "DB_HOST": "db", "DB_NAME": "db"}
    env = {name: Fact(value=value, source="ci.yml") for name, value in values.items()}
    shell = shell_with(declared, sandbox="none", env=env)
    local = f"postgresql://postgres:db@localhost:{port}/postgres"
    assert said(shell, "echo $URL $DB_HOST $DB_NAME") == [local, "localhost", "db"]
    assert said(shell, "psql $URL -Atc 'select 1'") == ["1"]
    assert sandbox_for([declared], shell.sandbox) is shell.sandbox
    with socket.create_server(("127.0.0.1", port)):
        with pytest.raises(UsageError, match=f"port {port}"):
            shell.run("psql -Atc 'select 1'", timeout=120)
        assert sandbox_for([declared], shell.sandbox).confines


@pytest.mark.extended
def test_the_migration_step_gets_no_port_and_no_variable_of_the_users(shell_with):
    with socket.create_server(("127.0.0.1", 0)) as users:
        port = users.getsockname()[1]
        opened = OpenedSandbox(open_sandbox("bwrap"), [f"localhost:{port}"], {"URL": "theirs"})
        probe = f'echo "url=$URL"; echo > /dev/tcp/127.0.0.1/{port}'
        shell = shell_with(service("redis", version="7"), sandbox=opened, migrations=migration(probe))
        assert said(shell, probe) == ["url=theirs"]
        failure = shell.migrate(120)
    assert not failure.ok and "url=\n" in failure.output and "(ci.yml)" in failure.output


@pytest.mark.extended
@pytest.mark.parametrize("sandbox", ["bwrap", "none"])
def test_no_server_outlives_a_worker_that_is_killed(shell_with, sandbox):
    shell = shell_with(service("postgresql", version="16", port=free_port()), sandbox=sandbox)
    command = "psql -c 'select 1' && touch up && psql -c 'select pg_sleep(600)'"
    worker = multiprocessing.get_context("fork").Process(target=shell.run, args=(command,), kwargs={"timeout": 600})
    worker.start()
    wait_until((shell.tree / "up").exists)
    servers = [each for each in psutil.Process(worker.pid).children(recursive=True) if each.name() == "postgres"]
    worker.kill()
    worker.join()
    assert servers and wait_until(lambda: all(map(has_ended, servers)))


@needs("dockerd", root=True)
def test_postgresql_is_named_as_missing_in_a_container_of_roots(docker_host, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    supplied = supply([service("postgresql", "ci.yml", version="16")], open_sandbox("docker"))
    assert supplied.services == [] and "refuses to run as root" in supplied.notices[0]
