import os
import signal
import subprocess
import sys

import psutil
import pytest

from blackboard.server.connection import connect
from blackboard.server.private_server import PrivateServer
from tests.kit import has_ended, wait_until


def test_the_private_server_is_shared_outlives_a_kill_and_stops_with_its_last_user(tmp_path, monkeypatch):
    monkeypatch.setenv("MAESTRO_HOME", str(tmp_path / ("too long for a socket " * 6)))
    pid_file = PrivateServer().folder / "redis.pid"
    with connect() as first:
        with connect() as second:
            second.set("key", "kept")
        os.kill(int(pid_file.read_text()), signal.SIGKILL)
        assert first.get("key") == b"kept"
        assert first.config_get("port", "appendfsync") == {"port": "0", "appendfsync": "always"}
    assert not pid_file.exists()
    with connect() as later:
        assert later.get("key") == b"kept"


@pytest.mark.parametrize("up", [True, False], ids=["later", "while it starts"])
def test_the_private_server_stops_when_its_last_user_is_killed(tmp_path, monkeypatch, up):
    monkeypatch.setenv("MAESTRO_HOME", str(tmp_path))
    script = "from blackboard import connect\nwith connect():\n    print(flush=True)\n    input()"
    with psutil.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        if up:
            assert user.stdout.readline()
        wait_until(lambda: user.children() and (PrivateServer().folder / "redis.log").exists())
        family = user.children(recursive=True)
        user.kill()
    wait_until(lambda: all(map(has_ended, family)))
    assert not (PrivateServer().folder / "redis.pid").exists()
