"""How fast the views open, as ratios measured within one run: `python -m bench.views`. The target of each is 2."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser
from redis import Redis

from bench.screens import chromium
from blackboard.model.events import Event
from blackboard.model.jobs import Job, JobStatus
from blackboard.model.requirements import Requirement, Status
from blackboard.model.run import Attempt, AttemptStatus, Epoch, EpochOutcome, Run, State
from blackboard.server.connection import connect
from blackboard.store.board import Blackboard, create_run
from blackboard.store.transaction import Transaction
from knowledge_sources.settings import BUILT_IN_EXECUTORS, Settings

_MAESTRO = str(Path(sys.executable).with_name("maestro"))
_TASKS = 20
# Playwright's own waits look ever more seldom, which would be most of what is measured.
_UNTIL_DRAWN = "async (what) => { while (!document.querySelector(what)) await new Promise((go) => setTimeout(go)) }"


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        # Both sides run from bytecode, as an installed package does.
        os.environ.update(MAESTRO_HOME=home, MAESTRO_REDIS_URL="", PYTHONPYCACHEPREFIX=home, PYTHONDONTWRITEBYTECODE="")
        with connect() as redis:  # which keeps the private server up
            for entries in (1_000, 100_000):
                _made_up_run(redis, f"log{entries:06}", entries)
            _commands()
            with chromium() as browser:
                _dashboard(browser)


def _made_up_run(redis: Redis, id: str, entries: int) -> None:
    """The two runs differ only in the length of their logs."""
    now = time.time()
    board = Blackboard(redis, id)

    def write(tx: Transaction) -> None:
        run = Run(id=id, requirement="Add totals", repo="/shop", base="b", head="b", state=State.DONE, epoch=1)
        run.created = now - 600
        run.ended = now
        run.settings = Settings().model_dump(mode="json")
        create_run(tx, run)
        tx.put(Epoch(id="1", base="b", outcome=EpochOutcome.COMMITTED))
        for number in range(_TASKS):
            task = f"T{number}"
            agent = BUILT_IN_EXECUTORS[number % 3]
            start = run.created + 25 * number
            tx.put(Requirement(id=task, description=f"Do {task}", assignee=agent, status=Status.DONE, attempts=1))
            attempt = tx.put(Attempt(id=f"{task}-a1", task=task, number=1, agent=agent, epoch=1, base="b"))
            job = tx.put(Job(id=attempt.id, source=agent, subject=attempt.id, queue="agents", epoch=1))
            attempt.status = AttemptStatus.COMMITTED
            job.status = JobStatus.DONE
            job.started = start
            job.ended = start + 60

    board.write(write)
    entry = Event(agent_id="backend_agent", action_type="CODE_WRITE", target="src/api/orders.py").model_dump()
    with redis.pipeline(transaction=False) as pipe:
        for _ in range(entries - 1):
            pipe.xadd(board.key("log"), entry)  # type: ignore[arg-type]
        pipe.execute()


def _compare(trials: dict[str, Callable[[], object]], rounds: int) -> None:
    """Takes them in turn, so that noise falls on all alike. The first is the yardstick."""
    seconds: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(1 + rounds):
        for name, trial in trials.items():
            start = time.perf_counter()
            trial()
            seconds[name].append(time.perf_counter() - start)
    medians = {name: median(times[1:]) for name, times in seconds.items()}  # the first round only warms up
    for name, took in medians.items():
        print(f"{name:<48}{took * 1000:>7.0f} ms{took / next(iter(medians.values())):>7.2f}x", flush=True)


def _commands() -> None:
    def running(*command: str) -> Callable[[], object]:
        return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    yardstick = "import redis, pydantic, typer"
    trials = {f'python -c "{yardstick}"': running(sys.executable, "-c", yardstick)}
    _compare(trials | {f"maestro {word}": running(_MAESTRO, word) for word in ("--help", "status")}, rounds=15)


def _dashboard(browser: Browser) -> None:
    page = browser.new_page()
    with subprocess.Popen([_MAESTRO, "dashboard", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        address = server.stdout.readline().strip()

        def opening(entries: int, view: str, drawn: str) -> Callable[[], object]:
            def trial() -> None:
                page.goto("about:blank")
                page.goto(f"{address}#/log{entries:06}/{view}")
                page.evaluate(_UNTIL_DRAWN, drawn)

            return trial

        try:
            for view, drawn in {"overview": ".bar", "log": ".entry"}.items():
                _compare({f"dashboard {view}, {n:,} log entries": opening(n, view, drawn) for n in (1_000, 100_000)}, 7)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
