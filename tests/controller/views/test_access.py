"""Who the dashboard lets in, and what it says to a request that is wrong."""

import json
import signal
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

pytestmark = pytest.mark.private_redis

SECRET = "Do it"  # the requirement of the `board` fixture


def asker(server):
    address = urlsplit(server.address)

    def ask(path, body=None, token=address.query.removeprefix("token="), **headers):  # noqa: B008
        connection = HTTPConnection(address.netloc, timeout=60)
        headers |= {"authorization": f"Bearer {token}"} if token else {}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    ask.token, ask.port = address.query.removeprefix("token="), address.port
    return ask


def test_no_data_and_no_action_without_the_token_or_from_another_site(maestro, dashboard, board, redis_url):
    ask = asker(dashboard("--redis-url", redis_url, "--allow-host", "maestro.test"))
    run = f"/api/runs/{board.run_id}"
    reads = ["/", "/api/runs", "/api/workers", run, "/static/../api/runs", "/static/%2e%2e/access.py"]
    reads += [f"{run}/{part}" for part in ("pulse", "log", "changes", "report", "transcripts/T1-a1")]
    requests = [(path, None) for path in reads]
    requests += [(path, "{}") for path in ("/api/runs", f"{run}/decide", f"{run}/cancel", f"{run}/resume")]
    requests += [(f"{run}/{action}", "{}") for action in ("tell", "continue", "update", "pr")]
    strangers = [
        {"token": ""},
        {"token": "é"},
        {"token": ask.token[:-1]},
        {"host": f"other.test:{ask.port}"},
        {"host": "127.0.0.1:1"},
        {"origin": "http://other.test"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ]
    for path, body in requests:
        for stranger in strangers:
            response = ask(path, body, **stranger)
            assert response.status in ((401, 403, 404) if path.startswith("/static") else (401, 403)), (path, stranger)
            assert SECRET not in response.text and board.run_id not in response.text
    assert not board.run().state.stopped

    for friend in ({}, {"host": "maestro.test"}, {"origin": f"http://127.0.0.1:{ask.port}"}):
        assert SECRET in ask(run, **friend).text
    policy = ask(f"/?token={ask.token}", token="").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert (maestro.home / "dashboard" / "token").stat().st_mode & 0o077 == 0

    taken = maestro("dashboard", "--redis-url", redis_url, "--port", ask.port)
    assert taken.code == 2 and "--port" in taken.err, taken
    renewed = asker(dashboard("--redis-url", redis_url, "--new-token"))
    assert (renewed(run, token=ask.token).status, renewed(run).status) == (401, 200)


def test_a_wrong_request_is_explained_and_a_long_log_is_paged(dashboard, board, redis_url):
    ask = asker(dashboard("--redis-url", redis_url))
    run = f"/api/runs/{board.run_id}"
    for path, body, cause in [
        ("/api/runs/nothing", None, "There is no run"),
        (f"{run}?epoch=7", None, "There is no epoch"),
        (f"{run}?epoch=x", None, "epoch"),
        (f"{run}/log?before=x", None, "before"),
        (f"{run}/changes?attempt=--output", None, "There is no attempt"),
        (f"{run}/decide", '{"id": "x", "decision": "PENDING"}', "decision"),
        (f"{run}/decide", '{"id": "x", "decision": "APPROVED"}', "There is no approval"),
        (f"{run}/resume", '{"max_cost": -1}', "max_cost"),
        ("/api/runs", "[", "JSON"),
        ("/api/runs", "[]", "object"),
        ("/api/runs", '{"requirement": "x", "repo": "~nobody-here/x"}', "There is no folder"),
        ("/api/runs", json.dumps({"requirement": "x" * 2**21}), "limit"),
    ]:
        response = ask(path, body)
        assert response.status == 400 and cause in json.loads(response.text)["error"], (path, response.text)

    board.write(lambda tx: [tx.log("CODE_WRITE", f"file{number}") for number in range(1200)])
    seen, before = [], ""
    while True:
        page = json.loads(ask(f"{run}/log?type=code&limit=550&before={before}").text)
        seen += [event["target"] for event in page["events"]]
        if not (before := page["before"]):
            break
    assert seen == [f"file{number}" for number in reversed(range(1200))]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_dashboard_that_is_ended_stops_the_private_server(dashboard, maestro, number):
    maestro.env.pop("MAESTRO_REDIS_URL", None)
    server, pid_file = dashboard(), maestro.home / "redis" / "redis.pid"
    assert asker(server)("/api/runs").status == 200 and pid_file.exists()
    server.send_signal(number)
    server.wait(60)
    assert not pid_file.exists()
