"""Runs the real command on a scripted model, with the sandbox, the gates and durable Redis, and times it."""

import os
import statistics
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import psutil
import yaml

from bench.contract_bench.trees import new_repository
from controller.demo.scripted_model import MODEL, Answer, Json, Script, ScriptedModel
from harness.git.command import Git

_SAMPLE_SECONDS = 0.05
# As Maestro sets them. Without them `import litellm` downloads files, which would flatter Maestro.
_OFFLINE = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}

Probe = Callable[[list[psutil.Process]], float]


@dataclass
class Timing:
    """In seconds from the command's start."""

    requests: list[float] = field(default_factory=list)
    exit: float = 0
    cpu: float = 0
    samples: list[tuple[float, float]] = field(default_factory=list)  # when, and what the probe said

    @property
    def step(self) -> float:
        return statistics.median(later - earlier for earlier, later in pairwise(self.requests))

    @property
    def peak(self) -> float:
        return max(value for _, value in self.samples)

    @property
    def while_true(self) -> float:
        """For how long the probe held."""
        return sum(later - earlier for (earlier, _), (later, held) in pairwise(self.samples) if held)


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.home = folder / "home"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("MAESTRO_")}
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed Maestro has its bytecode
        self.env = inherited | _OFFLINE | {"MAESTRO_HOME": str(self.home), "OPENAI_API_KEY": "scripted"}

    def at(self, commit: str) -> "Rig":
        """A rig that runs Maestro as it was at this commit, with today's libraries and a home of its own."""
        other = Rig(self.folder / commit)
        source = other.folder / "source"
        archive = Git(Path(__file__).parents[2]).raw("archive", commit)
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(source, filter="data")
        other.env["PYTHONPATH"] = str(source)
        return other

    def repository(self, name: str, files: dict[str, str]) -> Path:
        if not (self.folder / name).exists():
            git = new_repository(self.folder / name, {path: text.encode() for path, text in files.items()})
            git("repack", "-adq", "--window=0")  # as a clone is
        return self.folder / name

    def maestro(
        self, repo: Path, tasks: list[Json], script: Script, delay: float = 0, probe: Probe | None = None
    ) -> Timing:
        plan = self.folder / "plan.yaml"
        config = self.folder / "config.yaml"
        plan.write_text(yaml.safe_dump({"requirements": tasks}))
        config.write_text(yaml.safe_dump({"agents": {"review_agent": {"enabled": False}}}))
        flags = {"plan": plan, "config": config, "repo": repo, "workers": len(tasks), "model": MODEL}
        command = ["-m", "controller", "run", *(f"--{name}={value}" for name, value in flags.items()), "--api-base"]
        return self.python(command, script, delay, probe)

    def whole_run(self, repo: Path, requirement: str, script: Script, delay: float) -> Timing:
        """With the planner, and every setting at its default."""
        command = ["-m", "controller", "run", requirement, f"--repo={repo}", f"--model={MODEL}", "--api-base"]
        return self.python(command, script, delay)

    def python(self, arguments: Sequence[str], script: Script, delay: float = 0, probe: Probe | None = None) -> Timing:
        """The model's address is the last argument. A command that fails ends the benchmark."""
        timing = Timing()
        output = self.folder / "output"

        def timed(request: Json) -> Answer:
            timing.requests.append(time.monotonic() - started)
            return script(request)

        with ScriptedModel(timed, delay) as model, output.open("w") as log:
            command = [sys.executable, "-P", *arguments, model.url]
            started = time.monotonic()
            cpu = _children_cpu()
            with psutil.Popen(command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
                while probe and process.poll() is None:
                    with suppress(psutil.Error):  # a process ended meanwhile
                        timing.samples.append((time.monotonic() - started, probe(self._family(process))))
                    time.sleep(_SAMPLE_SECONDS)
                process.communicate()
            timing.exit = time.monotonic() - started
            timing.cpu = _children_cpu() - cpu
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} exited with {process.returncode}:\n{output.read_text()[-3000:]}")
        return timing

    def _family(self, process: psutil.Process) -> list[psutil.Process]:
        family = {process, *process.children(recursive=True)}
        with suppress(FileNotFoundError, ValueError):  # it has not started yet
            family.add(psutil.Process(int((self.home / "redis" / "redis.pid").read_text())))
        return list(family)


def memory(family: list[psutil.Process]) -> float:
    """PSS, in megabytes."""
    total = 0
    for process in family:
        with suppress(psutil.NoSuchProcess):
            if not _is_still_its_parent(process):
                total += process.memory_full_info().pss
    return total / 1e6


def own_memory(family: list[psutil.Process]) -> float:
    """As `memory`, without what runs in a sandbox."""
    sandboxed = {each for box in family if box.name() == "bwrap" for each in (box, *box.children(recursive=True))}
    return memory([process for process in family if process not in sandboxed])


def _is_still_its_parent(process: psutil.Process) -> bool:
    """Between vfork and exec a child uses its parent's memory, and reports all of that as its own."""
    parent = process.parent()
    return parent is not None and process.cmdline() == parent.cmdline()


def testing(family: list[psutil.Process]) -> float:
    return any("pytest" in process.cmdline()[:4] for process in family)


def _children_cpu() -> float:
    return (times := os.times()).children_user + times.children_system
