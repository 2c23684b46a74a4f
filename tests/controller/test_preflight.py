"""Runs on projects whose tests need something: preflight, the set-up agent, services and opened ports."""

import shlex
import socket

import pytest

from controller.demo.scripted_model import call
from knowledge_sources.settings import Settings
from knowledge_sources.setup_agent.proposal import SetupProposal
from tests.kit import CALC, FINISH, RIGHT, task, writes

WRITE = call("write_file", path="calc.py", content=RIGHT)
NEEDS_MODE = CALC | {"tests/conftest.py": "import os\n\nMODE = os.environ['SHOP_MODE']\n"}
FIXES = {"backend_agent": writes({"calc.py": RIGHT})}


def results(model):
    return [request["messages"][-1]["content"] for request in model.requests[1:]]


def test_tests_that_cannot_run_stop_the_run_before_any_model_is_called(maestro, project, scripted):
    model = scripted({"": [WRITE, FINISH]})
    files = {"pyproject.toml": CALC["pyproject.toml"] + "dependencies = []\n", "tests/conftest.py": "import absent\n"}
    ran = maestro.run(project.commit(CALC | files), [task()])
    assert (ran.code, model.requests) == (2, []), ran
    assert "cannot be run" in ran.err and "absent" in ran.err


def test_agents_start_while_the_bases_suite_still_runs_and_it_runs_once(maestro, project, tmp_path):
    """The base's last test ends only once an agent has started, so it must not take the one agent's place."""
    slow = (
        "import pathlib\nimport time\n\nimport calc\n\n\ndef test_slow():\n"
        f"    folder = pathlib.Path({str(tmp_path)!r})\n"
        "    with (folder / 'runs').open('a') as runs:\n"
        "        print('NotImplemented' in pathlib.Path(calc.__file__).read_text(), file=runs)\n"
        "    while not (folder / 'started').exists():\n        time.sleep(0.05)\n"
    )
    with_base_done = f"touch {tmp_path}/started; sleep 2; printf %s {shlex.quote(RIGHT)} > calc.py"
    agents = {"backend_agent": {"command": ["sh", "-c", with_base_done]}}
    project.commit(CALC | {"tests/test_slow.py": slow})
    ran = maestro.run(project, [task()], agents=agents, sandbox="none", workers=1)
    assert ran.code == 0, ran
    assert (tmp_path / "runs").read_text().split()[:2] == ["True", "False"]  # on the old code, then on the new


@pytest.mark.parametrize("conftest", ["import time\n\ntime.sleep(3600)\n", "import absent\n"], ids=["hang", "broken"])
def test_a_missing_key_is_the_cause_whatever_the_tests_do_meanwhile(maestro, project, scripted, conftest):
    model = scripted({})
    agents = {"backend_agent": {"model": "anthropic/some-model"}, "setup_agent": {}}
    ran = maestro.run(project.commit(CALC | {"tests/conftest.py": conftest}), [task()], agents=agents)
    assert ran.code == 2 and "ANTHROPIC_API_KEY" in ran.err and not model.requests, ran
    assert not maestro.events("RUN_READY")


def test_the_setup_agents_settings_count_once_they_work_and_are_kept(maestro, project, scripted):
    def submit(**settings):
        return call("submit_settings", settings=settings)

    steps = [
        (submit(env={"SHOP_MODE": "1"}, test_command="pytest --deselect tests/test_double.py"), "leave tests out"),
        (submit(env={"SHOP_MODE": "1"}, test_command="pytest tests/test_add.py"), "tests/test_double.py"),
        (submit(env={"OTHER": "1"}), "SHOP_MODE"),
    ]
    model = scripted({"": [*(reply for reply, _ in steps), submit(env={"SHOP_MODE": "test"})]})
    project.commit(NEEDS_MODE)
    for _ in ("found", "kept"):
        ran = maestro.run(project, [task()], agents=FIXES | {"setup_agent": {}})
        assert ran.code == 0 and "SHOP_MODE: test" in ran.err, ran
        assert len(model.requests) == 4
    assert "SHOP_MODE" in model.requests[0]["messages"][1]["content"]
    assert [expected in result for (_, expected), result in zip(steps, results(model), strict=True)] == [True] * 3


def test_a_setup_agent_that_gives_up_stops_the_run_with_both_causes(maestro, project, scripted):
    scripted({"": [call("give_up", reason="It needs a licence server.")]})
    ran = maestro.run(project.commit(NEEDS_MODE), [task()], agents=FIXES | {"setup_agent": {}})
    assert ran.code == 2 and "SHOP_MODE" in ran.err and "licence server" in ran.err, ran


