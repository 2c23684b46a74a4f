"""What cannot work gets one clear message and no traceback, before any money is spent."""

import pytest

from controller.demo.scripted_model import HttpError
from tests.kit import CALC, task


def test_no_model(maestro, project):
    ran = maestro("run", "Do it", "--repo", project.commit(CALC).root)
    assert ran.code == 2 and "--model" in ran.err, ran


def test_a_folder_that_is_no_repository(maestro, tmp_path):
    ran = maestro("run", "Do it", "--repo", tmp_path, "--model", "openai/x")
    assert ran.code == 2 and "not a git repository" in ran.err, ran


def test_a_repository_with_no_commits(maestro, project):
    ran = maestro("run", "Do it", "--repo", project.root, "--model", "openai/x")
    assert ran.code == 2 and "no commits" in ran.err, ran


def test_an_unreachable_redis_is_named_without_its_password(maestro, project, tmp_path):
    url = f"unix://:hunter2@{tmp_path}/absent.sock"
    ran = maestro("run", "Do it", "--repo", project.commit(CALC).root, "--model", "openai/x", "--redis-url", url)
    assert ran.code == 3 and "Cannot reach Redis" in ran.err and "hunter2" not in ran.err, ran


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([task("A", dependencies=["B"]), task("B", dependencies=["A"])], "cycle"),
        ([task("A", children=[task("B", dependencies=["A"])])], "cycle"),
        ([task("A", dependencies=["Z"])], "unknown dependency 'Z'"),
        ([task("A", "backend_agnet")], "Did you mean 'backend_agent'"),
        ([task("A"), task("A")], "used 2 times"),
    ],
)
def test_an_invalid_plan(maestro, project, scripted, tasks, message):
    model = scripted({})
    ran = maestro.run(project.commit(CALC), tasks)
    assert ran.code == 2 and message in ran.err and not model.requests, ran


def test_a_missing_key_of_any_agent_stops_the_run_before_the_planner_is_called(maestro, project, scripted):
    model = scripted({})
    ran = maestro.run(project.commit(CALC), text="Do it", agents={"frontend_agent": {"model": "anthropic/some-model"}})
    assert ran.code == 2 and "ANTHROPIC_API_KEY" in ran.err and not model.requests, ran
    assert project.git("branch", "--list", "maestro/*") == ""


def test_a_refused_key_is_not_retried(maestro, project, scripted):
    model = scripted({"": [HttpError(401, "Incorrect API key provided")]})
    ran = maestro.run(project.commit(CALC), text="Do it")
    assert ran.code == 2 and "refused the key" in ran.err and len(model.requests) == 1, ran


def test_a_money_cap_needs_a_known_price(maestro, project, scripted):
    model = scripted({})
    ran = maestro.run(project.commit(CALC), text="Do it", max_cost=1)
    assert ran.code == 2 and "price" in ran.err and not model.requests, ran


@pytest.mark.private_redis
def test_a_missing_program_is_not_fetched_where_that_is_forbidden(maestro, tmp_path):
    maestro.env |= {"PATH": str(tmp_path), "MAESTRO_NO_DOWNLOAD": "1"}
    ran = maestro("status")
    assert ran.code == 3 and "redis-server is not on PATH" in ran.err, ran
