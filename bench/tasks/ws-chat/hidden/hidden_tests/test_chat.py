import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from urllib.parse import quote, urlencode

import pytest
from websockets import ConnectionClosed
from websockets.sync.client import connect

LINES = "[...document.querySelectorAll('#messages li')].map((each) => each.textContent)"


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


class World(ExitStack):
    def start(self, *command):
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.callback(process.kill)
        return process

    def server(self, port=0):
        if not port:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                port = probe.getsockname()[1]
        self.latest = self.start(sys.executable, "-m", "chat", "--port", str(port), "--redis", self.redis)
        assert self.latest.stdout.readline().strip() == "ready"
        return port

    def join(self, port, room, name):
        client = self.enter_context(connect(f"ws://127.0.0.1:{port}/rooms/{quote(room, safe='')}?name={quote(name)}"))
        frame = hear(client)
        assert frame["type"] == "history"
        return client, frame["messages"]


@pytest.fixture
def world(tmp_path_factory):
    address = tmp_path_factory.mktemp("r") / "s"
    with World() as world:
        world.start("redis-server", "--port", "0", "--unixsocket", address, "--save", "", "--loglevel", "warning")
        until(address.exists)
        world.redis = f"unix://{address}"
        yield world


def say(client, text):
    client.send(json.dumps({"type": "say", "text": text}))


def hear(client):
    return json.loads(client.recv(timeout=30))


def test_rooms_are_apart_and_bad_frames_are_answered(world):
    port = world.server()
    (first, history), (second, _), (apart, _) = (world.join(port, *each) for each in (("a", "é&1"), ("a", "u2"), ("b", "u3")))
    for text in (" ", "x" * 501, 7):
        say(first, text)
        assert hear(first) == {"type": "error", "error": "bad text"}
    for raw in ("{", "[]", '{"type": "shout"}'):
        first.send(raw)
        assert hear(first) == {"type": "error", "error": "bad frame"}
    say(first, " hello ")
    assert hear(first) == hear(second) == {"type": "message", "message": {"id": 1, "name": "é&1", "text": "hello"}}
    say(apart, "x" * 500)
    assert (history, hear(apart)["message"]) == ([], {"id": 1, "name": "u3", "text": "x" * 500})
    for path in ("/rooms/a", "/other?name=u1"):
        with pytest.raises(ConnectionClosed) as caught, connect(f"ws://127.0.0.1:{port}{path}") as refused:
            refused.recv(timeout=30)
        assert caught.value.rcvd.code == 4400


def test_two_servers_share_a_room(world):
    ports = world.server(), world.server()
    clients = [world.join(port, "a", f"u{port}")[0] for port in ports]
    for number in range(60):
        say(clients[number % 2], str(number))
    heard = [[hear(client)["message"] for _ in range(60)] for client in clients]
    assert heard[0] == heard[1] and [message["id"] for message in heard[0]] == list(range(1, 61))
    assert world.join(ports[0], "a", "late")[1] == heard[0][10:]


def test_the_page_through_a_restart(world):
    port, room = world.server(), "a/b c"
    other, _ = world.join(port, room, "u2")
    say(other, "<b>old</b>")
    hear(other)
    query = urlencode({"server": f"ws://127.0.0.1:{port}", "room": room, "name": "u&1"})
    page = world.start("node", "hidden_tests/page.mjs", f"http://localhost/index.html?{query}")

    def ask(expression):
        print(expression, file=page.stdin, flush=True)
        return json.loads(page.stdout.readline())

    def reads(id, text):
        until(lambda: ask(f"document.getElementById('{id}').textContent") == text)

    def submit(text):
        ask(f"document.getElementById('text').value = '{text}'; void document.getElementById('send').requestSubmit()")

    ask("0")
    reads("status", "online")
    submit("new")
    assert hear(other)["message"] == {"id": 2, "name": "u&1", "text": "new"}
    assert ask("document.getElementById('text').value") == ""
    submit("x" * 501)
    reads("error", "bad text")
    world.latest.kill()
    reads("status", "offline")
    world.server(port)
    reads("status", "online")
    submit("again")
    until(lambda: ask(LINES) == ["u2: <b>old</b>", "u&1: new", "u&1: again"])
