import json
import subprocess
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from quotes.client import Client, RateLimited
from quotes.portfolio import value

SERVE = """
import { readFileSync } from "node:fs";
import { createApp } from "./server/app.mjs";
const now = () => Number(readFileSync(process.argv[1], "utf8"));
const server = createApp({ limit: 2, windowMs: 10000, now }).listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


@pytest.fixture
def server(tmp_path):
    (clock := tmp_path / "clock").write_text("1234")
    slept = []

    def sleep(seconds):
        slept.append(seconds)
        clock.write_text(str(int(clock.read_text()) + round(seconds * 1000)))

    with subprocess.Popen(["node", "--input-type=module", "-e", SERVE, clock], stdout=subprocess.PIPE) as process:
        yield SimpleNamespace(base=f"http://127.0.0.1:{int(process.stdout.readline())}", sleep=sleep, slept=slept)
        process.kill()


def get(url, key=None):
    try:
        response = urlopen(Request(url, headers={"X-Api-Key": key} if key else {}), timeout=60)
    except HTTPError as error:
        response = error
    return response.status, json.load(response), response.headers["X-RateLimit-Remaining"], response.headers["Retry-After"]


def test_keys(server):
    assert get(f"{server.base}/quotes/OAK")[:2] == (401, {"error": "no key"})
    assert [get(f"{server.base}/health")[0] for _ in range(3)] == [200] * 3
    assert [get(f"{server.base}/quotes/OAK", key)[2] for key in "aab"] == ["1", "0", "1"]


def test_the_window(server):
    url = f"{server.base}/quotes/ASH"
    assert [get(url, "a")[0] for _ in range(2)] == [404, 404]
    server.sleep(7.9)
    assert get(url, "a") == (429, {"error": "slow down"}, "0", "3")
    server.sleep(2.1)
    assert get(url, "a")[:3] == (404, {"error": "unknown symbol"}, "1")


def test_the_client_waits(server):
    client = Client(server.base, "a", sleep=server.sleep)
    assert client.remaining is None
    assert value(client, {"OAK": 2, "ELM": 1, "FIR": 1, "ASH": 1}) == (2909, ["ASH"])
    assert (server.slept, client.remaining) == ([10], 0)


def test_the_client_gives_up(server):
    slept = []
    client = Client(server.base, "a", retries=1, sleep=slept.append)
    assert value(client, {"ASH": 1, "ELM": 1, "OAK": 1, "FIR": 1}) == (310, ["ASH", "OAK", "FIR"])
    assert slept == [10]
    with pytest.raises(RateLimited) as caught:
        client.quote("OAK")
    assert caught.value.retry_after == 10
