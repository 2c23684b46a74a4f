"""Runs the real command in a fork of a process that has imported Maestro and litellm already.

Imports were half of the suite's time. All else stays real: the command and its worker are processes of their own.
`Maestro.start` starts a new interpreter, so the tests that use it also cover a cold start.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.preloaded_modules"])


def run_preloaded(arguments, env, cwd, timeout):
    """Returns the exit code, the output and the error output."""
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        process = _FORKS.Process(target=_command, args=(arguments, env, cwd, out, err))
        process.start()
        process.join(timeout)
        process.kill()
        process.join()
        return process.exitcode, out.read_text(), err.read_text()


def _command(arguments, env, cwd, out, err):
    from controller.cli import main
    from controller.local.worker_process import LocalWorker

    _become(env, cwd, os.open(os.devnull, os.O_RDONLY), os.open(out, os.O_WRONLY | os.O_CREAT))
    os.dup2(os.open(err, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    LocalWorker._spawn = lambda worker: _ForkedWorker(worker._flags, worker._env)
    sys.argv = ["maestro", *arguments]
    main(arguments)


def _become(env, cwd, stdin, stdout):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    os.dup2(stdin, 0)
    os.dup2(stdout, 1)
    sys.stdin = os.fdopen(0, closefd=False)
    tempfile.tempdir = None


class _ForkedWorker:
    """As much of `subprocess.Popen` as `LocalWorker` uses."""

    def __init__(self, flags, env):
        reader, writer = os.pipe()
        self._process = multiprocessing.get_context("fork").Process(target=_worker, args=(flags, env, reader, writer))
        self._process.start()
        os.close(reader)
        self.stdin = os.fdopen(writer, "wb", buffering=0)
        self.kill = self._process.kill

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("worker", timeout)


def _worker(flags, env, reader, writer):
    os.close(writer)
    os.setpgid(0, 0)
    _become(env, "/", reader, os.open(os.devnull, os.O_WRONLY))
    sys.argv = ["worker", *flags]
    name = "controller.local.worker_process"
    del sys.modules[name]
    runpy.run_module(name, run_name="__main__")
