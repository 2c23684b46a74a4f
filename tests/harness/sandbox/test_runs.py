"""Confinement and outside agents, through the real command."""

import os
import re
import shlex
import socket
import sys
import venv
from pathlib import Path

import pytest

from controller.demo.scripted_model import call
from harness.environment.default_python import site_packages
from harness.environment.host_programs import programs_of
from knowledge_sources.presets import presets
from tests.harness.sandbox.test_engines import nap, running
from tests.kit import CALC, RIGHT, needs, task, writes

MINI = Path(sys.executable).with_name("mini")

PROBE = """
import glob, os, socket
def attempt(name, action):
    try:
        print(name, "gave", action())
    except OSError:
        print(name, "failed")
attempt("read", lambda: open({outside!r}).read())
attempt("untracked", lambda: open("untracked").read())
attempt("write", lambda: open({outside!r}, "w").write("changed"))
attempt("git", lambda: open(".git", "w").write("changed"))
attempt("port", lambda: socket.create_connection({address!r}))
attempt("unix", lambda: socket.socket(socket.AF_UNIX).connect({unix!r}))
attempt("redis", lambda: os.listdir({redis!r}))
attempt("beside", lambda: open("../beside", "w").write("new"))  # may land in the sandbox's own /tmp
print(os.environ, [open(path).read() for path in glob.glob("/proc/*/environ") if os.access(path, os.R_OK)])
"""


def stored(maestro):
    """All that the run has put in Redis: the log, journals and settings."""
    with maestro.board() as board:
        events = "".join(event.model_dump_json() for event in board.events())
    return events.encode() + b"".join(file.read_bytes() for file in (maestro.home / "redis").rglob("*.aof"))


def test_an_agent_that_may_run_python_stays_in_its_workspace(engine, project, maestro, scripted, tmp_path):
    project.commit(CALC).write({"untracked": "untracked-canary"})
    (tmp_path / "private").mkdir()
    (outside := tmp_path / "private/file").write_text("file-canary")
    maestro.env["WORKERS_OWN"] = "variable-canary"
    mark = nap()
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(f"{tmp_path}/s", family=socket.AF_UNIX) as unix,
    ):
        places = {"address": port.getsockname(), "unix": unix.getsockname(), "redis": f"{maestro.home}/redis"}
        child = f"import subprocess; subprocess.Popen(['sleep', '{mark}'], start_new_session=True)"
        scripts = [PROBE.format(outside=str(outside), **places), child, f"{child}\nwhile True: print('x' * 999)"]
        steps = [call("run", command=f"python -c {shlex.quote(script)}") for script in scripts]
        model = scripted(
            {"T1": [*steps, call("write_file", path="calc.py", content=RIGHT), call("finish", summary="Done")]}
        )
        policy = {"backend_agent": {"commands": {"allow": ["python"]}}}
        ran = maestro.run(project, [task()], policy=policy, sandbox=engine, limits={"output_mb": 1})
        for listener in (port, unix):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()
    assert ran.code == 0, ran
    results = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    failed = set(re.findall(r"^(\w+) failed$", results[0], re.M))
    assert failed >= {"read", "untracked", "write", "git", "port", "unix", "redis"}
    assert not (project.root.parent / "beside").exists()
    assert "PATH" in results[0] and "limits.output_mb" in results[2]
    assert outside.read_text() == "file-canary" and not running(mark)
    assert b"COMMAND_RUN" in stored(maestro)
    assert b"-canary" not in stored(maestro) + f"{model.requests} {ran}".encode()


AGENT = """
import os, sys, urllib.request
import gates
listed, other, settings = sys.argv[1:]
urllib.request.urlopen(f"{listed}/{os.environ['AGENT_KEY']}")
try:
    urllib.request.urlopen(other)
except OSError:
    pass
print(os.environ["AGENT_KEY"], os.environ["MODE"], os.environ.get("OTHER_KEY"), gates.WHOSE, open(settings).read())
if os.environ["MAESTRO_ATTEMPT"] == "1":
    open("notes.txt", "w").write(os.environ["AGENT_KEY"])
else:
    assert "notes.txt" in open(os.environ["MAESTRO_PROMPT_FILE"]).read()
    open("calc.py", "w").write(%r)
    open("local.env", "w").write("A=1")
"""


def test_an_outside_agent_gets_what_its_settings_name_and_its_key_stays_out_of_the_record(
    project, maestro, serve, tmp_path
):
    project.commit(CALC | {"src/gates.py": "WHOSE = 'the project'\n"})
    venv.create(tool := tmp_path / "tool", symlinks=True)
    (site_packages(tool) / "gates.py").write_text("WHOSE = 'its own'")
    (tool / "bin/my-agent").write_text(f"#!{tool}/bin/python{AGENT % RIGHT}")
    (tool / "bin/my-agent").chmod(0o755)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/my-agent").symlink_to(tool / "bin/my-agent")
    (tmp_path / "settings").write_text("mounted")
    listed, other = serve({"/named-canary": b"ok"}), serve()
    maestro.env |= {"AGENT_KEY": "named-canary", "OTHER_KEY": "other-canary"}
    maestro.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    agent = {
        "command": ["sh", "-c", f"my-agent {listed.url} {other.url} {tmp_path}/settings"],
        "env": ["AGENT_KEY", "MODE=quiet"],
        "hosts": [f"localhost:{listed.port}"],
        "mounts": [f"{tmp_path}/settings"],
    }
    ran = maestro.run(project, [task()], agents={"backend_agent": agent})
    assert (ran.code, ran.attempts) == (0, {"T1": 2}), ran
    assert project.git("diff", "--name-only", "main", ran.json["branch"]) == "calc.py\n"
    assert len(listed.seen) == 2 and not other.seen
    record = stored(maestro)
    assert b"[AGENT_KEY] quiet None its own mounted" in record and b"-canary" not in record


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({"env": ["UNSET_KEY"]}, "agents.backend_agent.env names UNSET_KEY, which is not set"),
        ({"command": ["no-such-agent"]}, "starts no-such-agent, which is not installed"),
    ],
)
def test_what_an_outside_agent_lacks_stops_the_run_at_its_start(project, maestro, settings, error):
    ran = maestro.run(project.commit(CALC), [task()], agents={"backend_agent": writes({}) | settings})
    assert ran.code == 2 and error in ran.out + ran.err and not maestro.events("COMMAND_RUN")


def test_each_preset_s_program_is_lent_and_no_argument_is():
    assert all(name in programs_of(["sh", "-c", preset.script]) for name, preset in presets().items())
    assert programs_of(["cat", "/bin/ls"]) == ["cat"]
    assert programs_of(["sh", "-c", "A=1 one two | /three && exec four"]) == ["sh", "one", "four"]


@needs(str(MINI))
@pytest.mark.extended
def test_mini_swe_agent_does_a_task_by_its_preset(project, maestro, scripted):
    commands = ["sed -i 's/raise NotImplementedError/return n * 2/' calc.py", "python -m pytest -q"]
    commands.append("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    model = scripted({"Do T1": [call("bash", command=command) for command in commands]})
    maestro.env["PATH"] = f"{MINI.parent}:{os.environ['PATH']}"
    ran = maestro.run(project.commit(CALC), [task()], agents={"backend_agent": {"preset": "mini"}})
    assert (ran.code, ran.attempts) == (0, {"T1": 1}) and ran.json["usage"]["tokens"] > 1000, ran
    assert project.on(ran.json["branch"], "calc.py") == RIGHT
    assert len(model.requests) == 3 and "2 passed" in str(model.requests[-1]["messages"][-1])
