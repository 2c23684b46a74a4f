"""One suite for both sandboxes."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pytest

from blackboard.errors import LeaseLost, UsageError
from harness.sandbox.cancellation import Cancellation
from harness.sandbox.parent_watchdog import IN_PID_NAMESPACE
from harness.sandbox.registry import SANDBOXES, probe
from harness.sandbox.settings import Limits
from tests.harness.sandbox.engines import ENGINES
from tests.kit import wait_until

with_none_too = pytest.mark.parametrize("engine", [*ENGINES, "none"], indirect=True)


def running(mark):
    """The command lines on this machine that hold the mark."""
    lines = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            lines.append((folder / "cmdline").read_bytes())
    return [line for line in lines if mark.encode() in line]


def nap():
    """A length of sleep by which a process can be told from all others."""
    return f"600.{uuid4().int % 10**12}"


@with_none_too
def test_a_command_gets_its_arguments_and_no_input_and_gives_its_output_and_code(engine, shell_in):
    shell = shell_in(engine)
    script = 'cat; printf "%s|" "$1" "$VALUE"; printf "é\\377" >&2; echo made > file; exit 7'
    result = shell.run(["sh", "-c", script, "sh", "a b $(c)"], timeout=120, env={"VALUE": "x\ny"})
    assert (result.exit_code, result.output, result.stopped) == (7, "a b $(c)|x\ny|é\ufffd", "")
    assert (shell.tree / "file").stat().st_uid == os.getuid()
    assert shell.run(["no-such-program"], timeout=120).exit_code == 127
    assert shell.run(["echo", "\0"], timeout=120).exit_code == 127


def test_only_the_workspace_and_temporary_folders_are_writable(engine, shell_in):
    shell = shell_in(engine)
    folders = ["/", "/usr", "/etc", sys.base_prefix, shell.root, shell.scratch, "/tmp", "/dev/shm"]
    script = 'for folder; do [ -w "$folder" ] && echo "$folder"; done; grep -E "CapEff|NoNewPrivs" /proc/self/status'
    lines = shell.run(["sh", "-c", script, "sh", *map(str, folders)], timeout=120).output.splitlines()
    assert lines == [*map(str, folders[4:]), "CapEff:\t0000000000000000", "NoNewPrivs:\t1"]


def test_the_systems_files_can_only_be_read_and_none_is_left_open(engine, shell_in):
    script = "cat /etc/passwd; [ -w /etc/passwd ] && echo writable; readlink /proc/*/fd/* | grep ^/etc"
    assert shell_in(engine).run(["sh", "-c", script], timeout=120).output == Path("/etc/passwd").read_text()


@with_none_too
@pytest.mark.parametrize(
    ("rest", "seconds", "stopped"),
    [
        ("sleep 600", 2, "timed out after 2 s"),
        ("yes", 120, "stopped at 1 MiB of output (limits.output_mb)"),
        (":", 120, ""),
    ],
    ids=["hangs", "floods", "exits"],
)
def test_a_command_is_ended_with_its_children(engine, shell_in, rest, seconds, stopped):
    mark = nap()
    child = f"(setsid sh -c 'touch started; exec sleep {mark}' &); until [ -e started ]; do sleep 0.01; done"
    result = shell_in(engine, output_mb=1).run(f"{child}; {rest}", timeout=seconds)
    assert result.stopped == stopped and len(result.output) < 2**20
    wait_until(lambda: not running(mark))


@with_none_too
def test_memory_is_limited_over_all_of_a_commands_processes(engine, shell_in):
    hog = "python -c 'import time; kept = b\"x\" * 60 * 2**20; time.sleep(600)'"
    result = shell_in(engine, memory_mb=100).run(f"{hog} & {hog} & {hog} & wait -n", timeout=120)
    assert result.stopped == "stopped at 100 MiB of memory (limits.memory_mb)"


def test_temporary_files_count_as_memory(engine, shell_in):
    result = shell_in(engine, memory_mb=100).run("head -c 150M /dev/zero > /tmp/big && sleep 600", timeout=120)
    assert "of memory" in result.stopped


@with_none_too
def test_processes_are_limited(engine, shell_in):
    mark = nap()
    result = shell_in(engine, processes=20).run(
        ["sh", "-c", f"for n in $(seq 40); do sleep {mark} & done; wait"], timeout=120
    )
    # Docker refuses the next process; the others end the command.
    assert "limits.processes" in result.stopped or "Cannot fork" in result.output
    wait_until(lambda: not running(mark))


@with_none_too
def test_a_halt_ends_a_command(engine, shell_in):
    shell, halt, mark = shell_in(engine), Cancellation(), nap()
    threading.Thread(target=lambda: wait_until((shell.tree / "started").exists) and halt()).start()
    with halt.scope(), pytest.raises(LeaseLost):
        shell.run(f"touch started; sleep {mark}", timeout=600)
    wait_until(lambda: not running(mark))


@contextmanager
def killed_worker(engine, script, **variables):
    """A process that runs the shell script in a sandbox, and is killed on leaving."""
    program = f"""