@pytest.mark.parametrize(
    ("proposal", "allowed"),
    [
        ({"test_command": "cd api && python -m pytest -q tests"}, True),
        ({"test_command": "python manage.py test --settings=site.test"}, True),
        ({"test_command": "python -m pytest -m 'not slow'"}, False),
        ({"test_command": "npx jest --testPathIgnorePatterns=db"}, False),
        ({"test_command": "coverage run -m pytest"}, True),
        ({"test_command": "python -m unittest tests.test_shop"}, True),
        ({"test_command": "python -m unittest tests.UserCase.test_avatar"}, False),
        ({"test_command": "pytest tests.py::test_one"}, False),
        ({"test_command": "npx mocha -f easy"}, False),
        ({"env": {"NODE_OPTIONS": "--test-name-pattern=easy"}}, False),
        ({"env": {"NODE_OPTIONS": "--openssl-legacy-provider"}}, True),
        ({"test_command": "rm tests/test_db.py; pytest"}, False),
        ({"test_command": "PYTEST_ADDOPTS=-kfast pytest"}, False),
        ({"env": {"PYTEST_ADDOPTS": "-k fast"}}, False),
        ({"env": {"https_proxy": "http://elsewhere.test"}}, False),
    ],
)
def test_a_proposal_may_not_leave_tests_out(proposal, allowed):
    assert (SetupProposal(**proposal).objection(Settings()) == "") == allowed


@pytest.mark.parametrize(
    "proposal", [{"tools": ["other::jq"]}, {"tools": ["https://elsewhere.test/jq.conda"]}, {"setup_hosts": ["*"]}]
)
def test_a_proposal_cannot_name_a_host(proposal):
    with pytest.raises(ValueError, match="1 validation error"):
        SetupProposal(**proposal)


def test_the_users_settings_win_over_a_proposal():
    proposal = SetupProposal(env={"A": "agent", "B": "agent"}, services=["redis"])
    settings = proposal.under(Settings(env={"A": "user"}, services=[]))
    assert (settings.env, settings.services) == ({"A": "user", "B": "agent"}, [])


def test_a_port_that_the_user_opens_reaches_the_gates(maestro, project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        conftest = f"import socket\n\nsocket.create_connection(('localhost', {port})).close()\n"
        policy = {"backend_agent": {"network": {"allow": [f"localhost:{port}"]}}}
        ran = maestro.run(project.commit(CALC | {"tests/conftest.py": conftest}), [task()], agents=FIXES, policy=policy)
    assert ran.code == 0, ran


@pytest.mark.parametrize("name", ["gatekeeper", "preflight"])
def test_an_agent_cannot_take_a_knowledge_sources_name(maestro, project, name):
    ran = maestro.run(project.commit(CALC), [task()], agents=FIXES | {name: {}})
    assert ran.code == 2 and f"cannot be named {name}" in ran.err, ran


WORKFLOW = """
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      db:
        image: postgres:16
        env: {POSTGRES_USER: shop, POSTGRES_PASSWORD: shop, POSTGRES_DB: orders}
        ports: ["5432:5432"]
      search: {image: "elasticsearch:8.1.0"}
    env: {DATABASE_URL: "postgresql://shop:shop@localhost/orders"}
    steps:
      - run: psql "$DATABASE_URL" -f migrations/schema.sql
      - run: pytest
"""
TEST_FRESH = """import subprocess


def test_the_table_starts_empty():
    command = "psql $DATABASE_URL -qAt -c 'insert into t values (1)' -c 'select count(*) from t'"
    assert subprocess.getoutput(command) == "1"
"""


@pytest.mark.extended
def test_a_run_has_the_workflows_database_and_an_agent_can_ask_for_more(maestro, project, scripted, shared_home):
    (maestro.home / "programs").symlink_to(shared_home / "programs")
    (shared_home / "programs").mkdir(exist_ok=True)
    files = {".github/workflows/ci.yml": WORKFLOW, "migrations/schema.sql": "create table t (n int);\n"}
    project.commit(CALC | files | {"tests/test_fresh.py": TEST_FRESH})
    count = call("run", command="psql -Atc 'select 40 + count(*) from t'")
    uses_redis = "import subprocess\n\n\ndef test_it():\n    assert subprocess.getoutput('redis-cli ping') == 'PONG'\n"
    steps = [
        (call("run", command="psql -c 'insert into t values (1), (2)'"), "postgresql 16 on localhost:5432"),
        (count, "42"),
        (call("request_environment", reason="To cache totals", service="redis=7"), "localhost:6379"),
        (count, "made afresh.]\n40"),
        (call("write_file", path="tests/test_cache.py", content=uses_redis), ""),
    ]
    model = scripted({"": [*(reply for reply, _ in steps), WRITE, FINISH]})
    waiting = maestro.run(project, [task()])
    assert waiting.json["state"] == "WAITING" and "elasticsearch (.github/workflows/ci.yml)" in waiting.err, waiting
    (request,) = maestro.events("APPROVAL_REQUEST")
    assert maestro("approve", request.target).code == 0
    ran = maestro("resume", "--json")
    assert ran.code == 0, ran
    for (_, expected), result in zip(steps, results(model), strict=False):
        assert expected in result
