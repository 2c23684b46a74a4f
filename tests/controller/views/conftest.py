import json
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from bench.screens import chromium
from controller.cli import main
from controller.runs.export_import import import_run
from tests.controller.views.story import recorded

PATIENCE = 180_000  # milliseconds; it only keeps a broken test from hanging


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that must raise no error, break no rule of the content security policy and ask no other server."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on(
            "request", lambda asked: urlsplit(asked.url).hostname in ("127.0.0.1", None) or faults.append(asked.url)
        )
        yield page
    assert not faults


@pytest.fixture
def dashboard(maestro):
    """Starts the real command, and gives its process with the `address` that it printed."""

    def start(*flags, port=0):
        process = maestro.start("dashboard", "--port", port, *flags, stderr=subprocess.STDOUT)
        process.address = process.stdout.readline().strip()
        assert process.address.startswith("http://127.0.0.1:"), process.address + process.stdout.read()
        return process

    return start


@pytest.fixture
def cli(maestro, monkeypatch, capsys):
    """The command in this process, which is quicker."""

    def run(*arguments, code=0):
        for name, value in maestro.env.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(SystemExit) as ended:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert ended.value.code == code and "\x1b" not in out + err, out + err
        return json.loads(out) if "--json" in arguments else out + err

    return run


@pytest.fixture(scope="session")
def story_folder(shared_home, redis_url):
    return recorded(shared_home, redis_url)


@pytest.fixture
def story(story_folder, maestro, project, redis, redis_url, monkeypatch):
    """The board of this test's own copy of the run in story.py, whose repository is `project`."""
    maestro.env["MAESTRO_REDIS_URL"] = redis_url
    monkeypatch.setenv("MAESTRO_HOME", str(maestro.home))
    project.git("pull", "--quiet", story_folder / "project", "main")
    return import_run(redis, story_folder / "run.zip", project.root)
