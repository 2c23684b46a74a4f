"""Fixtures. Everything is real (Redis, RQ processes, git, the sandbox) but the model, which is scripted over HTTP."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from blackboard.model.run import Run
from blackboard.programs import find_program
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard, create_run
from controller.demo.scripted_model import MODEL, ScriptedModel, by_opening
from tests.kit import Maestro, Project, wait_until

_PROVIDER_VARIABLES = ("_API_KEY", "AUTH_TOKEN", "_ACCESS_TOKEN", "_BASE_URL", "_API_BASE")
_FORGE_VARIABLES = ("GH_", "GITHUB_", "GITEA_", "FORGEJO_")

signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in a background job, and so by what tests start
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the same under nohup
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever modules are loaded, so a seed alone does not fix the examples.
providers._get_local_constants = lambda: providers._local_constants


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Sorts the tests into the tiers that pyproject.toml describes."""
    for item in items:
        if {"maestro", "gates", "checkout"} & set(item.fixturenames):
            item.add_marker("command")
        missing = [name for mark in item.iter_markers("extended") for name in mark.kwargs.get("missing", ())]
        if missing and not os.environ.get("REQUIRE_ALL_TESTS"):
            item.add_marker(pytest.mark.skip(reason=f"needs {', '.join(missing)}"))


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    """Keeps tests away from the user's runs and keys, and fetches missing programs once for all of them."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("MAESTRO_", *_FORGE_VARIABLES)) or name.endswith(_PROVIDER_VARIABLES):
                patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Otherwise each new process compiles Maestro again.
        patch.setenv("MAESTRO_HOME", str(home))
        patch.setenv("DOCKER_HOST", f"unix://{home}/no-docker.sock")  # a test that wants a daemon starts its own
        programs = [find_program("redis-server", package="redis-server"), find_program("bwrap", package="bubblewrap")]
        patch.setenv("PATH", os.pathsep.join([os.environ["PATH"], *(str(each.parent) for each in programs)]))
        (home / "toolbox").mkdir(parents=True, exist_ok=True)
        yield home


@pytest.fixture(scope="session")
def redis_url(shared_home):
    """A server that the tests own, as a user's would be."""
    folder = Path(tempfile.mkdtemp(prefix="redis-"))
    socket = folder / "redis.sock"
    server = subprocess.Popen(
        ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""], cwd=folder, stdout=subprocess.DEVNULL
    )
    wait_until(socket.exists)
    yield f"unix://{socket}"
    server.terminate()
    server.wait()
    shutil.rmtree(folder)


@pytest.fixture
def redis(redis_url):
    with connect(redis_url) as client:
        client.flushall()
        yield client


@pytest.fixture
def board(redis):
    board = Blackboard(redis, uuid4().hex[:8])
    board.write(lambda tx: create_run(tx, Run(id=board.run_id, requirement="Do it", repo="/none", base="b", head="b")))
    return board


@pytest.fixture
def project(tmp_path):
    """An empty git repository. `commit` gives it files."""
    return Project(tmp_path / "project")


@pytest.fixture
def maestro(request, tmp_path, shared_home):
    """The real command, with a home of its own. It uses the tests' Redis unless the test is marked `private_redis`."""
    command = Maestro(tmp_path / "home")
    if not request.node.get_closest_marker("private_redis"):
        request.getfixturevalue("redis")
        command.env["MAESTRO_REDIS_URL"] = request.getfixturevalue("redis_url")
    (command.home / "toolbox").symlink_to(shared_home / "toolbox")
    yield command
    command.close()


@pytest.fixture
def scripted(maestro):
    """Starts a scripted model, and points the command at it. Takes a script, or the parts for `by_opening`."""
    with ExitStack() as stack:

        def start(script, delay=0):
            model = stack.enter_context(ScriptedModel(script if callable(script) else by_opening(script), delay))
            maestro.env |= {"MAESTRO_MODEL": MODEL, "MAESTRO_API_BASE": model.url, "OPENAI_API_KEY": "scripted"}
            return model

        yield start
