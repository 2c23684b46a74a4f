"""Tries one project through the real command. Its code runs only in the sandbox."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bench.projects.manifest import ByHand, ListedProject
from blackboard.errors import UsageError
from gates.core.settings import GateSettings
from gates.worktree import worktree_context
from harness.git.command import Git
from harness.git.repository import Repository
from harness.sandbox.registry import open_sandbox
from harness.sandbox.settings import SandboxSettings

_SECONDS = 3600


@dataclass(frozen=True)
class DoctorRun:
    passed: int = 0
    installed: tuple[str, ...] = ()
    seconds: float = 0  # of the test gate
    said: str = ""


def checked_out(project: ListedProject, clones: Path) -> Path:
    """Its clone, which is made if it is absent. One that is there is never changed."""
    folder = clones.resolve() / project.name
    git = Git(folder)
    if not folder.exists():
        clones.mkdir(parents=True, exist_ok=True)
        Git(clones)("clone", "--quiet", "--no-checkout", f"https://github.com/{project.repository}", str(folder))
        git("checkout", "--quiet", project.commit)
    if git("rev-parse", "HEAD") != project.commit or git("status", "--porcelain", "--ignored"):
        raise UsageError(f"{folder} is not a clean checkout of {project.commit}. Make it one, or use other --clones.")
    return folder


def run_doctor(folder: Path) -> DoctorRun:
    command = [str(Path(sys.executable).with_name("maestro")), "doctor", "--tests", "--offline", "--json"]
    ran = subprocess.run([*command, "--repo", str(folder)], stdout=subprocess.PIPE, text=True, timeout=_SECONDS)
    try:
        report = json.loads(ran.stdout)
        said = next(check["detail"] for check in report["checks"] if check["name"] == "tests")
    except (ValueError, KeyError, StopIteration):
        return DoctorRun(said=f"doctor ended with exit code {ran.returncode} and tried no tests: {ran.stdout[-500:]}")
    if not (tests := report["tests"]):
        return DoctorRun(said=said)
    return DoctorRun(tests["passed"], tuple(tests["installed"]), tests["seconds"], said)


def time_by_hand(folder: Path, by_hand: ByHand) -> float:
    """The seconds that the by-hand test command takes now, on the packages and services that the gate has."""
    sandbox = open_sandbox("auto")
    with worktree_context(Repository(folder), None, GateSettings(), sandbox, install=SandboxSettings()) as ctx:
        shell = ctx.head.shell
        start = time.monotonic()
        shell.migrate(_SECONDS)
        shell.run(by_hand.test, cwd=by_hand.folder, timeout=_SECONDS)
        return time.monotonic() - start
