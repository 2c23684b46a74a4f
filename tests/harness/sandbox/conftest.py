from contextlib import ExitStack

import pytest

from harness.environment.project_environment import Environment
from harness.environment.shell import Shell
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import Limits
from tests.harness.sandbox.engines import ENGINES, private_daemon
from tests.harness.sandbox.servers import Server


@pytest.fixture(scope="session")
def docker_host():
    with private_daemon() as address:
        yield address


@pytest.fixture(params=ENGINES)
def engine(request, monkeypatch):
    """The name of each sandbox in turn."""
    if request.param == "docker":
        monkeypatch.setenv("DOCKER_HOST", request.getfixturevalue("docker_host"))
    return request.param


@pytest.fixture
def shell_in(tmp_path):
    """Opens a shell on an empty tree."""

    def open_shell(kind, **limits):
        for name in ("tree", "scratch"):
            (tmp_path / name).mkdir(exist_ok=True)
        sandbox = open_sandbox(kind, Limits(**limits))
        return Shell(sandbox, Environment(tmp_path / "origin"), tmp_path / "tree", tmp_path / "scratch")

    return open_shell


@pytest.fixture
def serve(monkeypatch):
    """Starts a web server on loopback that serves the given pages."""
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with ExitStack() as stack:
        yield lambda pages=None, **options: stack.enter_context(Server(pages or {}, **options))
