import os
import signal

from blackboard.connection import connect
from blackboard.server import PrivateServer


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
