"""Contracts in whole runs, through the real command. The model is scripted."""

import sys

import pytest
import yaml

from blackboard.model.contracts import Contract
from blackboard.model.run import Attempt
from controller.demo.scripted_model import call
from tests.kit import task, wait_until, writes

pytestmark = pytest.mark.extended

APP = "from fastapi import FastAPI\n\napp = FastAPI()\n"
TOTAL = '\n\n@app.get("/orders/{id}/total")\ndef total(id: str):\n    return {"cents": 250}\n'
FINISH = call("finish", summary="ok")
TASKS = [task("API", scope=["api/**", "tests/api/**"]), task("UI", "frontend_agent", scope=["ui/**", "tests/ui/**"])]
ENDPOINT = {
    "path": "/orders/{id}/total",
    "response": {"cents": "int"},
    "examples": [{"params": {"id": "A1"}, "response": {"cents": 250}}],
}
ORDERS = {"id": "C1", "owner": "backend_agent", "consumers": ["frontend_agent"], "schema": {"endpoints": [ENDPOINT]}}


def provider(field="cents", value=250):
    test = f'from api.main import total\n\n\ndef test_total():\n    assert total("A1")["{field}"]\n'
    return {"api/main.py": APP + TOTAL.replace('"cents": 250', f'"{field}": {value}'), "tests/api/test_total.py": test}


def consumer(path="/orders/{id}/total", field="cents"):
    """Its own test passes whatever the path is, as a test with a mock does."""
    page = f'import httpx\n\n\ndef page(id):\n    return httpx.get(f"http://localhost:8000{path}").json()["{field}"]\n'
    test = (
        "import httpx\n\nfrom ui.page import page\n\n\ndef test_page(monkeypatch):\n"
        f'    monkeypatch.setattr(httpx, "get", lambda _: httpx.Response(200, json={{"{field}": 5}}))\n'
        '    assert page("A1") == 5\n'
    )
    return {"ui/page.py": page, "tests/ui/test_page.py": test}


def written(files):
    return [call("write_file", path=path, content=content) for path, content in files.items()]


def asked_by(model, task):
    return [str(each["messages"]) for each in model.requests if f"Your task: {task}" in str(each["messages"][:2])]


@pytest.fixture
def shop(project):
    """With the tests' own environment as its own, since that has FastAPI."""
    manifest = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["fastapi", "httpx"]\n'
    manifest += '[tool.pytest.ini_options]\naddopts = "--disable-plugin-autoload"\n'  # ours take seconds to load
    (project.root / ".venv").symlink_to(sys.prefix)
    return project.commit({"pyproject.toml": manifest, ".gitignore": ".venv\n", "api/main.py": APP})


def test_a_call_that_no_route_serves_sends_back_the_consumer_alone(maestro, shop, scripted):
    model = scripted(
        {
            "Your task: API": [*written(provider()), FINISH],
            "which no route serves": [*written(consumer()), FINISH],
            "Your task: UI": [*written(consumer("/order/{id}/total")), FINISH],
        }
    )
    ran = maestro.run(shop, TASKS, contracts=[ORDERS])
    assert (ran.code, ran.json["epochs"], ran.attempts) == (0, 2, {"API": 1, "UI": 2}), ran
    assert len(asked_by(model, "API")) == 3  # its two files and `finish`, once
    feedback = asked_by(model, "UI")[-1]
    assert "ui/page.py:5 calls GET /order/{id}/total" in feedback
    assert "GET /orders/{id}/total (api/main.py:6)" in feedback
    assert [each.note for each in maestro.events("ROLLBACK")] == ["sent back: UI"]
    with maestro.board() as board:
        own = board.get(Attempt, "UI-a1").inspection.gates
        assert next(gate.status for gate in own if gate.name == "test_runner") == "passed"


def test_with_no_contract_a_consumer_that_keeps_its_wrong_path_never_reaches_done(maestro, shop):
    agents = {"backend_agent": writes(provider()), "frontend_agent": writes(consumer("/order/{id}/total"))}
    ran = maestro.run(shop, TASKS, agents=agents, max_retries=0)
    assert (ran.code, ran.json["state"], ran.attempts["API"]) == (1, "FAIL", 1), ran
    assert "UI [contracts] ui/page.py:5" in ran.json["reason"]


