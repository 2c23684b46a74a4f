"""Runs the scenario once undisturbed, then once for each seed, and compares."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from redis import Redis

from bench.faults import scenario
from bench.faults.cluster import PATIENCE, Cluster, wait_until
from bench.faults.saboteur import Fault, Saboteur
from blackboard.model.events import Event
from blackboard.model.jobs import Job
from blackboard.model.run import State
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard
from blackboard.store.journal import recorded_steps
from controller.demo.scripted_model import ScriptedModel
from harness.git.command import Git

_ONCE = ("PLAN_WRITE", "TASK_ASSIGN", "MODEL_CALL", "COMMAND_RUN", "ATTEMPT_END", "GATE_RESULT", "EPOCH_COMMIT")


@dataclass
class FaultTrial:
    """One run, and what was seen of it."""

    seed: int | None
    fault: Fault | None
    phase: str = ""  # in which the fault really struck
    tree: str = ""
    actions: Counter[str] = field(default_factory=Counter)
    writes: Counter[str] = field(default_factory=Counter)
    repeated_calls: int = 0
    takeovers: list[float] = field(default_factory=list)  # seconds from the fault to a job's next claim
    seconds: float = 0
    problems: list[str] = field(default_factory=list)


def campaign(folder: Path, seeds: Iterable[int]) -> Iterator[FaultTrial]:
    """The undisturbed run comes first."""
    repo = scenario.lay_out(folder / "project")
    with Cluster(folder) as cluster, connect(cluster.url) as redis, ScriptedModel(scenario.SCRIPT, 0.05) as model:
        calm = _carry_out(FaultTrial(None, None), cluster, redis, model, repo)
        yield calm
        for seed in seeds if not calm.problems else ():
            trial = _carry_out(FaultTrial(seed, Fault.of(seed, calm.writes)), cluster, redis, model, repo)
            if trial.tree != calm.tree:
                trial.problems.append("it ended on another tree")
            trial.problems += [
                f"{trial.actions[action]} events of {action}, not {calm.actions[action]}"
                for action in _ONCE
                if trial.actions[action] != calm.actions[action]
            ]
            yield trial


def _carry_out(trial: FaultTrial, cluster: Cluster, redis: Redis, model: ScriptedModel, repo: Git) -> FaultTrial:
    wait_until(lambda: cluster.is_whole(redis), "the cluster")
    saboteur = cluster.tap = Saboteur(cluster, trial.fault)
    model.requests.clear()
    began = time.monotonic()
    board = Blackboard(redis, scenario.submit(cluster, repo.folder, model.url))
    seen, acknowledged = _witness(board)
    if trial.fault:
        saboteur.restored.wait(60)
    wait_until(lambda: cluster.is_whole(redis), "the cluster")  # so a worker that woke has had its chance to do harm
    run = board.run()
    events = board.events()
    jobs = board.all(Job)
    trial.seconds = time.monotonic() - began
    trial.phase = saboteur.struck_in
    trial.writes = saboteur.writes
    trial.actions = Counter(event.action_type for event in events)
    if run.state is not State.DONE:
        trial.problems.append(f"it ended in {run.state}: {run.reason}")
        return trial
    trial.tree = repo("rev-parse", f"{run.branch}^{{tree}}")
    stored = sum(step["kind"] == "Reply" for job in jobs for step in recorded_steps(board, job.id))
    trial.repeated_calls = len(model.requests) - stored
    claims = [event for event in events if event.action_type == "JOB_START"]
    again = [claim for number, claim in enumerate(claims) if any(claim.job == old.job for old in claims[:number])]
    trial.takeovers = [datetime.fromisoformat(claim.timestamp).timestamp() - saboteur.struck_at for claim in again]
    committed = repo("log", "--format=%(trailers:key=Maestro-Task,valueonly)", run.branch).split()
    versions = sorted({event.ssot_version for event in events})
    checks = {
        "the fault never struck": trial.fault and not saboteur.struck_at,
        "an event that had been read is gone": events[: len(seen)] != seen,
        "an acknowledged write is gone, or there twice": trial.actions["WITNESS"] != acknowledged,
        "the log has a gap": versions != list(range(1, len(versions) + 1)),
        f"the branch commits {committed}": sorted(committed) != list(scenario.TASKS),
        # An agent has one call in flight, so each job that was taken over can have lost one.
        f"{trial.repeated_calls} calls were repeated for {len(again)} takeovers": trial.repeated_calls > len(again),
        f"processes are left: {(strays := _strays(cluster))}": strays,
    }
    trial.problems += [problem for problem, found in checks.items() if found]
    return trial


def _witness(board: Blackboard) -> tuple[list[Event], int]:
    """Until the run stops, follow its log and write to it. Returns what was read, and how many writes returned."""
    seen: list[Event] = []
    acknowledged = 0
    deadline = time.monotonic() + PATIENCE
    while not board.run().state.stopped and time.monotonic() < deadline:
        board.log("WITNESS")
        acknowledged += 1
        seen += board.events(seen[-1].cursor if seen else "0")
        time.sleep(0.2)
    return seen, acknowledged


def _strays(cluster: Cluster) -> list[str]:
    """Those that stay. The controller may still be archiving the last snapshot."""
    deadline = time.monotonic() + 30
    while (found := cluster.strays()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return found
