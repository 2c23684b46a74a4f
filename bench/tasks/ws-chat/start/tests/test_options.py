from chat.options import parse


def test_options():
    assert vars(parse(["--port", "80", "--redis", "unix:///r"])) == {"port": 80, "redis": "unix:///r"}