def test_a_working_consumer_asks_for_a_change_and_ends_on_the_breaking_version(maestro, shop, scripted):
    second = {"endpoints": [{"path": "/orders/{id}/total", "response": {"total_cents": "int"}}]}

    def after(task, words, answer):
        def reply(request):
            wait_until(lambda: any(words in each for each in asked_by(model, task)))
            return answer

        return reply

    look = call("read_file", path="api/main.py")
    model = scripted(
        {
            "Your task: API": [
                after("UI", "will be told", look),
                call("write_contract", id="C1", definition=second, change="Name the total"),
                *written(provider("total_cents")),
                FINISH,
            ],
            "Your task: UI": [
                call("request_contract_change", id="C1", change="Call it total_cents"),
                after("API", "is now at version 2", look),
                *written(consumer(field="total_cents")),
                FINISH,
            ],
        }
    )
    ran = maestro.run(shop, TASKS, contracts=[ORDERS])
    assert (ran.code, ran.json["epochs"], ran.attempts) == (0, 1, {"API": 1, "UI": 1}), ran
    assert "frontend_agent asks for a change to your contract C1: Call it total_cents" in asked_by(model, "API")[1]
    assert ["cents is missing" in each for each in asked_by(model, "UI")[:3]] == [False, False, True]
    with maestro.board() as board:
        contract = board.get(Contract, "C1")
    assert (contract.version, contract.consumers, contract.status) == (2, {"frontend_agent": 2}, "STABLE")
    assert contract.changelog[-1].breaking

    assert maestro("contracts", "save", "--run", ran.json["run_id"], "--repo", shop.root).code == 0
    (saved,) = yaml.safe_load((shop.root / ".maestro/contracts.yaml").read_text())["contracts"]
    assert (saved["version"], saved["schema"]) == (2, second)


def test_an_owner_goes_back_for_a_changed_interface_and_for_a_failed_example(maestro, shop):
    agents = {
        "backend_agent": writes(provider("amount"), provider(value=25), provider()),
        "frontend_agent": writes(consumer()),
    }
    ran = maestro.run(shop, TASKS, contracts=[ORDERS], agents=agents)
    assert (ran.code, ran.attempts) == (0, {"API": 3, "UI": 1}), ran
    renamed, wrong = (each.error for each in maestro.events("VALIDATION") if each.status == "failed")
    assert "the response field cents is missing" in renamed
    assert "must first publish version 2" in renamed
    assert 'GET /orders/A1/total gave 200 {"cents":25}, not {"cents": 250}' in wrong


def test_of_two_overlapping_contracts_the_second_is_refused(maestro, project, scripted):
    def publish(id):
        return call("write_contract", id=id, definition={"messages": [{"channel": "paid"}]}, change="New")

    def second(request):
        wait_until(lambda: len(asked_by(model, "A")) > 1)
        return publish("Theirs")

    model = scripted(
        {
            "Your task: A": [publish("Ours"), *written({"a.txt": "a"}), FINISH],
            "Your task: B": [second, *written({"b.txt": "b"}), FINISH],
        }
    )
    tasks = [task("A", scope=["a.txt"], run="test -f a.txt"), task("B", "frontend_agent", scope=["b.txt"])]
    ran = maestro.run(project.commit({"README": "x"}), tasks)
    assert ran.code == 0, ran
    assert "backend_agent wrote Ours, which has the message paid, first, for task A" in asked_by(model, "B")[1]
    with maestro.board() as board:
        assert [each.id for each in board.all(Contract)] == ["Ours"]


def test_the_planner_sees_the_routes_that_exist(maestro, shop, scripted):
    model = scripted({"": [call("submit_plan", tasks=[task(checks=["true"])])]})
    ran = maestro("run", "Add tax to order totals", "--plan-only", *maestro.flags(shop.commit(provider())))
    assert "GET /orders/{id}/total (api/main.py:6) response {cents}" in str(model.requests[0]["messages"]), ran
