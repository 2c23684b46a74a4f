"""Installs a task's dependencies once, and gives them to each starting repository as a user's would have them."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from filelock import FileLock

from bench.contract_bench.task import Task
from blackboard.errors import InfrastructureError, UsageError
from blackboard.home import home_folder
from blackboard.model.events import digest
from blackboard.programs import find_program


def provide(task: Task, repo: Path) -> None:
    manifest = task.manifest
    if missing := [program for program in manifest.programs if not shutil.which(program)]:
        raise UsageError(f"The task {task.id} needs {' and '.join(missing)} on PATH. Install it, or pick other tasks.")
    if manifest.pip or manifest.servers:
        key = repr([sys.executable, sys.version, manifest.pip, manifest.servers])
        _link(_once(key, lambda folder: _python(folder, manifest.pip, manifest.servers)), repo / ".venv")
    for path, content in task.files("start").items():
        if PurePosixPath(path).name == "package.json" and re.search(rb'"(d|devD)ependencies"', content):
            _link(_node(content) / "node_modules", (repo / path).with_name("node_modules"))
    (repo / ".git" / "info").mkdir(exist_ok=True)
    (repo / ".git" / "info" / "exclude").write_text(".venv\nnode_modules\n")


def _python(folder: Path, packages: list[str], servers: Sequence[str]) -> None:
    _run([sys.executable, "-m", "venv", str(folder)])
    if packages:  # wheels only: to build one is to run its code outside the sandbox
        _run([str(folder / "bin" / "python"), "-m", "pip", "install", "--only-binary=:all:", "--", *packages])
    for name in servers:  # a sandbox sees the environment, but not PATH
        program = find_program(name, package=name).resolve()
        shutil.copy2(program, folder / "bin" / name)
        for library in re.findall(r"=> (/(?!usr/|lib).*) \(0x", _run(["ldd", str(program)])):
            shutil.copy2(library, folder / "lib")


def _node(manifest: bytes) -> Path:
    def install(folder: Path) -> None:
        (folder / "package.json").write_bytes(manifest)
        _run(["npm", "install", "--prefix", str(folder), "--ignore-scripts", "--no-audit", "--no-fund"])

    return _once(manifest.decode(errors="replace"), install)


def _once(key: str, install: Callable[[Path], None]) -> Path:
    folder = home_folder("bench", "dependencies") / digest(key)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / "complete").touch()
    return folder


def _link(source: Path, target: Path) -> None:
    shutil.copytree(source, target, symlinks=True, copy_function=os.link)


def _run(command: list[str]) -> str:
    ran = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if ran.returncode:
        raise InfrastructureError(f"`{' '.join(command)}` failed:\n{(ran.stdout + ran.stderr).strip()[-1500:]}")
    return ran.stdout
