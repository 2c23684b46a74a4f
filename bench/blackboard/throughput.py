"""Tasks a second through a real controller and worker, with the sandbox, two gates and a scripted model."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil
from redis import Redis

from bench.contract_bench.trees import new_repository
from blackboard.coordination.subscription import Subscription
from blackboard.errors import UsageError
from blackboard.model.run import State
from blackboard.store.board import Blackboard
from controller.demo.scripted_model import MODEL, ScriptedModel, by_opening, call
from controller.runs.cancel_and_resume import cancel_run
from gates.core.settings import GateSettings

AGENTS = (1, 2, 4, 8, 16, 32)
REPLIES = 3
REPLY_SECONDS = 0.5

_MAESTRO = [sys.executable, "-m", "controller"]
_KEPT_GATES = ("syntax_check", "secretscan")  # the others run the project's own tools


@dataclass(frozen=True)
class Point:
    agents: int
    rate: float
    cores: dict[str, float]  # used by each part

    @property
    def ideal(self) -> float:
        """If only the model took time."""
        return self.agents / (REPLIES * REPLY_SECONDS)


def measure(folder: Path, redis: Redis) -> Iterator[Point]:
    repo = new_repository(folder / "project", {"README.md": b"Parts.\n"}).folder
    script = by_opening(
        {
            f"Your task: T{n}\n": [
                call("write_file", path=f"part{n}.py", content=f"VALUE = {n}\n"),
                call("run", command=f"cat part{n}.py"),
                call("finish", summary="Written."),
            ]
            for n in range(2 * max(AGENTS))
        }
    )
    with ExitStack() as stack:
        model = stack.enter_context(ScriptedModel(script, REPLY_SECONDS))
        parts = {}
        for name, command in {"controller": ["serve"], "worker": ["worker", f"--workers={max(AGENTS)}"]}.items():
            environment = os.environ | {"OPENAI_API_KEY": "scripted"}
            parts[name] = psutil.Popen([*_MAESTRO, *command], env=environment, stderr=subprocess.DEVNULL)
            stack.callback(parts[name].wait)
            stack.callback(parts[name].kill)
        watched: dict[str, psutil.Process] = {**parts, "Redis": psutil.Process(redis.info("server")["process_id"])}
        _run(_submit(redis, repo, model.url, 1, 1), 1, 1, watched)  # the worker's first job loads libraries
        for agents in AGENTS:
            tasks = max(4, 2 * agents)
            yield _run(_submit(redis, repo, model.url, agents, tasks), agents, tasks, watched)


def _submit(redis: Redis, repo: Path, model_url: str, agents: int, tasks: int) -> Blackboard:
    task = {"description": "Write a part", "assignee": "backend_agent"}
    gates = {name: name in _KEPT_GATES for name, field in GateSettings.model_fields.items() if field.default is True}
    files = {
        "plan": {"requirements": [{"id": f"T{n}", "scope": [f"part{n}.py"], **task} for n in range(tasks)]},
        "config": {"agents": {"review_agent": {"enabled": False}}, "qa_gates": gates},
    }
    flags = [f"--repo={repo}", f"--workers={agents}", f"--model={MODEL}", f"--api-base={model_url}"]
    for name, content in files.items():
        (repo.parent / name).write_text(json.dumps(content))
        flags.append(f"--{name}={repo.parent / name}")
    ran = subprocess.run([*_MAESTRO, "submit", *flags], capture_output=True, text=True, check=True)
    return Blackboard(redis, ran.stdout.strip())


def _run(board: Blackboard, agents: int, tasks: int, parts: dict[str, psutil.Process]) -> Point:
    """Times EXEC: from the assignment until the last attempt has passed its gates."""
    before = _cpu(parts)
    began = time.monotonic()
    with Subscription(board, ["run"]) as subscription:
        while (run := board.run()).state in (State.PLAN, State.ASSIGN, State.EXEC):
            subscription.changes(wait=5)
    elapsed = time.monotonic() - began
    after = _cpu(parts)
    events = board.events()
    passed = [event for event in events if (event.action_type, event.status) == ("GATE_RESULT", "passed")]
    if len(passed) != tasks:
        raise SystemExit(f"{len(passed)} of {tasks} tasks passed: {run.reason}")
    with suppress(UsageError):  # it has ended by itself
        cancel_run(board)
    assigned = next(event for event in events if event.action_type == "TASK_ASSIGN")
    seconds = (
        datetime.fromisoformat(passed[-1].timestamp) - datetime.fromisoformat(assigned.timestamp)
    ).total_seconds()
    return Point(agents, tasks / seconds, {name: (after[name] - before[name]) / elapsed for name in after})


def _cpu(parts: dict[str, psutil.Process]) -> dict[str, float]:
    times = {name: process.cpu_times() for name, process in parts.items()}
    started = times["worker"].children_user + times["worker"].children_system
    return {name: each.user + each.system for name, each in times.items()} | {"git and sandboxes": started}