import os, pathlib
from harness.sandbox.registry import open_sandbox
from harness.sandbox.protocol import Command
argv, env = ["/bin/sh", "-c", os.environ["SCRIPT"]], {{name: os.environ[name] for name in {[*variables, "PATH"]}}}
open_sandbox("{engine}").run(Command(argv, pathlib.Path("/"), env, [], 600))
"""
    with subprocess.Popen([sys.executable, "-c", program], env=os.environ | variables | {"SCRIPT": script}) as worker:
        try:
            yield
        finally:
            worker.kill()


@with_none_too
def test_a_command_dies_with_its_worker_and_no_command_line_shows_its_variables(engine):
    mark, secret = nap(), uuid4().hex
    with killed_worker(engine, f"(setsid sleep {mark} &); env -i sleep {mark}", KEY=secret):
        wait_until(lambda: sum(line.startswith(b"sleep") for line in running(mark)) == 2)
        assert not running(secret)
    wait_until(lambda: not running(mark))


def test_a_command_ends_though_its_worker_died_before_bubblewrap_began(tmp_path, monkeypatch):
    mark, waiting, go, real = nap(), tmp_path / "waiting", tmp_path / "go", shutil.which("bwrap")
    hold = f'case "$*" in *{mark}*) touch {waiting}; until [ -e {go} ]; do sleep 0.01; done;; esac'
    (tmp_path / "bwrap").write_text(f'#!/bin/sh\n{hold}\nexec {real} "$@"\n')
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with killed_worker("bwrap", f"sleep {mark}"):
        wait_until(waiting.exists)
    assert running(mark)
    go.touch()
    wait_until(lambda: not running(mark))


def test_a_command_ends_though_it_began_after_the_worker_was_seen_to_die():
    shell, flag, script, name = IN_PID_NAMESPACE
    pause = "n=0; while [ $n -lt 20000 ]; do n=$((n + 1)); done"  # with no process that could be killed
    late = script.replace("(exec", f"{pause}; (exec")
    assert late != script
    namespace = ["bwrap", "--unshare-all", "--die-with-parent", "--as-pid-1", "--ro-bind", "/", "/", "--dev", "/dev"]
    ended = subprocess.run([*namespace, shell, flag, late, name, "sleep", "20"], stdin=subprocess.DEVNULL, check=False)
    assert ended.returncode == 137


@pytest.fixture
def without_namespaces(tmp_path, monkeypatch):
    """A bwrap that fails as it does where user namespaces are forbidden."""
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied'; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


def test_auto_stops_and_names_each_fix_where_no_engine_works(without_namespaces, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with pytest.raises(UsageError, match=r"(?s)Permission denied.*sysctl.*Start Docker.*--sandbox none"):
        SANDBOXES["auto"](Limits(processes=999))
    assert all(probe().values())


@pytest.mark.parametrize("engine", ENGINES[1:], indirect=True)
def test_auto_takes_docker_where_bubblewrap_does_not_work(engine, without_namespaces):
    assert SANDBOXES["auto"](Limits(processes=998)).name == "docker"
    assert [kind for kind, problem in probe().items() if not problem] == ["docker"]
