import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from blackboard.model.jobs import Approval
from blackboard.model.run import State
from controller.engine.notify import notify
from tests.kit import CALC, RIGHT, task, writes


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(500 if "broken" in self.path else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_a_run_tells_when_it_needs_a_person_and_when_it_ends(maestro, project, webhook, tmp_path):
    told = tmp_path / "told"
    maestro.env["HOOK"] = webhook.url
    ran = maestro.run(
        project.commit(CALC),
        [task(description=f"Double $(touch {tmp_path}/ran)")],
        agents={"backend_agent": writes({"calc.py": RIGHT})},
        policy={"backend_agent": {"human_gate": [{"action_pattern": "MODIFY calc.py"}]}},
        notify={"command": ["sh", "-c", f'echo "$MAESTRO_EVENT $MAESTRO_TEXT" >> {told}'], "webhook": "$HOOK"},
    )
    assert ran.code == 4, ran
    [asked] = webhook.heard
    assert maestro("approve", asked["approvals"][0]["id"]).code == 0 and maestro("resume").code == 0
    assert [each["event"] for each in webhook.heard] == ["needs_person", "done"]
    assert [line.split()[0] for line in told.read_text().splitlines()] == ["needs_person", "done"]
    assert webhook.heard[1]["branch"] == ran.json["branch"] and not (tmp_path / "ran").exists()


def test_each_piece_of_news_is_told_once(board, webhook):
    def change(**fields):
        board.write(lambda tx: tx.put(tx.run().model_copy(update=fields)))
        notify(board)
        notify(board)
        return [each["event"] for each in webhook.heard]

    assert change(settings={"notify": {"webhook": webhook.url}}, requirement="Ping <!channel>") == []
    board.write(lambda tx: tx.put(Approval(id="a", job="j", agent="planning_agent", question="Which?")))
    assert change() == ["needs_person"] and "Which?" in webhook.heard[0]["text"] and "<" not in webhook.heard[0]["text"]
    assert change(state=State.WAITING, resumes_at=State.PLAN, ended=1) == ["needs_person"]
    assert change(state=State.FAIL, ended=2) == ["needs_person", "failed"]


@pytest.mark.parametrize(
    "settings",
    [
        {"command": ["false"]},
        {"command": ["/no/program"]},
        {"webhook": "$HOOK/broken-SECRET"},
        {"webhook": "file:SECRET"},
    ],
)
def test_a_failure_to_tell_is_logged_and_harms_nothing(board, webhook, monkeypatch, settings):
    monkeypatch.setenv("HOOK", webhook.url)
    board.write(lambda tx: tx.put(tx.run().model_copy(update={"settings": {"notify": settings}, "state": State.DONE})))
    notify(board)
    [event] = [event for event in board.events() if event.action_type == "NOTIFY"]
    assert event.status == "failed" and event.error and "SECRET" not in event.error
