"""Builds repositories and plans, and runs the real command."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil
import pytest
import yaml

from blackboard.server.connection import connect
from blackboard.store.board import Blackboard
from controller.demo.scripted_model import call
from harness.git.command import ISOLATED
from tests.preloaded import run_preloaded

MAESTRO = str(Path(sys.executable).with_name("maestro"))

CALC = {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef double(n):\n    raise NotImplementedError\n",
    "tests/test_add.py": "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
    "tests/test_double.py": "from calc import double\n\n\ndef test_double():\n    assert double(4) == 8\n",
}
"""A project with one passing and one failing test."""
RIGHT = CALC["calc.py"].replace("raise NotImplementedError", "return n * 2")
WRONG = CALC["calc.py"].replace("raise NotImplementedError", "return n + 2")
FINISH = call("finish", summary="Done")
OWN_CONVERSATION = {"options": {"seed": 1}}  # An agent with the same settings as the planner may go on from it.
ONCE = {"max_retries": 0, "qa_retry_limit": 0}
NO_TOOLS = dict.fromkeys(["lint", "build_check", "test_runner", "hallucination_guard"], False)


def needs(*programs, root=False):
    """Leaves a test to `make test-all`, which skips it where it cannot run. CI has everything, and skips nothing."""
    missing = [name for name in programs if not shutil.which(name)]
    if root and os.geteuid() != 0:
        missing.append("root")
    return pytest.mark.extended(missing=missing)


def wait_until(condition, seconds=120):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def writes(*attempts):
    """The settings of an outside agent that writes these files; each later dict is for a later attempt."""

    def line(path, text):
        file, folder = shlex.quote(path), shlex.quote(str(Path(path).parent))
        return f"rm -f {file}" if text is None else f"mkdir -p {folder} && printf %s {shlex.quote(text)} > {file}"

    def script(files):
        return "\n".join(line(*file) for file in files.items()) or "true"

    cases = [f"{n if n < len(attempts) else '*'})\n{script(files)};;" for n, files in enumerate(attempts, 1)]
    return {"command": ["sh", "-c", "case $MAESTRO_ATTEMPT in\n" + "\n".join(cases) + "\nesac"]}


def task(id="T1", assignee="backend_agent", run=None, **fields):
    criteria = {"acceptance_criteria": [{"run": run}]} if run else {}
    return {"id": id, "description": f"Do {id}", "assignee": assignee, **criteria, **fields}


def run_writing(maestro, project, *attempts, task=None, **options):
    """A run of one task, whose agent writes these files."""
    task = task or {"id": "T1", "description": "Do T1", "assignee": "backend_agent"}
    return maestro.run(project, [task], agents={"backend_agent": writes(*attempts)}, **options)


def planned(id="T1", **fields):
    """A task as a scripted planner submits it."""
    return {"id": id, "description": f"Do {id}", "assignee": "backend_agent", "scope": ["**"], **fields}


def replanner(first, revised):
    """The part of a scripted planner whose first plan has a task T1."""

    def answer(request):
        return call("submit_plan", tasks=revised if "Do T1" in request["messages"][1]["content"] else first)

    return {"You plan": [answer]}


class Project:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        ran = subprocess.run(["git", *arguments], cwd=self.root, env=os.environ | ISOLATED, capture_output=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.decode(errors="replace")

    def write(self, files):
        """None deletes a file."""
        for path, content in files.items():
            full = self.root / path
            full.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                full.unlink()
            else:
                full.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def commit(self, files):
        self.write(files).git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Change")
        return self

    def on(self, branch, path):
        return self.git("show", f"{branch}:{path}")


class Ran:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err
        assert "Traceback" not in err, err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def attempts(self):
        return {each["id"]: each["attempts"] for each in self.json["tasks"]}

    def __repr__(self):
        return f"exit {self.code}\n{self.out}\n{self.err}"


class Maestro:
    def __init__(self, home):
        self.home, self.env, self._started = home, {"MAESTRO_HOME": str(home)}, []
        home.mkdir()

    def start(self, *arguments, program=(MAESTRO,), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, **options}
        command = [*program, *map(str, arguments)]
        self._started.append(subprocess.Popen(command, env=os.environ | self.env, cwd=self.home, text=True, **options))
        return self._started[-1]

    def finish(self, process):
        out, err = process.communicate(timeout=400)
        return Ran(process.returncode, out, err)

    def __call__(self, *arguments):
        if any(name.startswith("PYTHON") for name in self.env):  # Only a new interpreter reads these.
            return self.finish(self.start(*arguments))
        return Ran(*run_preloaded(list(map(str, arguments)), dict(os.environ | self.env), self.home, timeout=400))

    def flags(self, project, tasks=None, contracts=(), agents=None, policy=None, **config):
        """The flags of a run. The reviewer and the critic are off unless `agents` names them."""
        off = {"enabled": False}
        files = {
            "config": {
                "agents": {"review_agent": off, "critic_agent": off, "setup_agent": off, **(agents or {})},
                **config,
            }
        }
        files |= {"plan": {"requirements": tasks, "contracts": list(contracts)}} if tasks else {}
        files |= {"policy": {"agents": policy}} if policy else {}
        flags = ["--repo", project.root, "--json"]
        for name, content in files.items():
            (self.home / f"{name}.yaml").write_text(yaml.safe_dump(content))
            flags += [f"--{name}", self.home / f"{name}.yaml"]
        return flags

    def run(self, project, tasks=None, text=None, **options):
        return self("run", *([text] if text else []), *self.flags(project, tasks, **options))

    @contextmanager
    def board(self, run=None):
        with mock.patch.dict(os.environ, self.env), connect(self.env.get("MAESTRO_REDIS_URL")) as redis:
            yield Blackboard.open(redis, run)

    def events(self, action_type):
        with self.board() as board:
            return [event for event in board.events() if event.action_type == action_type]

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
        with suppress(FileNotFoundError, ProcessLookupError):  # a run that was left in the background may hold it
            os.kill(int((self.home / "redis" / "redis.pid").read_text()), signal.SIGTERM)
